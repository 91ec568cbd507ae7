"""A subscription login, lent to an Agent.

Many providers replace a refresh token when it is used, so a copy that refreshed itself would log the
user out. The Agent therefore gets only the access token, and nothing is ever copied back.
"""

import json
import math
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

RENEWAL_PROMPT = "Reply with OK and nothing else."
_RENEWAL_SECONDS = 120
_MARGIN_SECONDS = 120  # the tools themselves refresh within five minutes of the end
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL|AUTHORIZATION|^ACCESS$|^REFRESH$", re.I)


@dataclass(frozen=True)
class Login:
    source: Path
    """The user's own JSON file."""
    target: str
    """Its place in the private home."""
    lend: Callable[[Any], tuple[Any, float]]
    """From the file's content: the part that the Agent gets, and the Unix time at which that expires."""
    renewal: tuple[str, ...] = ()
    """A command that makes the user's own tool refresh `source`. It runs outside the sandbox."""

    def read(self) -> tuple[Any, float]:
        """As `lend`. The part is None when the user is not logged in."""
        try:
            return self.lend(json.loads(self.source.read_bytes()))
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return None, math.inf


class Loan:
    """Keeps the copy in an Agent's home as fresh as the user's own login."""

    def __init__(self, login: Login, home: Path) -> None:
        self._login, self._lent, self._renewed = login, None, -math.inf
        (target := home / login.target).parent.mkdir(parents=True, exist_ok=True)
        target.touch(0o600)
        self._file = target.open("wb", buffering=0)  # held open: the Agent could put a link in its place

    def update(self, announce: Callable[[list[str]], None]) -> None:
        """`announce` hears of new secrets before the Agent can see them."""
        part, expiry = self._login.read()
        if expiry - time.time() < _MARGIN_SECONDS and time.monotonic() - self._renewed > _MARGIN_SECONDS:
            self._renew()
            part, _ = self._login.read()
        if part is not None and part != self._lent:
            announce(list(secrets_in(part)))
            self._lent = part
            self._file.seek(0)
            self._file.truncate(self._file.write(json.dumps(part).encode()))

    def _renew(self) -> None:
        # If this fails, the Agent's own request is refused, and that names the failure.
        with tempfile.TemporaryDirectory() as empty, suppress(OSError, subprocess.TimeoutExpired):
            if command := self._login.renewal:
                subprocess.run(command, cwd=empty, input=b"", capture_output=True, timeout=_RENEWAL_SECONDS)
        self._renewed = time.monotonic()

    def close(self) -> None:
        self._file.close()


def secrets_in(settings: Mapping[str, Any]) -> Iterator[str]:
    """The texts, at any depth, that are named like keys."""
    for name, value in settings.items():
        if isinstance(value, Mapping):
            yield from secrets_in(value)
        elif isinstance(value, str) and _SECRET_NAME.search(name):
            yield value.removeprefix("Bearer ")

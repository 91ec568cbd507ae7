"""The copy of a login in an Agent's private home."""

import json
import math
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ...record.redaction import secrets_in
from ..login import Login

_RENEWAL_SECONDS = 120
_MARGIN_SECONDS = 120  # the tools themselves refresh within five minutes of the end


class LentLogin:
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

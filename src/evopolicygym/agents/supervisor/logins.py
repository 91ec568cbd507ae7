"""The copy of a login in an Agent's private home."""

import fcntl
import json
import math
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ...record.redaction import secrets_in
from ..login import Login

_RENEWAL_SECONDS = 120
_MARGIN_SECONDS = 120  # the tools themselves refresh within five minutes of the end
_PAUSE_SECONDS = 45  # after a renewal that failed, so that another fits in the margin


class LentLogin:
    """Keeps the copy in an Agent's home as fresh as the user's own login."""

    def __init__(self, login: Login, home: Path) -> None:
        self._login, self._lent, self._renewed = login, None, -math.inf
        (target := home / login.target).parent.mkdir(parents=True, exist_ok=True)
        target.touch(0o600)
        self._file = target.open("wb", buffering=0)  # held open: the Agent could put a link in its place

    def update(self, announce: Callable[[list[str]], None]) -> None:
        """`announce` hears of new secrets before the Agent can see them."""
        if self._is_due() and time.monotonic() - self._renewed > _PAUSE_SECONDS:
            self._renew()
        part, _ = self._login.read()
        if part is not None and part != self._lent:
            announce(list(secrets_in(part)))
            self._lent = part
            self._file.seek(0)
            self._file.truncate(self._file.write(json.dumps(part).encode()))

    def close(self) -> None:
        self._file.close()

    def _is_due(self) -> bool:
        return bool(self._login.renewal) and self._login.read()[1] - time.time() < _MARGIN_SECONDS

    def _renew(self) -> None:
        """One Run at a time: a refresh token that is redeemed twice logs the user out."""
        # If this fails, the Agent's own request is refused, and that names the failure.
        with suppress(OSError, subprocess.TimeoutExpired), _locked(self._login.source) as lock:
            if self._is_due():  # another Run may have renewed it meanwhile
                self._mark_expired()
                self._run_renewal(lock)
        self._renewed = time.monotonic()

    def _mark_expired(self) -> None:
        # Once it has expired, the user's own tool may be writing a new one.
        if self._login.expire and self._login.read()[1] > time.time():
            with self._login.source.open("r+b", buffering=0) as file:
                before = file.readall()
                after = json.dumps(self._login.expire(json.loads(before)), separators=(",", ":"))
                os.pwrite(file.fileno(), after.encode().ljust(len(before)), 0)  # a kill leaves it whole

    def _run_renewal(self, lock: int) -> None:
        with tempfile.TemporaryDirectory() as empty:
            subprocess.run(
                self._login.renewal,
                cwd=empty,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[lock],  # so that it stays locked if the Host is killed first
                timeout=_RENEWAL_SECONDS,
            )


@contextmanager
def _locked(file: Path) -> Iterator[int]:
    """The lock is on the folder, as a tool may replace the file, and so leaves nothing behind."""
    folder = os.open(file.resolve().parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield folder
    finally:
        fcntl.flock(folder, fcntl.LOCK_UN)  # a process that the tool left running may hold it too
        os.close(folder)

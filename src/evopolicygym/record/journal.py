"""The append-only file that is a Run's truth: one JSON line for each event."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from .._base.files import sync
from ..errors import RecordError
from .events import FORMAT, AnyEvent, Event
from .migrations import migrated

NAME = "journal.jsonl"
_LOCK_SECONDS = 2  # a killed Host's warden keeps the lock until the Agent is gone

_decoder: msgspec.json.Decoder[AnyEvent] = msgspec.json.Decoder(AnyEvent)
_held: set[int] = set()  # the descriptors of open Journals


class _Header(msgspec.Struct):
    format: str


def read_events(record: Path) -> Iterator[AnyEvent]:
    """Every whole line. A torn last line was never committed, so it is passed over."""
    try:
        with (record / NAME).open("rb") as file:
            for number, line in enumerate(file, 1):
                if not line.endswith(b"\n"):
                    return
                try:
                    if number == 1 and (found := msgspec.json.decode(line, type=_Header).format) != FORMAT:
                        raise RecordError(f"{record} has the format {found!r}; this version reads {FORMAT!r}")
                    yield migrated(_decoder.decode(line))
                except (ValueError, msgspec.DecodeError) as error:
                    raise RecordError(f"{record / NAME} is damaged at line {number}: {error}") from error
    except (FileNotFoundError, NotADirectoryError) as error:
        inner = next(
            (file for pattern in ("*", "runs/*/*/*") for file in record.glob(f"{pattern}/{NAME}")), None
        )
        advice = f"it holds some, such as {inner.parent}" if inner else f"it has no {NAME}"
        raise RecordError(f"{record} is not a Run's record: {advice}") from error


class Journal:
    """The writing end. Holding one is what makes a process the Host of a record."""

    def __init__(self, record: Path, *, durable: bool = True) -> None:
        self.durable = durable
        """False for a record that nobody keeps, which need not wait for the disk."""
        self._path = record / NAME
        self.descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600)
        _held.add(self.descriptor)
        try:
            self._lock()
            with self._path.open("rb") as file:
                self.size = sum(len(line) for line in file if line.endswith(b"\n"))
            os.ftruncate(self.descriptor, self.size)
            if durable:
                sync(record)
        except BaseException:
            self.close()
            raise

    def _lock(self) -> None:
        deadline = time.monotonic() + _LOCK_SECONDS
        while time.monotonic() < deadline:
            with suppress(BlockingIOError):
                return fcntl.flock(self.descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            time.sleep(0.02)
        raise RecordError(f"another Host is working on {self._path.parent}; wait for it or stop it")

    def append(self, event: Event, *, durable: bool) -> None:
        event.time_unix_ns, event.monotonic_ns = time.time_ns(), time.monotonic_ns()
        rest = line = msgspec.json.encode(event) + b"\n"
        try:
            while rest:
                rest = rest[os.write(self.descriptor, rest) :]
            if durable and self.durable:
                os.fsync(self.descriptor)
        except OSError:
            os.ftruncate(self.descriptor, self.size)  # the next line must not follow half of this one
            raise
        self.size += len(line)

    def close(self) -> None:
        _held.discard(self.descriptor)
        os.close(self.descriptor)


def _let_go() -> None:
    """A simulator's fork must not keep the lock of a Host that has died."""
    with open(os.devnull, "rb") as nothing:
        while _held:
            os.dup2(nothing.fileno(), _held.pop(), inheritable=False)


os.register_at_fork(after_in_child=_let_go)

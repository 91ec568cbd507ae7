"""A folder of files named by their SHA-256, so that equal content is kept once."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from .._base.files import sync
from ..errors import RecordError


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._waiting: dict[str, Path] = {}

    def path(self, digest: str) -> Path:
        return self.folder / digest.removeprefix("sha256:")

    def put(self, content: bytes) -> str:
        """Return the digest. The file exists after the next `commit`."""
        digest = _digest(hashlib.sha256(content))
        return digest if self._has(digest) else self._stage([content], digest)

    def put_pieces(self, pieces: Iterable[bytes]) -> str:
        """The same for content that need not fit in memory."""
        return self._stage(pieces, None)

    def _has(self, digest: str) -> bool:
        return digest in self._waiting or self.path(digest).exists()

    def _stage(self, pieces: Iterable[bytes], digest: str | None) -> str:
        if not self._waiting:
            self.folder.mkdir(parents=True, exist_ok=True)
        partial, sha = self.folder / f".partial-{len(self._waiting)}", hashlib.sha256()
        partial.unlink(missing_ok=True)
        with open(os.open(partial, os.O_WRONLY | os.O_CREAT, 0o444), "wb") as file:
            for piece in pieces:
                file.write(piece)
                if not digest:
                    sha.update(piece)
        if self._has(digest := digest or _digest(sha)):
            partial.unlink()
        else:
            self._waiting[digest] = partial
        return digest

    def commit(self, *, durable: bool = True) -> None:
        """Make all that was put durable. Syncing them together lets the file system share the wait."""
        waiting, self._waiting = self._waiting, {}
        for partial in waiting.values() if durable else ():
            sync(partial)
        for digest, partial in waiting.items():
            partial.replace(self.path(digest))
        if waiting and durable:
            sync(self.folder)

    def discard(self) -> None:
        """Give back the space of what was put and never committed."""
        self._waiting = {}
        for partial in self.folder.glob(".partial-*"):
            partial.unlink()

    def get(self, digest: str) -> bytes:
        try:
            content = self.path(digest).read_bytes()
        except FileNotFoundError as error:
            raise RecordError(f"the record has lost {self.path(digest)}") from error
        if _digest(hashlib.sha256(content)) != digest:
            raise RecordError(f"{self.path(digest)} no longer matches its digest")
        return content


def _digest(sha: hashlib._Hash) -> str:
    return f"sha256:{sha.hexdigest()}"

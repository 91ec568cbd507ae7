"""File operations that must hold up against a kill or against untrusted code."""

import os
import shutil
import subprocess
from pathlib import Path

type StrPath = str | os.PathLike[str]


def remove_tree(path: str | Path) -> None:
    """Remove whatever is at `path`, which untrusted code may have written, without following a link."""
    try:
        if os.path.isdir(path) and not os.path.islink(path):
            shutil.rmtree(path)
        else:
            Path(path).unlink(missing_ok=True)
    except OSError, RecursionError:  # folders without permissions, or thousands deep
        script = 'chmod -R u+rwX "$0"; rm -rf "$0"'
        subprocess.run(["/bin/sh", "-c", script, os.path.abspath(path)], check=True, capture_output=True)


def replace_file(path: Path, content: bytes) -> None:
    """Readers see the old content or the new, never a part."""
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def sync(path: Path) -> None:
    """Wait until a file's content, or a folder's names, would survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)

"""Start one of this package's own modules in a fresh interpreter."""

import fcntl
import os
import signal
import sys
from pathlib import Path


def python_command(module: str, *flags: str) -> list[str]:
    """The command that calls `main()` of a module of this very copy of the package, wherever it lies."""
    home = str(Path(__file__).parent.parent)
    code = f"import sys; sys.path.append({home!r}); from {__package__}.{module} import main; main()"
    return [sys.executable, "-P", *flags, "-c", code]


def die_with_parent() -> None:
    """Have the kernel kill this process group when the parent's end of stdin closes, even in native code.

    Any later write to stdin kills it too, and a close that came earlier does not.
    """
    if sys.platform == "linux":
        fcntl.fcntl(0, fcntl.F_SETOWN, -os.getpid())
        fcntl.fcntl(0, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(0, fcntl.F_SETFL, os.O_ASYNC)

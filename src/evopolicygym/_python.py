"""Start one of this package's own modules in a fresh interpreter."""

import sys
from pathlib import Path


def python_command(module: str, *flags: str) -> list[str]:
    """The command that calls `main()` of a module of this very copy of the package, wherever it lies."""
    home = str(Path(__file__).parent.parent)
    code = f"import sys; sys.path.append({home!r}); from {__package__}.{module} import main; main()"
    return [sys.executable, "-P", *flags, "-c", code]

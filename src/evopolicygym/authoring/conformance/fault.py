"""How a check says that something is wrong."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..._base.loading import users_traceback
from .report import ConformanceIssue


class Fault(Exception):
    def __init__(self, code: str, message: str, traceback: str = "") -> None:
        self.issue = ConformanceIssue(code, message, traceback)


@contextmanager
def calling(what: str, code: str) -> Iterator[None]:
    """Run the author's code. What it raises becomes a `Fault` with the author's part of the traceback."""
    try:
        yield
    except Fault:
        raise
    except Exception as error:
        text = users_traceback(error)
        raise Fault(code, f"{what} raised {type(error).__name__}: {error!s:.300}", text) from error

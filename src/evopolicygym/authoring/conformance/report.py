"""What a check is given, and what it finds."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Annotated

from ..._base.fields import Checked, Text
from ..._base.loading import users_traceback
from ...errors import BenchmarkError
from ...policy import PolicyValue, copy_policy_value, detaching
from ..contract import EpisodeSpec
from ..opening import give_words


def _actions(actions: Iterable[object], name: str) -> tuple[PolicyValue, ...]:
    return tuple(copy_policy_value(action, name) for action in actions)


@detaching("actions")
@dataclass(frozen=True)
class BenchmarkFixture(Checked):
    """Legal Actions for one Episode. They need not play it to its end."""

    episode: EpisodeSpec
    actions: Annotated[tuple[PolicyValue, ...], _actions]


@dataclass(frozen=True)
class ConformanceIssue(Checked):
    """`traceback` is that of the author's own code, if it raised."""

    code: Text
    message: Text
    traceback: str = field(default="", compare=False, repr=False)

    def __str__(self) -> str:
        return f"{self.code}: {self.message}\n{self.traceback}".rstrip()


@dataclass(frozen=True)
class ConformanceReport(Checked):
    benchmark_id: Text
    issues: tuple[ConformanceIssue, ...]

    @property
    def passed(self) -> bool:
        return not self.issues

    def raise_for_errors(self) -> None:
        if self.issues:
            raise BenchmarkError("\n".join([f"{self.benchmark_id} fails its check:", *map(str, self.issues)]))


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
        give_words(error)
        text = users_traceback(error)
        raise Fault(code, f"{what} raised {type(error).__name__}: {error!s:.300}", text) from error

"""Does a Benchmark keep its contract?"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Annotated

from .._fields import Checked, Text, instance_of, tuple_of
from ..errors import BenchmarkError
from ..policy import PolicyValue, copy_policy_value
from .contract import Benchmark, EpisodeSpec


def _actions(actions: Iterable[object], name: str) -> tuple[PolicyValue, ...]:
    return tuple(copy_policy_value(action, name) for action in actions)


@dataclass(frozen=True)
class BenchmarkFixture(Checked):
    """Legal Actions for one Episode. They need not play it to its end."""

    episode: Annotated[EpisodeSpec, instance_of(EpisodeSpec)]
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
    issues: Annotated[tuple[ConformanceIssue, ...], tuple_of(ConformanceIssue)]

    @property
    def passed(self) -> bool:
        return not self.issues

    def raise_for_errors(self) -> None:
        if self.issues:
            raise BenchmarkError("\n".join([f"{self.benchmark_id} fails its check:", *map(str, self.issues)]))


def check_benchmark(
    benchmark: Benchmark, *, fixtures: Iterable[BenchmarkFixture] = (), thorough: bool | None = None
) -> ConformanceReport:
    """Replay each fixture twice and compare.

    A thorough check, the default when there are no fixtures, also plays Episodes of its own and tests
    the splits, the independence of Episodes, and Feedback.
    """
    from ._checks import Checks

    fixtures = tuple_of(BenchmarkFixture)(fixtures, "fixtures")
    checks = Checks(benchmark)
    checks.run(fixtures, not fixtures if thorough is None else thorough)
    return ConformanceReport(checks.benchmark_id, tuple(checks.issues))

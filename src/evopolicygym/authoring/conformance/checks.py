"""The order of the checks. Each raises `Fault` at the first thing that is wrong."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from ..._base.fields import tuple_of
from ..contract import Benchmark
from . import episodes, feedback, plans, seeds, spaces
from .play import legal_records, sampler
from .report import BenchmarkFixture, ConformanceIssue, ConformanceReport, Fault

type Issues = list[ConformanceIssue]


def check_benchmark(
    benchmark: Benchmark, *, fixtures: Iterable[BenchmarkFixture] = (), thorough: bool | None = None
) -> ConformanceReport:
    """Replay each fixture twice and compare.

    A thorough check, the default when there are no fixtures, also plays Episodes of its own and tests
    the splits, the independence of Episodes, and Feedback.
    """
    fixtures = tuple_of(BenchmarkFixture)(fixtures, "fixtures")
    issues: Issues = []
    benchmark_id = type(benchmark).__name__
    with _noted(issues):
        benchmark_id = spaces.checked_spec(benchmark).id
        for fixture in fixtures:
            with _noted(issues):
                episodes.check_fixture(benchmark, fixture)
        if thorough or (thorough is None and not fixtures):
            _check_all(benchmark, fixtures, issues)
    return ConformanceReport(benchmark_id, tuple(issues))


def quick_check(benchmark: Benchmark) -> ConformanceReport:
    """What a Run should know before it spends its budget. It takes a few short plays, in this process.

    The report has at most one issue: `nondeterministic` if an Episode does not repeat, or `same_episode`
    if every seed plays the same one. A Benchmark that cannot be played at random gets neither.
    """
    issues: Issues = []
    with _noted(issues):
        seeds.check_quick_repeats(benchmark)
        seeds.check_seeds_matter(benchmark)
    found = [issue for issue in issues if issue.code in ("nondeterministic", "same_episode")]
    return ConformanceReport(benchmark.spec.id, tuple(found))


def _check_all(benchmark: Benchmark, fixtures: Sequence[BenchmarkFixture], issues: Issues) -> None:
    with _noted(issues):
        spaces.check_format(benchmark.spec)
    plan = plans.sample(benchmark)
    with _noted(issues):
        plans.check_splits(benchmark)
    records = legal_records(benchmark, plan, fixtures)
    with _noted(issues):
        spaces.check_observations(benchmark.spec, records)
    with _noted(issues):
        episodes.check_independence(benchmark, records)
        if not issues:
            episodes.check_another_process(benchmark, records[0])
    with _noted(issues):
        seeds.check_seeds_matter(benchmark, sampler(benchmark, plan[0], records[0].actions))
    feedback.check_answers(benchmark, records)
    with _noted(issues):
        feedback.check_secrecy(benchmark, records[0])
    feedback.check_failure_never_pays(benchmark, records)


@contextmanager
def _noted(issues: Issues) -> Iterator[None]:
    """A fault ends the block, whose later checks rest on the earlier ones."""
    try:
        yield
    except Fault as fault:
        if fault.issue not in issues:
            issues.append(fault.issue)

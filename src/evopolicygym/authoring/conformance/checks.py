"""The order of the checks. Each raises `Fault` at the first thing that is wrong."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from ..._base.fields import tuple_of
from ..contract import Benchmark, BenchmarkSpec
from . import episodes, feedback, plans, spaces
from .fault import Fault, calling
from .play import legal_records
from .report import BenchmarkFixture, ConformanceIssue, ConformanceReport


def check_benchmark(
    benchmark: Benchmark, *, fixtures: Iterable[BenchmarkFixture] = (), thorough: bool | None = None
) -> ConformanceReport:
    """Replay each fixture twice and compare.

    A thorough check, the default when there are no fixtures, also plays Episodes of its own and tests
    the splits, the independence of Episodes, and Feedback.
    """
    fixtures = tuple_of(BenchmarkFixture)(fixtures, "fixtures")
    checks = _Checks(benchmark)
    checks.run(fixtures, not fixtures if thorough is None else thorough)
    return ConformanceReport(checks.benchmark_id, tuple(checks.issues))


class _Checks:
    def __init__(self, benchmark: Benchmark) -> None:
        self.benchmark, self.benchmark_id = benchmark, type(benchmark).__name__
        self.issues: list[ConformanceIssue] = []

    def run(self, fixtures: Sequence[BenchmarkFixture], thorough: bool) -> None:
        with self._noted():
            self._check_spec()
            for fixture in fixtures:
                with self._noted():
                    episodes.check_fixture(self.benchmark, fixture)
            if thorough:
                self._check_all(fixtures)

    def _check_spec(self) -> None:
        with calling("spec", "invalid_spec"):
            spec = self.benchmark.spec
        if not isinstance(spec, BenchmarkSpec):
            raise Fault("invalid_spec", f"spec is a {type(spec).__name__}, not a BenchmarkSpec")
        self.benchmark_id = spec.id

    def _check_all(self, fixtures: Sequence[BenchmarkFixture]) -> None:
        benchmark = self.benchmark
        with self._noted():
            spaces.check_format(benchmark.spec)
        plan = plans.sample(benchmark)
        with self._noted():
            plans.check_splits(benchmark)
        records = legal_records(benchmark, plan, fixtures)
        with self._noted():
            spaces.check_observations(benchmark.spec, records)
        with self._noted():
            episodes.check_independence(benchmark, records)
            if not self.issues:
                episodes.check_another_process(benchmark, records[0])
        with self._noted():
            feedback.check_answers(benchmark, records)
            with self._noted():
                feedback.check_secrecy(benchmark, records[0])
            feedback.check_failure_never_pays(benchmark, records)

    @contextmanager
    def _noted(self) -> Iterator[None]:
        """A fault ends the block, whose later checks rest on the earlier ones."""
        try:
            yield
        except Fault as fault:
            if fault.issue not in self.issues:
                self.issues.append(fault.issue)

"""The checks behind `check_benchmark`. Each raises `Fault` at the first thing that is wrong."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ..conformance import BenchmarkFixture, ConformanceIssue
from ..contract import Benchmark, BenchmarkSpec
from . import episodes, feedback, plans, spaces
from .fault import Fault, calling
from .play import legal_records


class Checks:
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

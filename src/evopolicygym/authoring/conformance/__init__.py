"""Does a Benchmark keep its contract?"""

from .checks import check_benchmark, quick_check
from .report import BenchmarkFixture, ConformanceIssue, ConformanceReport

__all__ = ["BenchmarkFixture", "ConformanceIssue", "ConformanceReport", "check_benchmark", "quick_check"]

"""Measure how well a coding Agent evolves a Policy on a budget of Episodes."""

from ._base.lazy import lazy_names
from ._base.version import __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .authoring import Benchmark
    from .evaluation import EvaluationConfig, evaluate
    from .program import Program
    from .results import EvaluationResult, RunResult

__all__ = [
    "Benchmark",
    "EvaluationConfig",
    "EvaluationResult",
    "Program",
    "RunResult",
    "__version__",
    "evaluate",
]
__getattr__ = lazy_names(
    __name__,
    {
        "Benchmark": "authoring",
        "EvaluationConfig": "evaluation",
        "EvaluationResult": "results",
        "Program": "program",
        "RunResult": "results",
        "evaluate": "evaluation",
    },
)

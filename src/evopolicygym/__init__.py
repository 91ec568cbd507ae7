"""Measure how well a coding Agent evolves a Policy on a budget of Episodes."""

__version__ = "0.3.0"
__all__ = [
    "Benchmark",
    "EvaluationConfig",
    "EvaluationResult",
    "Program",
    "RunResult",
    "__version__",
    "evaluate",
]

# Names load on first use: Policy processes and `evopolicygym-session` import this package too, and
# must not pay for the Host, nor even for `typing`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from .authoring import Benchmark
    from .evaluation import EvaluationConfig, evaluate
    from .program import Program
    from .results import EvaluationResult, RunResult

_HOMES = {
    "Benchmark": "authoring",
    "EvaluationConfig": "evaluation",
    "EvaluationResult": "results",
    "Program": "program",
    "RunResult": "results",
    "evaluate": "evaluation",
}


def __getattr__(name: str) -> object:
    from importlib import import_module

    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

"""An Evaluation: one Program on a finite, deterministic plan of Episodes."""

from .._base.lazy import lazy_names

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .standalone import EvaluationConfig, evaluate

__all__ = ["EvaluationConfig", "evaluate"]
__getattr__ = lazy_names(__name__, dict.fromkeys(__all__, "standalone"))

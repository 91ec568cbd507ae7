"""An Evaluation: one Program on a finite, deterministic plan of Episodes."""

from .._base.lazy import lazy_names

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .pool import close_pool
    from .standalone import EvaluationConfig, evaluate

__all__ = ["EvaluationConfig", "close_pool", "evaluate"]
__getattr__ = lazy_names(
    __name__, {"EvaluationConfig": "standalone", "close_pool": "pool", "evaluate": "standalone"}
)

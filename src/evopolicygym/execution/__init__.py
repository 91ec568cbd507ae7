"""Back ends, which confine Policies and Agents: the sandbox, which is the default, or none."""

from .._base.lazy import lazy_names

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .backend import Execution
    from .linux.sandbox import SandboxExecution
    from .unconfined import ProcessExecution

__all__ = ["Execution", "ProcessExecution", "SandboxExecution"]
__getattr__ = lazy_names(
    __name__, {"Execution": "backend", "ProcessExecution": "unconfined", "SandboxExecution": "linux.sandbox"}
)

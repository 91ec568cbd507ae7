"""How Policies and Agents run: in the sandbox, which is the default, or with no confinement."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .modes import Execution, ProcessExecution, SandboxExecution

__all__ = ["Execution", "ProcessExecution", "SandboxExecution"]


def __getattr__(name: str) -> object:
    # Loaded on first use: the template lives in this package, and all that it imports makes forks slower.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from . import modes

    return getattr(modes, name)

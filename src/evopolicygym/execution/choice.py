"""Which back end a caller or a record means."""

from collections.abc import Mapping
from typing import Any

from ..errors import ConfigError
from .backend import Execution
from .linux.sandbox import SandboxExecution
from .unconfined import ProcessExecution


def or_default(execution: Execution | None) -> Execution:
    if execution is None:
        return SandboxExecution()
    if not isinstance(execution, Execution):
        raise ConfigError(
            f"execution takes SandboxExecution(...) or ProcessExecution.unsafe(), not {execution!r}"
        )
    return execution


def named_execution(name: str, settings: Mapping[str, Any] | None) -> Execution:
    if name == ProcessExecution.name:
        return ProcessExecution.unsafe()
    if name == SandboxExecution.name:
        return SandboxExecution(**settings or {})
    raise ConfigError(f"the Run was confined by the back end {name!r}; pass that as execution=")

"""The built-in Agent. It needs no model and no key; its program is `evopolicygym.optimizer`."""

from dataclasses import dataclass

from .._base.version import __version__
from .invocation import AgentInvocation, AgentTask


@dataclass(frozen=True)
class Optimizer:
    def build_invocation(self, task: AgentTask) -> AgentInvocation:
        return AgentInvocation(
            ("python", "-m", "evopolicygym.optimizer"),
            identity={"name": "optimizer", "version": __version__},
            instructions=task.instructions,
            environment={"OPENBLAS_NUM_THREADS": "1", "PYTHONHASHSEED": "0"},
            inherited_environment=("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"),
        )

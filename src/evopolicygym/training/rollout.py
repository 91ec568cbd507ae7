"""What TRL calls an environment. It imports nothing of TRL."""

import json
import uuid
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from .._base.files import StrPath
from ..authoring.contract import Benchmark
from ..catalog import load_benchmark
from ..errors import ConfigError
from ..execution.backend import Execution
from ..run import DrivenRun, Origin, RunConfig, open_run, simple_config
from ..run.driven.tools import HOW_TO_CALL, Tools
from ..run.identity import target

# The rollouts of a group come together. With one Benchmark, they play random play and the expert once.
_LATEST_BENCHMARKS = 64


class Rollout(Tools):
    """For `GRPOTrainer(environment_factory=Rollout)`: one driven Run after another.

    TRL makes a tool of each public method but `reset` and `get_reward`, and never closes an instance. So a
    Run ends with `get_reward`, with the next `reset`, or when the instance or its process goes.
    The Agent's clock is off. With `record_to`, each Run keeps its record in a new folder there.
    """

    def __init__(
        self,
        *,
        config: RunConfig | None = None,
        execution: Execution | None = None,
        record_to: StrPath | None = None,
        name: str = "trl",
    ) -> None:
        self._config = config or simple_config(budget=32, validation=0, assessment=16)
        if not self._config.assessment or not self._config.assessment.references:
            raise ConfigError("a reward needs an Assessment with references, as simple_config makes it")
        self._execution, self._record_to, self._name = execution, record_to, name
        self._session: DrivenRun | None = None

    @property
    def session(self) -> DrivenRun:
        """The Run since the latest `reset`, for a reward function of your own, or for `attach`."""
        if not self._session:
            raise ConfigError("no Run is open; call reset with a row of the data set first")
        return self._session

    def reset(
        self,
        *,
        benchmark: str | None = None,
        seed: int | None = None,
        options: Mapping[str, Any] | None = None,
        **other_columns: Any,
    ) -> str:
        """Open the Run of a row, and return its task. The same row gives the same task and Episodes."""
        if self._session:
            self._session.cancel()
            self._session = None
        if benchmark is None or seed is None:
            raise ConfigError(
                "each row needs a benchmark and a seed, so that its group meets one Run's terms"
            )
        # A data set gives each row the options of all others too, as None.
        options = {name: value for name, value in (options or {}).items() if value is not None}
        self._session = open_run(
            _with_scale(benchmark, json.dumps(options, sort_keys=True)),
            config=replace(self._config, seed=seed, agent_timeout_seconds=None),
            execution=self._execution,
            record_to=Path(self._record_to, uuid.uuid7().hex) if self._record_to else None,
            origin=Origin(benchmark=benchmark, options=options),
            name=self._name,
        )
        return self._session.task + HOW_TO_CALL

    def get_reward(self) -> float | None:
        """End the Run. From 0 for random play or no Submission, to 1 for the top; None if the Host failed."""
        return self.session.conclude().reward


@lru_cache(_LATEST_BENCHMARKS)
def _with_scale(name: str, options: str) -> Benchmark:
    benchmark = load_benchmark(name, json.loads(options))
    if not hasattr(benchmark, "expert") and target(benchmark) is None:
        raise ConfigError(f"{name} has neither an expert nor a target, so its Runs have no reward")
    return benchmark

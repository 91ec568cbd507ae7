"""A Program meets observations that no Environment is answering for. That costs no budget."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass

from ..authoring.contract import BenchmarkSpec, EpisodeRecord, EpisodeSpec, Step
from ..evaluation.episode import Limits, Planned
from ..evaluation.local import EvaluationSetup
from ..evaluation.playing import play_plan
from ..policy import PolicyValue
from ..program import Program
from ..record import RunConfig
from ..results import EpisodeSummary, Feedback
from .stages import Stages

type Script = Generator[PolicyValue, PolicyValue]
"""Yields each observation and is sent the Action. It may raise `InvalidAction`."""


def rehearse(
    program: Program, stages: Stages, config: RunConfig, scripts: Sequence[tuple[Callable[[], Script], int]]
) -> tuple[EpisodeSummary, ...]:
    """Each script comes with its Policy seed. They go through the same Episode loop as any Episode."""
    stage = _Stage(stages.benchmark.spec, [script for script, _ in scripts])
    plan = [Planned(EpisodeSpec(number), seed) for number, (_, seed) in enumerate(scripts)]
    setup = EvaluationSetup(program, stage, Limits.of(config))
    return play_plan(setup, plan, stages.execution, workers=1, cancel=stages.cancel).result.episodes


@dataclass(frozen=True)
class _Stage:
    spec: BenchmarkSpec
    scripts: list[Callable[[], Script]]

    def episodes(self, split: str, *, seed: int, count: int) -> list[EpisodeSpec]:
        return [EpisodeSpec(number) for number in range(count)]

    def make_environment(self, episode: EpisodeSpec) -> _Scripted:
        return _Scripted(self.scripts[episode.environment_seed]())

    def feedback(self, episodes: Sequence[EpisodeRecord]) -> Feedback:
        return Feedback(0)


@dataclass(frozen=True)
class _Scripted:
    script: Script

    def reset(self) -> PolicyValue:
        return next(self.script)

    def step(self, action: PolicyValue) -> Step:
        try:
            return Step(self.script.send(action), 0.0, terminated=False)
        except StopIteration:
            return Step(None, 0.0, terminated=True)

    def close(self) -> None:
        self.script.close()

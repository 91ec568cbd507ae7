"""`check`: does a Program load, and does `act` return Actions of the right space?"""

from dataclasses import dataclass
from functools import partial
from random import Random

from ..authoring.contract import BenchmarkSpec, InvalidAction
from ..errors import SessionError
from ..policy import PolicyValue
from ..program import Program
from ..record import RunConfig
from ..spaces import parse
from ..spaces.values import draw, outside
from .rehearsal import Script, rehearse
from .stages import Stages

_STEPS = 8
_MADE_UP = "The observations were drawn at random from their space. `try` uses real ones."


@dataclass(frozen=True)
class CheckResult:
    program_digest: str
    files: tuple[str, ...]
    actions_checked: int
    """0 where the observation space does not say how to draw a value."""
    output: str


def check(program: Program, stages: Stages, config: RunConfig) -> CheckResult:
    problem, output = stages.try_loading(program)
    if problem:
        raise SessionError("program_invalid", problem)
    if observations := _observations(spec := stages.benchmark.spec):
        (episode,) = rehearse(program, stages, config, [(partial(_script, spec, observations), 0)])
        if episode.failure:
            hint = f"\n{_MADE_UP}" if episode.failure == "exception" else ""
            raise SessionError("program_invalid", f"{episode.detail}{hint}")
        output = episode.output
    return CheckResult(program.digest, program.files, len(observations), output)


def _observations(spec: BenchmarkSpec) -> list[PolicyValue]:
    space, actions, rng = parse(spec.observation_space), parse(spec.action_space), Random(0)
    try:
        return [draw(space, rng, actions) for _ in range(min(_STEPS, spec.max_episode_steps))]
    except ValueError:
        return []


def _script(spec: BenchmarkSpec, observations: list[PolicyValue]) -> Script:
    space = parse(spec.action_space)
    for observation in observations:
        if problem := outside(space, (yield observation), "the Action"):
            raise InvalidAction(problem)

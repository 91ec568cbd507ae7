"""Playing Episodes in this process, with no Policy."""

import itertools
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from random import Random
from typing import Any

from ...policy import PolicyValue, copy_policy_value
from ...spaces import parse, sample_source
from .. import contract
from ..contract import Benchmark, Environment, EpisodeRecord, EpisodeSpec, InvalidAction, Step, Transition
from ..opening import open_environment
from .report import BenchmarkFixture, Fault, calling

type Draw = Callable[[Random, PolicyValue], PolicyValue]  # an Action for an observation

POLICY_SEED = 0xD1B54A32D192ED03
_SECONDS = 2.0  # no further Episode is begun after this; the first always plays to its end
_TRIES = 100  # Actions offered in one state


@contextmanager
def opened(benchmark: Benchmark, episode: EpisodeSpec) -> Iterator[tuple[Environment, PolicyValue]]:
    """An Environment that is reset, and its first observation."""
    with ExitStack() as stack:
        with calling("make_environment()", "environment_error"):
            environment = stack.enter_context(open_environment(benchmark.make_environment, episode))
        try:
            with calling("reset()", "environment_error"):
                observation = copy_policy_value(environment.reset(), "the first observation")
            yield environment, observation
        except BaseException:
            with suppress(Exception):
                stack.close()
            raise
        with calling("close()", "environment_error"):
            stack.close()


def step(environment: Environment, action: PolicyValue) -> Step | InvalidAction:
    with calling(f"step({action!r:.60})", "environment_error"):
        try:
            result = environment.step(copy_policy_value(action))
        except InvalidAction as refusal:
            return refusal
    if not isinstance(result, Step):
        raise Fault("environment_error", contract.not_a_step(result))
    return result


def legal_records(
    benchmark: Benchmark, plan: Sequence[EpisodeSpec], fixtures: Sequence[BenchmarkFixture]
) -> list[EpisodeRecord]:
    """Whole Episodes of poor legal play: at random, and with one Action held down."""
    draw = sampler(benchmark, plan[0], (action for fixture in fixtures for action in fixture.actions))
    rng, records, deadline = Random(0), [], time.monotonic() + _SECONDS
    styles = [rng, rng, Extreme(0.0), Extreme(1.0), Extreme(0.5), *[rng] * 5]
    for episode, style in zip(itertools.cycle(plan), styles):
        records.append(play(benchmark, episode, draw, style))
        if time.monotonic() > deadline:
            break
    return records


class Extreme(Random):
    """Draws the same point of every range."""

    def __init__(self, point: float) -> None:
        self._point = min(point, 1 - 2**-20)

    def random(self) -> float:
        return self._point

    def randint(self, a: int, b: int) -> int:
        return a + int(self._point * (b - a + 1))


def play(
    benchmark: Benchmark,
    episode: EpisodeSpec,
    draw: Draw,
    style: Random,
    enough: Callable[[int], bool] = lambda steps: False,
) -> EpisodeRecord:
    transitions, limit = [], benchmark.spec.max_episode_steps
    with opened(benchmark, episode) as (environment, observation):
        for transition in legal_transitions(environment, observation, limit, draw, style):
            transitions.append(transition)
            if enough(len(transitions)):
                break
    return EpisodeRecord(episode, POLICY_SEED, observation, transitions)


def legal_transitions(
    environment: Environment,
    observation: PolicyValue,
    limit: int,
    draw: Draw,
    style: Random,
    opening: Iterable[PolicyValue] = (),
) -> Iterator[Transition]:
    """Play the `opening`, then in that `style`, to the end. A refused Action gives way to random ones."""
    planned, rng = iter(opening), Random(1)
    for _ in range(limit):
        first = list(itertools.islice(planned, 1)) or [draw(style, observation)]
        others = (draw(rng, seen) for seen in itertools.repeat(observation, _TRIES - 1))
        transition = _first_legal(environment, itertools.chain(first, others))
        yield transition
        if transition.step.done:
            return
        observation = transition.step.observation
    raise Fault("step_limit", f"an Episode did not end within max_episode_steps, {limit}")


def _first_legal(environment: Environment, actions: Iterable[PolicyValue]) -> Transition:
    for action in actions:
        if isinstance(result := step(environment, action), Step):
            return Transition(action, result)
    raise Fault("no_legal_action", f"step() refused {_TRIES} Actions in a row, last {action!r:.60}: {result}")


def sampler(benchmark: Benchmark, episode: EpisodeSpec, known: Iterable[PolicyValue] = ()) -> Draw:
    """Draws as the starter does. For a space in another format it draws from `known` Actions, or guesses."""
    space = benchmark.spec.action_space
    if (key := parse(space).legal) is not None:
        return lambda rng, observation: _pick(rng, _listed(observation, key))
    if source := sample_source(space):
        return eval(f"lambda rng, observation: {source}")  # type: ignore[no-any-return]
    if not (actions := list(known) or _guess(benchmark, episode)):
        raise Fault(
            "no_legal_action",
            "found no Action that the Environment takes; describe action_space in the format of "
            "docs/gymnasium.md, or call check_benchmark with fixtures and thorough=True",
        )
    return lambda rng, observation: _pick(rng, actions)


def _pick(rng: Random, actions: Sequence[PolicyValue]) -> PolicyValue:
    return actions[rng.randint(0, len(actions) - 1)]


def _listed(observation: PolicyValue, key: str) -> Sequence[PolicyValue]:
    legal = observation.get(key) if isinstance(observation, dict) else None
    if not isinstance(legal, list | tuple) or not legal:
        problem = (
            f"action_space says that observation[{key!r}] lists the legal Actions, but it is {legal!r:.60}"
        )
        raise Fault("no_legal_action", problem)
    return legal


def _parts(value: PolicyValue) -> Iterator[PolicyValue]:
    """The entries of the lists in a description, since it may well list its Actions."""
    if isinstance(value, dict):
        for item in value.values():
            yield from _parts(item)
    elif isinstance(value, list | tuple):
        yield from value


def _guess(benchmark: Benchmark, episode: EpisodeSpec) -> list[PolicyValue]:
    """For an Action space in another format: the first kind of guess that the Environment takes."""
    listed = itertools.islice(_parts(benchmark.spec.action_space), 32)
    groups: list[list[Any]] = [[*listed, 0, 1, -1], [0.0, 0.5]]
    groups += [[[0.0] * length, [0.1] * length, [0] * length] for length in range(1, 33)]
    faults = []
    for group in groups:
        legal = []
        for action in group:
            with opened(benchmark, episode) as (environment, _):
                try:
                    if isinstance(step(environment, action), Step):
                        legal.append(action)
                except Fault as fault:
                    faults.append(fault)
        if legal:
            return legal
    if faults:
        raise faults[0]
    return []

"""Playing Episodes in this process, with no Policy."""

import itertools
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from random import Random
from typing import Any

from ...policy import PolicyValue, copy_policy_value
from ...spaces import sample_source
from .. import contract
from ..contract import Benchmark, Environment, EpisodeRecord, EpisodeSpec, InvalidAction, Step, Transition
from .report import BenchmarkFixture, Fault, calling

POLICY_SEED = 0xD1B54A32D192ED03
_SECONDS = 2.0  # no further Episode is begun after this; the first always plays to its end
_TRIES = 100  # Actions offered in one state


@contextmanager
def opened(benchmark: Benchmark, episode: EpisodeSpec) -> Iterator[tuple[Environment, PolicyValue]]:
    """An Environment that is reset, and its first observation."""
    with calling("make_environment()", "environment_error"):
        environment = benchmark.make_environment(episode)
    try:
        with calling("reset()", "environment_error"):
            observation = copy_policy_value(environment.reset(), "the first observation")
        yield environment, observation
    except BaseException:
        with suppress(Exception):
            environment.close()
        raise
    with calling("close()", "environment_error"):
        environment.close()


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
    draw = _sampler(benchmark, plan[0], fixtures)
    rng, records, deadline = Random(0), [], time.monotonic() + _SECONDS
    styles = [rng, rng, _Extreme(0.0), _Extreme(1.0), _Extreme(0.5), *[rng] * 5]
    for episode, style in zip(itertools.cycle(plan), styles):
        records.append(_play(benchmark, episode, partial(draw, style), partial(draw, rng)))
        if time.monotonic() > deadline:
            break
    return records


class _Extreme(Random):
    """Draws the same point of every range."""

    def __init__(self, point: float) -> None:
        self._point = min(point, 1 - 2**-20)

    def random(self) -> float:
        return self._point

    def randint(self, a: int, b: int) -> int:
        return a + int(self._point * (b - a + 1))


def _play(
    benchmark: Benchmark, episode: EpisodeSpec, first: Callable[[], Any], other: Callable[[], Any]
) -> EpisodeRecord:
    transitions: list[Transition] = []
    limit = benchmark.spec.max_episode_steps
    with opened(benchmark, episode) as (environment, observation):
        while not transitions or not transitions[-1].step.done:
            if len(transitions) == limit:
                raise Fault("step_limit", f"an Episode did not end within max_episode_steps, {limit}")
            offers = (other() if attempt else first() for attempt in range(_TRIES))
            transitions.append(_first_legal(environment, offers))
    return EpisodeRecord(episode, POLICY_SEED, observation, transitions)


def _first_legal(environment: Environment, actions: Iterable[PolicyValue]) -> Transition:
    for action in actions:
        if isinstance(result := step(environment, action), Step):
            return Transition(action, result)
    raise Fault("no_legal_action", f"step() refused {_TRIES} Actions in a row, last {action!r:.60}: {result}")


def _sampler(
    benchmark: Benchmark, episode: EpisodeSpec, fixtures: Sequence[BenchmarkFixture]
) -> Callable[[Random], Any]:
    space = benchmark.spec.action_space
    if source := sample_source(space):
        return eval(f"lambda rng: {source}")  # type: ignore[no-any-return]
    known = [action for fixture in fixtures for action in fixture.actions]
    known = known or _guess(benchmark, episode)
    if not known:
        raise Fault(
            "no_legal_action",
            "found no Action that the Environment takes; describe action_space in the format of "
            "docs/gymnasium.md, or call check_benchmark with fixtures and thorough=True",
        )
    return lambda rng: known[rng.randint(0, len(known) - 1)]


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

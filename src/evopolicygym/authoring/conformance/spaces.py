"""The spaces say what the Agent will really find."""

from collections.abc import Sequence

from ...spaces import near_miss, parse
from ..contract import Benchmark, BenchmarkSpec, EpisodeRecord
from .report import Fault, calling


def checked_spec(benchmark: Benchmark) -> BenchmarkSpec:
    with calling("spec", "invalid_spec"):
        if not isinstance(spec := benchmark.spec, BenchmarkSpec):
            raise Fault("invalid_spec", f"spec is a {type(spec).__name__}, not a BenchmarkSpec")
    return spec


def check_format(spec: BenchmarkSpec) -> None:
    observations = near_miss(spec.observation_space, "observation_space", sampled=False)
    actions = near_miss(spec.action_space, "action_space", sampled=True)
    if problems := ". ".join(filter(None, [observations, actions])):
        raise Fault("invalid_spec", f"{problems}. See Spaces in docs/gymnasium.md")


def check_observations(spec: BenchmarkSpec, records: Sequence[EpisodeRecord]) -> None:
    space = parse(spec.observation_space)
    for record in records:
        for step, observation in enumerate(record.observations(range(record.steps + 1))):
            if problem := space.mismatch(observation, "the observation"):
                when = f"step {step}" if step else "reset()"
                raise Fault("wrong_observation", f"after {when}, {problem}")

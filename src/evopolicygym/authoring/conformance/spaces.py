"""The spaces say what the Agent will really find."""

from collections.abc import Sequence

from ...spaces.checking import mismatch, near_miss
from ..contract import BenchmarkSpec, EpisodeRecord
from .fault import Fault


def check_format(spec: BenchmarkSpec) -> None:
    problems = [
        near_miss(spec.observation_space, "observation_space", sampled=False),
        near_miss(spec.action_space, "action_space", sampled=True),
    ]
    if any(problems):
        raise Fault("invalid_spec", ". ".join([*filter(None, problems), "See Spaces in docs/gymnasium.md"]))


def check_observations(spec: BenchmarkSpec, records: Sequence[EpisodeRecord]) -> None:
    for record in records:
        for step, observation in enumerate(record.observations(range(record.steps + 1))):
            if problem := mismatch(spec.observation_space, observation, "the observation"):
                when = f"step {step}" if step else "reset()"
                raise Fault("wrong_observation", f"after {when}, {problem}")

"""Gymnasium Episodes as Minari data sets. A record keeps no observations, so each Episode is replayed."""

import dataclasses
import json
import logging
import re
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import minari
import numpy as np
from gymnasium import spaces
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_storage import MinariStorage

from .._base.json_values import to_json
from .._base.text import plain
from ..authoring.contract import Benchmark
from ..authoring.opening import open_environment
from ..authoring.replay import replay, replaying
from ..errors import BenchmarkError
from ..gym import GymBenchmark
from ..record import Record, Trajectory
from ..run.identity import require_same_spec
from .source import Source, is_held_out

_SPLITS = {"submission": "train", "validation": "validation", "assessment": "held-out"}
_STORED_AS_THEY_ARE = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary, spaces.Text)
_LONGEST_TEXT = 2**16
_log = logging.getLogger("evopolicygym")


def write_minari(
    source: Source,
    folder: Path,
    benchmark_of: Callable[[Record], Benchmark],
    progress: Callable[[int, int], None],
) -> dict[str, int]:
    """A data set for each Benchmark and stage, so that held-out Episodes are never trained on by accident."""
    names: dict[str, str] = {}
    storages: dict[str, MinariStorage] = {}
    total = sum(len(e.numbers) for *_, record in source.recorded() for e in source.evaluations(record))
    done = 0
    for keys, row, record in source.recorded():
        if not isinstance(benchmark := benchmark_of(record), GymBenchmark):
            _log.warning("Not Gymnasium's, so not for Minari: %s", plain(row.benchmark))
            continue
        require_same_spec(record, benchmark)
        # Under another disguise, the same entries mean other things.
        label = row.benchmark if row.task is None else f"{row.benchmark} task {row.task}"
        name = names.setdefault(label, _name(label, names))
        for evaluation in source.evaluations(record):
            id = f"evopolicygym/{name}/{_SPLITS[evaluation.stage]}-v0"
            shared = keys | {"submission_id": evaluation.submission_id, "held_out": is_held_out(evaluation)}
            for episode in evaluation.episodes(record):
                if episode.trajectory.actions:  # Minari has no Episode without a step
                    if id not in storages:
                        storages[id] = _storage(folder / "minari", id, benchmark, source)
                    facts = shared | {"episode": episode.number, "failure": episode.summary.failure or ""}
                    _add(storages[id], _buffer(benchmark, episode.trajectory, source.with_seeds), facts)
                progress(done := done + 1, total)
    if not storages:
        raise BenchmarkError("there is nothing for Minari: no Run has an Episode of a Gymnasium environment")
    return {f"minari/{id}": storage.total_episodes for id, storage in storages.items()}


def _name(label: str, names: dict[str, str]) -> str:
    name = re.sub(r"[^\w-]+", "_", label, flags=re.ASCII).strip("_")[:100] or "benchmark"
    return f"{name}_{len(names) + 1}" if name in names.values() else name


def _storage(root: Path, id: str, benchmark: GymBenchmark, source: Source) -> MinariStorage:
    (root / id).mkdir(parents=True)
    storage = MinariStorage.new(
        root / id / "data",
        _storable(benchmark.observation_space),
        _storable(benchmark.action_space),
        jpeg_encoding=False,  # Minari's default would change the pixels
    )
    about = (
        f"Episodes of Programs that Agents wrote for {source.scrub(benchmark.spec.id)}, replayed from Runs."
    )
    metadata = {"dataset_id": id, "minari_version": minari.__version__, "description": about}
    with closing(benchmark.make_gymnasium(0)) as env, suppress(TypeError, ValueError):
        # An environment that was built from a class has no name by which Minari could build it again.
        spec = env.spec or benchmark.env_spec
        spec = dataclasses.replace(spec, max_episode_steps=benchmark.spec.max_episode_steps)
        # Nor would that name give back a disguise or a mask.
        if env.observation_space == benchmark.observation_space and not benchmark.private_options:
            metadata["env_spec"] = source.scrub(spec.to_json())
    storage.update_metadata(metadata)
    return storage


def _add(storage: MinariStorage, buffer: EpisodeBuffer, facts: dict[str, Any]) -> None:
    storage.update_episodes([buffer])
    storage.update_episode_metadata([facts], [storage.total_episodes - 1])


def _buffer(benchmark: GymBenchmark, trajectory: Trajectory, with_seed: bool) -> EpisodeBuffer:
    with replaying(), open_environment(benchmark.make_environment, trajectory.episode) as environment:
        first = environment.reset()
        steps = list(replay(environment, trajectory.actions, trajectory.rewards))
    truncations = [step.truncated for step in steps]
    truncations[-1] |= not steps[-1].terminated  # where the Policy failed, the Episode was cut short
    actions = [benchmark.actions.to_policy(benchmark.actions.to_gymnasium(a)) for a in trajectory.actions]
    return EpisodeBuffer(
        seed=trajectory.episode.environment_seed if with_seed else None,
        observations=_stacked(benchmark.observation_space, [first, *(step.observation for step in steps)]),
        actions=_stacked(benchmark.action_space, actions),
        rewards=np.array(trajectory.rewards),
        terminations=np.array([step.terminated for step in steps]),
        truncations=np.array(truncations),
        infos={},
    )


def _storable(space: spaces.Space[Any]) -> spaces.Space[Any]:
    """A space that Minari does not know, such as MiniGrid's mission, becomes text."""
    if isinstance(space, spaces.Dict):
        return spaces.Dict([(str(key), _storable(part)) for key, part in space.items()])
    if isinstance(space, spaces.Tuple):
        return spaces.Tuple(map(_storable, space.spaces))
    if isinstance(space, _STORED_AS_THEY_ARE):
        return space
    return spaces.Text(_LONGEST_TEXT, min_length=0, charset="".join(map(chr, range(32, 127))))


def _stacked(space: spaces.Space[Any], values: Sequence[Any]) -> Any:
    """Values as a Policy has them, to one array for each leaf of the space."""
    if isinstance(space, spaces.Dict):
        return {str(key): _stacked(part, [v[str(key)] for v in values]) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(_stacked(part, [v[place] for v in values]) for place, part in enumerate(space.spaces))
    if isinstance(_storable(space), spaces.Text):
        return [v if isinstance(v, str) else json.dumps(to_json(v)) for v in values]
    return np.array([np.asarray(value) for value in values], space.dtype)

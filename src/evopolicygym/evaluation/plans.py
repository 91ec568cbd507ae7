"""Which Episodes are played, and with which Policy seeds."""

from .._base.digests import derive_seed
from .._base.simulators import running_a_simulator
from ..authoring.contract import Benchmark, BenchmarkSpec, EpisodeSpec, is_benchmark
from ..errors import BenchmarkError, ConfigError
from .episode import Planned
from .faults import trusted


def require_benchmark(benchmark: Benchmark) -> BenchmarkSpec:
    if not is_benchmark(benchmark):
        raise ConfigError(
            f"{benchmark!r:.60} is no Benchmark, which has spec, episodes, make_environment and feedback"
        )
    if not isinstance(spec := benchmark.spec, BenchmarkSpec):
        raise BenchmarkError(f"Benchmark.spec is a {type(spec).__name__}, not a BenchmarkSpec")
    return spec


def evaluation_plan(benchmark: Benchmark, split: str, seed: int, count: int) -> list[Planned]:
    episodes = _episodes(benchmark, split, seed, count)
    return [Planned(episode, derive_seed("policy-seed/v1", seed, at)) for at, episode in enumerate(episodes)]


def training_pool(benchmark: Benchmark, split: str, run_seed: int, count: int) -> list[Planned]:
    episodes = _episodes(benchmark, split, derive_seed("training-pool/v1", run_seed), count)
    return [
        Planned(episode, derive_seed("training-policy/v1", run_seed, at))
        for at, episode in enumerate(episodes)
    ]


def _episodes(benchmark: Benchmark, split: str, seed: int, count: int) -> list[EpisodeSpec]:
    with trusted("Benchmark.episodes"), running_a_simulator():
        episodes = list(benchmark.episodes(split, seed=seed, count=count))
        if len(episodes) != count or not all(isinstance(episode, EpisodeSpec) for episode in episodes):
            raise BenchmarkError(f"it must return exactly {count} EpisodeSpec values")
        return episodes

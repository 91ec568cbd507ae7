"""Search a resettable game, simulation or UI for bugs and good play, and replay what was found."""

from .adapter.contract import Observation, Resettable
from .benchmark import ExploreBenchmark
from .config import EvolutionConfig, ExploreConfig
from .errors import AdapterError, DivergenceError, ExploreError, FormatError
from .learning.network import Network, infer
from .playing.replay import play, replay
from .playing.shrink import shrink
from .saving.regression import load_environment, regression_test
from .search.loop import Progress, Report, explore
from .trace import Trace, TraceStep

__all__ = [
    "AdapterError",
    "DivergenceError",
    "EvolutionConfig",
    "ExploreBenchmark",
    "ExploreConfig",
    "ExploreError",
    "FormatError",
    "Network",
    "Observation",
    "Progress",
    "Report",
    "Resettable",
    "Trace",
    "TraceStep",
    "explore",
    "infer",
    "load_environment",
    "play",
    "regression_test",
    "replay",
    "shrink",
]

"""Search a resettable game, simulation or UI for bugs and good play, and replay what was found."""

from ._replay import play, replay
from ._search import Progress, Report, explore
from ._shrink import shrink
from .benchmark import ExploreBenchmark
from .config import EvolutionConfig, ExploreConfig
from .contract import Observation, Resettable
from .errors import AdapterError, DivergenceError, ExploreError, FormatError
from .network import Network, infer
from .regression import load_environment, regression_test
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

"""Search a resettable game, simulation or UI for bugs and good play, and replay what was found."""

from .adapter.arguments import Choice, Integer, Text
from .adapter.contract import Observation, Resettable
from .adapter.crashes import Crashes
from .adapter.factory import load_environment
from .benchmark import ExploreBenchmark
from .config import EvolutionConfig, ExploreConfig
from .errors import AdapterError, DivergenceError, ExploreError, FormatError
from .learning.network import Network, infer
from .playing.replay import play, replay
from .playing.shrink import shrink
from .saving.folder import Folder
from .saving.regression import regression_test
from .search.loop import explore, explore_in_parallel
from .search.report import Progress, Report
from .trace import Trace, TraceStep

__all__ = [
    "AdapterError",
    "Choice",
    "Crashes",
    "DivergenceError",
    "EvolutionConfig",
    "ExploreBenchmark",
    "ExploreConfig",
    "ExploreError",
    "Folder",
    "FormatError",
    "Integer",
    "Network",
    "Observation",
    "Progress",
    "Report",
    "Resettable",
    "Text",
    "Trace",
    "TraceStep",
    "explore",
    "explore_in_parallel",
    "infer",
    "load_environment",
    "play",
    "regression_test",
    "replay",
    "shrink",
]

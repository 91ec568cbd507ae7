"""An Experiment: Agents x Benchmarks x repeats, from one file to a leaderboard."""

from .estimates import Estimate
from .layout import RANDOM
from .rows import RunRow, load_runs
from .standings import Cell, Leaderboard, Standing, leaderboard

__all__ = ["RANDOM", "Cell", "Estimate", "Leaderboard", "RunRow", "Standing", "leaderboard", "load_runs"]

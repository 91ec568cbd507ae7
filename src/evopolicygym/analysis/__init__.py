"""What records say: a row for each Run, statistics, kinds of edit, and what may be published."""

from .._base.intervals import Estimate
from .rows import RunRow, load_runs
from .standings import Cell, Leaderboard, Standing, leaderboard

__all__ = ["Cell", "Estimate", "Leaderboard", "RunRow", "Standing", "leaderboard", "load_runs"]

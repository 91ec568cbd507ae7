"""What records say: a row for each Run, statistics, kinds of edit, and what may be published."""

from .._base.intervals import Estimate
from .cells import Cell
from .rows import load_runs
from .run_row import RunRow
from .standings import Leaderboard, Standing, leaderboard

__all__ = ["Cell", "Estimate", "Leaderboard", "RunRow", "Standing", "leaderboard", "load_runs"]

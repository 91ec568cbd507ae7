"""An Experiment: Agents x Benchmarks x repeats, from one file to a leaderboard."""

from .definition import AgentEntry, BenchmarkEntry, Experiment
from .estimates import Estimate
from .layout import RANDOM
from .plan import Plan, plan_experiment
from .rows import RunRow, load_runs
from .running import run_experiment
from .standings import Cell, Leaderboard, Standing, leaderboard
from .tables import to_csv, to_latex, to_markdown

__all__ = [
    "RANDOM",
    "AgentEntry",
    "BenchmarkEntry",
    "Cell",
    "Estimate",
    "Experiment",
    "Leaderboard",
    "Plan",
    "RunRow",
    "Standing",
    "leaderboard",
    "load_runs",
    "plan_experiment",
    "run_experiment",
    "to_csv",
    "to_latex",
    "to_markdown",
]

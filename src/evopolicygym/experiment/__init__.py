"""An Experiment: Agents x Benchmarks x repeats, from one file to a leaderboard."""

from ..analysis import Cell, Estimate, Leaderboard, RunRow, Standing, leaderboard, load_runs
from ..analysis.tables import to_csv, to_latex, to_markdown
from ..record.experiment import RANDOM
from .definition import AgentEntry, BenchmarkEntry, Experiment
from .plan import Plan, plan_experiment
from .running import run_experiment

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

"""Driven Runs, whose Agent is the caller's own code."""

from .awaited import AsyncDrivenRun, open_run_async
from .driver import DrivenRun, open_run
from .shell import CommandResult

__all__ = ["AsyncDrivenRun", "CommandResult", "DrivenRun", "open_run", "open_run_async"]

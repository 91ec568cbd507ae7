"""A Run: an Agent edits, submits and reads Feedback; the Host validates, assesses and keeps the record."""

from ..record.config import AssessmentConfig, RunConfig, ValidationConfig, simple_config
from ..record.events import Origin
from ..record.reader import Record, Trajectory
from .console import ConsoleProgress
from .driven import AsyncDrivenRun, CommandResult, DrivenRun, open_run, open_run_async
from .observer import RunEvent, RunObserver
from .reopen import recorded_benchmark
from .running import resume, run
from .verification import Verification, verify

__all__ = [
    "AssessmentConfig",
    "AsyncDrivenRun",
    "CommandResult",
    "ConsoleProgress",
    "DrivenRun",
    "Origin",
    "Record",
    "RunConfig",
    "RunEvent",
    "RunObserver",
    "Trajectory",
    "ValidationConfig",
    "Verification",
    "open_run",
    "open_run_async",
    "recorded_benchmark",
    "resume",
    "run",
    "simple_config",
    "verify",
]

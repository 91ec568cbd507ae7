"""A Run: an Agent edits, submits and reads Feedback; the Host validates, assesses and keeps the record."""

from ..record.config import AssessmentConfig, RunConfig, ValidationConfig, simple_config
from ..record.events import Origin
from ..record.reader import Record, Trajectory
from .observer import ConsoleProgress, RunEvent, RunObserver
from .running import resume, run
from .verification import Verification, verify

__all__ = [
    "AssessmentConfig",
    "ConsoleProgress",
    "Origin",
    "Record",
    "RunConfig",
    "RunEvent",
    "RunObserver",
    "Trajectory",
    "ValidationConfig",
    "Verification",
    "resume",
    "run",
    "simple_config",
    "verify",
]

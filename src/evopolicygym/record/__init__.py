"""A Run's record: its format, and how to read it. Nothing here plays an Episode or starts a process."""

from .config import AssessmentConfig, RunConfig, ValidationConfig
from .events import Origin
from .reader import Record, Trajectory

__all__ = ["AssessmentConfig", "Origin", "Record", "RunConfig", "Trajectory", "ValidationConfig"]

"""What people look at: a video of a recorded Episode, and one HTML page for a Run or an Experiment."""

from .choice import find_episode
from .page import write_report
from .video import write_video

__all__ = ["find_episode", "write_report", "write_video"]

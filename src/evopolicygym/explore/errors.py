"""The errors of a search or a replay. A bad argument or config is a `ConfigError`, as elsewhere."""

import traceback
from pathlib import Path

from ..errors import EvoPolicyGymError

_PACKAGE = Path(__file__).parent


class ExploreError(EvoPolicyGymError):
    """The base of the errors below; also raised for an environment that is already in use."""


class AdapterError(ExploreError):
    """`reset` or `step` raised, or broke the contract. `__cause__` is the exception, if there was one."""


class DivergenceError(ExploreError):
    """The same seed and actions gave another observation. `step` is 0 for the one from `reset`."""

    def __init__(self, message: str, step: int = 0, field: str = "") -> None:
        super().__init__(message)
        self.step, self.field = step, field


class FormatError(ExploreError, ValueError):
    """A Trace, network or checkpoint file is malformed, or has a field or a version that is not known."""


def describe(error: BaseException) -> str:
    """What the user's code raised, and at which of its lines."""
    frames = users_frames(error)
    where = f" at {frames[-1].filename}:{frames[-1].lineno}" if frames else ""
    return f"raised {type(error).__name__}{where}: {error}"


def users_frames(error: BaseException) -> list[traceback.FrameSummary]:
    frames = traceback.extract_tb(error.__traceback__)
    return [frame for frame in frames if _PACKAGE not in Path(frame.filename).parents]

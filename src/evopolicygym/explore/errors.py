"""The errors of a search or a replay. A bad argument or config is a `ConfigError`, as elsewhere."""

from ..errors import EvoPolicyGymError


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
    """A Trace or network file is malformed, or has a field or a version that is not known."""

"""The errors that this package raises. Each message names the cause and, where there is one, the fix."""

from collections.abc import Iterable
from difflib import get_close_matches


class EvoPolicyGymError(Exception):
    """The base of every error below."""


class ConfigError(EvoPolicyGymError, ValueError, TypeError):
    """A field, option or file has a value of the wrong type or range."""


class ProgramError(EvoPolicyGymError, ValueError):
    """A directory could not become a Program."""


class ProgramSourceError(ProgramError):
    """The directory is missing, has no `policy.py`, or holds a link or special file."""


class ProgramLimitError(ProgramError):
    """The directory is past its `ProgramLimits`."""


class ProgramChangedError(ProgramError):
    """The directory changed while it was being read."""


class BenchmarkError(EvoPolicyGymError):
    """A Benchmark cannot be found or built, or breaks its contract."""


class EvaluationError(EvoPolicyGymError):
    """A trusted part failed, so there is no score. `__cause__` is the original exception."""


class SandboxError(EvaluationError):
    """This machine cannot keep a promise of the sandbox."""


class EvaluationCancelled(EvaluationError):
    """The caller set the Evaluation's `cancel` event."""


class AgentSkillError(EvoPolicyGymError, ValueError):
    """A directory could not become a skill."""


class AgentRunError(EvoPolicyGymError):
    """A Run could not be started or carried on."""


class SessionError(EvoPolicyGymError):
    """A Session refused a request, which cost nothing. `code` is what `evopolicygym-session` prints."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code, self.message = code, message

    def __str__(self) -> str:
        return self.message


class RecordError(AgentRunError):
    """A Run's record is missing, damaged, in use or cannot be written."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """Return " Did you mean 'x'?" for the end of a message, or "" when nothing is close."""
    spellings = {choice.lower(): choice for choice in known}
    close = get_close_matches(name.lower(), spellings, n=1)
    return f" Did you mean {spellings[close[0]]!r}?" if close else ""

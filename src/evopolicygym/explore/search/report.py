"""What a search tells its caller."""

from dataclasses import dataclass

from ..._base.fields import Checked, Count
from ..learning.network import Network
from ..trace import Trace


@dataclass(frozen=True)
class Report(Checked):
    findings: tuple[Trace, ...]  # one for each text, shrunk, in order of discovery
    best: Trace  # a success if there was one; then the highest total reward
    coverage: tuple[str, ...]  # the labels that the search saw, sorted
    policy: Network
    episodes: Count
    steps: Count  # without those of shrinking
    changed: bool = True  # whether any step changed the observation or ran new code, its reward aside
    code: tuple[str, ...] = ()  # the lines or other pieces of code that steps ran, sorted
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Progress:
    """How far a search has come."""

    episodes: int
    steps: int
    labels: int
    findings: tuple[str, ...]
    shrinking: str = ""  # the finding whose turn it is, once the search itself is over

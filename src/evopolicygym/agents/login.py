"""A subscription login, lent to an Agent.

Many providers replace a refresh token when it is used, so a copy that refreshed itself would log the
user out. The Agent therefore gets only the access token, and nothing is ever copied back.
"""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

RENEWAL_PROMPT = "Reply with OK and nothing else."
NEVER = 2**33  # a Unix time, for a copy that must not try to refresh itself


@dataclass(frozen=True)
class Login:
    source: Path
    """The user's own JSON file."""
    target: str
    """Its place in the private home."""
    lend: Callable[[Any], tuple[Any, float]]
    """From the file's content: the part that the Agent gets, and the Unix time at which that expires."""
    renewal: tuple[str, ...] = ()
    """A command that makes the user's own tool refresh `source`. It runs outside the sandbox."""
    expire: Callable[[Any], Any] | None = None
    """For a tool that refreshes only an expired login: marks the file's content as expired."""

    def read(self) -> tuple[Any, float]:
        """As `lend`. The part is None when the user is not logged in."""
        try:
            return self.lend(json.loads(self.source.read_bytes()))
        except OSError, ValueError, LookupError, TypeError, AttributeError:
            return None, math.inf

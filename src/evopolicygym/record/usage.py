"""What an Agent's tool reported of one start: its usage, and why it gave up."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from .._base.fields import Checked, Count

# Failures that say nothing about the model. Such a Run gets no score, and can be resumed.
type AgentFailure = Literal[
    "not_installed", "not_logged_in", "rate_limited", "tool_denied", "provider_error", "crashed"
]
# The model's own failures. Such a Run is over, and is scored on what it has submitted.
type ModelFailure = Literal["context_full", "malformed_call", "loop", "no_answer"]


@dataclass(frozen=True, kw_only=True)
class Usage(Checked):
    """What the tool reported. None means unknown, which is never written as zero."""

    input_tokens: Count | None = None
    """All input, cached or not."""
    cached_input_tokens: Count | None = None
    output_tokens: Count | None = None
    cost_usd: float | None = None


@dataclass(frozen=True, kw_only=True)
class AgentReport(Checked):
    usage: Usage = field(default_factory=Usage)
    failure: AgentFailure | None = None
    message: str = ""
    """What went wrong and what to do, for the operator."""
    models: tuple[str, ...] = ()
    """The models that answered, where the tool names them."""
    cost_limit_reached: bool = False
    model_failure: ModelFailure | None = None
    """Never set together with `failure`."""


def total(parts: Iterable[Usage]) -> Usage:
    """Of no parts, or where one part is unknown, the sum is unknown."""
    rows = [vars(part) for part in parts]
    columns = {name: [row[name] for row in rows] for name in (rows[0] if rows else ())}
    return Usage(**{name: sum(column) for name, column in columns.items() if None not in column})

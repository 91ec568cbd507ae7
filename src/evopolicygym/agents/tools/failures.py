"""Whose fault it was that a tool gave up. The model's own ends the Run; any other lets it be resumed."""

import re
from collections.abc import Iterable
from dataclasses import replace

from ...record.usage import AgentFailure, AgentReport, ModelFailure, Usage
from ..invocation import AgentLogs

_LONGEST_MESSAGE = 600

# The words of the tools and of the providers. These come first, as a count of tokens may look like a status.
_OF_THE_MODEL: dict[ModelFailure, tuple[str, ...]] = {
    "context_full": (
        r"context.?overflow|context.?(window|length|size|limit).{0,20}(exceed|overflow|is only)",
        r"(exceed|(long|great)er than|out of room|reached|maximum).{0,40}context (window|length|size|limit)",
        r"(prompt|input).(is )?too.long|maximum (prompt|(allowed )?input) length|reduce the length of",
        r"exceeds the maximum number of tokens|exceeded model token limit",
        r"blocking_limit|rapid_refill_breaker",
        r"Compaction(InvalidSummary|Truncated)Error|not allowed while generating summary",
    ),
    "malformed_call": (
        r"malformed.(tool|function)|unexpected tool call|tool_use_failed|failed to call a function",
        r"(failed to parse|error parsing) (tool.call|input at pos)",
        r"tool call (could not be parsed|validation)",
    ),
    "loop": (r"loop detected|loop.max_steps_exceeded",),
    "no_answer": (
        r"returned an empty response(?!.*finishReason=unknown)",  # with no reason, the stream broke
        r"no final response text|only thinking content|response was (blocked|truncated)",
        r"output token maximum|max_output_tokens$|OutputLengthError",
    ),
}
_OF_THE_ACCOUNT: dict[AgentFailure, tuple[str, ...]] = {
    "rate_limited": (
        r"\b429\b|(rate|usage).?limit|too many requests|quota|resource.?exhausted|credit balance",
    ),
    "not_logged_in": (r"\b401\b|authenticat|unauthori[sz]ed|not logged in|\b(log|sign).?in\b|api.?key",),
}


def report(logs: AgentLogs, usage: Usage, error: str | None, models: Iterable[str] = ()) -> AgentReport:
    """`error` is the tool's own last complaint, never text that the model or its commands wrote."""
    known = AgentReport(usage=usage, models=tuple(dict.fromkeys(models)))
    if error is not None:
        if own := _named(error, _OF_THE_MODEL):
            return replace(known, model_failure=own, message=_one_line(error))
        failure = _named(error, _OF_THE_ACCOUNT) or "provider_error"
        return replace(known, failure=failure, message=_one_line(error))
    if logs.exit_status and not usage.input_tokens:  # it gave up before any event
        said = logs.stderr.read_bytes()[-_LONGEST_MESSAGE:].decode(errors="replace")
        return replace(known, failure=_named(said, _OF_THE_ACCOUNT), message=_one_line(said))
    return known


def last_complaint(logs: AgentLogs, pattern: str) -> str | None:
    """The last line of stderr that starts with `pattern`, unless the tool got on with its work after it."""
    if logs.exit_status == 0 or logs.stderr.stat().st_mtime < logs.stdout.stat().st_mtime - 1:
        return None
    text = logs.stderr.read_bytes().decode(errors="replace")
    return next(reversed(re.findall(f"^{pattern}.*", text, re.MULTILINE)), None)


def _named[Name](error: str, signs: dict[Name, tuple[str, ...]]) -> Name | None:
    return next((name for name in signs if re.search("|".join(signs[name]), error, re.IGNORECASE)), None)


def _one_line(text: str) -> str:
    without_colours = re.sub(r"\x1b\[[\d;]*m", "", text)
    return " ".join(without_colours.split())[:_LONGEST_MESSAGE]

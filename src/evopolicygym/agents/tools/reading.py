"""What the adapters share in reading a tool's output."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...record.usage import AgentFailure, AgentReport, Usage, total
from ..invocation import LOG_CUT, AgentLogs

_SIGNS: dict[AgentFailure, str] = {
    "rate_limited": r"\b429\b|(rate|usage).?limit|too many requests|quota|resource.?exhausted|credit balance",
    "not_logged_in": r"\b401\b|authenticat|unauthori[sz]ed|not logged in|\b(log|sign).?in\b|api.?key",
}


def json_lines(path: Path) -> Iterator[dict[str, Any]]:
    """The JSON objects of a log. Tools print other lines too, and a kill can cut the last one."""
    with suppress(FileNotFoundError), path.open("rb") as lines:
        for line in lines:
            if line.startswith(b"{"):
                with suppress(ValueError, RecursionError):
                    yield json.loads(line)


def total_of_log(path: Path, parts: Iterable[Usage]) -> Usage:
    """For a tool that reports each answer by itself: the sum is unknown if the log lost its middle."""
    with path.open("rb") as lines:
        return Usage() if LOG_CUT in lines else total(parts)


def report(logs: AgentLogs, usage: Usage, error: str | None, models: Iterable[str] = ()) -> AgentReport:
    """`error` is the tool's own last complaint, never text that the model or its commands wrote."""
    failure: AgentFailure | None = None
    if error is not None:
        failure = _named(error) or "provider_error"
    elif logs.exit_status and not usage.input_tokens:  # it gave up before it printed any event
        error = logs.stderr.read_bytes()[-600:].decode(errors="replace")
        failure = _named(error)
    message = " ".join(re.sub(r"\x1b\[[\d;]*m", "", error or "").split())[:600]
    return AgentReport(usage=usage, failure=failure, message=message, models=tuple(dict.fromkeys(models)))


def last_complaint(logs: AgentLogs, pattern: str) -> str | None:
    """The last line of stderr that starts with `pattern`, unless the tool got on with its work after it."""
    if logs.exit_status == 0 or logs.stderr.stat().st_mtime < logs.stdout.stat().st_mtime - 1:
        return None
    text = logs.stderr.read_bytes().decode(errors="replace")
    return next(reversed(re.findall(f"^{pattern}.*", text, re.MULTILINE)), None)


def _named(error: str) -> AgentFailure | None:
    return next((name for name, sign in _SIGNS.items() if re.search(sign, error, re.IGNORECASE)), None)

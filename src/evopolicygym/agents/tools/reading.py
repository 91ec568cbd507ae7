"""What the adapters share in reading a tool's output."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec

from ...record.usage import Usage, total
from ..invocation import LOG_CUT


class Entry(NamedTuple):
    kind: Literal["message", "thinking", "call", "result", "error", "output", "prompt", "piece", "gap"]
    text: str
    tool: str = ""


def json_lines(path: Path) -> Iterator[dict[str, Any]]:
    """The JSON objects of a log. Tools print other lines too, and a kill can cut the last one."""
    with suppress(FileNotFoundError), path.open("rb") as lines:
        for line in lines:
            if line.startswith(b"{"):
                with suppress(ValueError, RecursionError):
                    yield json.loads(line)


def usage_of(fresh: int, cache_read: int, cache_written: int, output: int) -> Usage:
    """For a tool that counts its input in three parts."""
    given = fresh + cache_read + cache_written
    return Usage(input_tokens=given, cached_input_tokens=cache_read, output_tokens=output)


def total_of_log(path: Path, parts: Iterable[Usage]) -> Usage:
    """For a tool that reports each answer by itself: the sum is unknown if the log lost its middle."""
    with path.open("rb") as lines:
        return Usage() if LOG_CUT in lines else total(parts)


def chat_entries(event: dict[str, Any]) -> list[Entry] | None:
    """Chat messages, which are all that Kimi Code and mini-swe-agent print, and the usual form of errors."""
    match event:
        case {"role": "assistant", "tool_calls": list(calls)}:
            return [Entry("message", readable(event.get("content"))), *map(_chat_call, calls)]
        case {"role": "assistant"}:
            return [Entry("message", readable(event.get("content")))]
        case {"role": "tool" | "user" | "system" | "exit" as role, "content": text}:
            return [Entry("prompt" if role in ("user", "system") else "result", readable(text))]
        case {"role": "meta"}:
            return []
        case {"type": "error", "message": why} | {"type": "error" | "turn.failed", "error": why}:
            return [Entry("error", readable(why))]
    return None


def _chat_call(made: Any) -> Entry:
    match made:
        case {"function": {"name": str(tool), "arguments": str(arguments)}}:
            return call(tool, msgspec.json.decode(arguments))
    return Entry("message", readable(made))


def call(tool: str, arguments: Any) -> Entry:
    command = arguments.get("command") if isinstance(arguments, dict) else None
    return Entry("call", readable(command or arguments), tool)


def answer(output: Any, error: Any) -> Entry:
    return Entry("error", readable(error)) if error else Entry("result", readable(output))


def readable(value: Any) -> str:
    """JSON as people read it: text without its quotes and escapes."""
    match value:
        case None:
            return ""
        case str(text) | {"type": "text", "text": str(text)}:
            return text
        case {"type": "image" | "redacted_thinking" as kind}:
            return f"[{kind}]"
        case list():
            return "\n".join(map(readable, value))
        case dict():
            texts = ((key, readable(item)) for key, item in value.items())
            return "\n".join(key + (":\n" if "\n" in text else ": ") + text for key, text in texts)
    return str(value)

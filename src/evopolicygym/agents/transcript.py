"""An Agent's log as things said, thought, called and answered. A line of no known form stays as it is."""

import os
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec


class Entry(NamedTuple):
    kind: Literal["message", "thinking", "call", "result", "error", "output", "prompt", "piece", "gap"]
    text: str
    tool: str = ""


def read_transcript(log: Path, most_bytes: int | None = None) -> Iterator[Entry]:
    """With `most_bytes`, a longer log gives its start and its end."""
    if not log.is_file():
        return
    with log.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        if most_bytes is None or size <= most_bytes:
            yield from _entries(file)
            return
        head = file.read(most_bytes // 2).rpartition(b"\n")[0]
        file.seek(size - most_bytes // 2)
        tail = file.read(most_bytes // 2).partition(b"\n")[2]
    yield from _entries(head.splitlines(True))
    yield Entry("gap", f"{size - len(head) - len(tail):,} bytes of the log are left out")
    yield from _entries(tail.splitlines(True))


def _entries(lines: Iterable[bytes]) -> Iterator[Entry]:
    found = (entry for line in lines for entry in _line(line))
    for kind, group in groupby(found, lambda entry: entry.kind):
        if kind == "output":
            yield Entry(kind, "".join(entry.text for entry in group))
        elif kind == "piece":
            yield Entry("message", "".join(entry.text for entry in group))
        else:
            yield from (entry for entry in group if entry.text.strip() or entry.tool)


def _line(line: bytes) -> list[Entry]:
    try:
        if line.startswith(b"{") and (found := _event(msgspec.json.decode(line))) is not None:
            return found
    except ValueError, msgspec.DecodeError, RecursionError:
        pass
    return [Entry("output", line.decode(errors="replace"))]


def _event(event: dict[str, Any]) -> list[Entry] | None:
    match event:
        # Claude Code, and the tools that share its format
        case {"type": "assistant" | "user", "message": {"content": list(blocks)}}:
            return [_block(block) for block in blocks]
        case {"type": "result", "is_error": True} | {"type": "result", "status": "error"}:
            return [Entry("error", _text(event.get("result") or event.get("error") or event.get("subtype")))]
        case {"type": "system" | "result" | "stream_event" | "rate_limit_event" | "init"}:
            return []
        # Codex
        case {"type": "item.started", "item": {"type": "command_execution", "command": command}}:
            return [Entry("call", _text(command), "shell")]
        case {"type": "item.completed", "item": dict(item)}:
            return [_item(item)]
        case {"type": "thread.started" | "turn.started" | "turn.completed" | "item.started" | "item.updated"}:
            return []
        # OpenCode
        case {"type": "tool_use", "part": {"tool": str(tool), "state": dict(state)}}:
            return [_call(tool, state.get("input")), _answer(state.get("output"), state.get("error"))]
        case {"type": "text" | "reasoning" as kind, "part": {"text": text}}:
            return [Entry("message" if kind == "text" else "thinking", _text(text))]
        case {"type": "step_start" | "step_finish"}:
            return []
        # Gemini CLI
        case {"type": "tool_use", "tool_name": str(tool), "parameters": arguments}:
            return [_call(tool, arguments)]
        case {"type": "tool_result", "tool_id": _}:
            return [_answer(event.get("output"), event.get("error"))]
        case {"role": "assistant", "delta": True, "content": str(text)}:
            return [Entry("piece", text)]  # joined with its neighbours
        # Chat messages: Gemini CLI, Kimi Code and mini-swe-agent
        case {"role": "assistant"}:
            calls = event.get("tool_calls")
            return [
                Entry("message", _text(event.get("content"))),
                *map(_block, calls if isinstance(calls, list) else ()),
            ]
        case {"role": "tool" | "user" | "system" | "exit" as role, "content": text}:
            return [Entry("prompt" if role in ("user", "system") else "result", _text(text))]
        case {"role": "meta"}:
            return []
        case {"type": "error", "message": why} | {"type": "error" | "turn.failed", "error": why}:
            return [Entry("error", _text(why))]
    return None


def _block(block: Any) -> Entry:
    match block:
        case {"type": "thinking", "thinking": text}:
            return Entry("thinking", _text(text))
        case {"type": "tool_use", "name": str(tool), "input": arguments}:
            return _call(tool, arguments)
        case {"function": {"name": str(tool), "arguments": str(arguments)}}:
            return _call(tool, msgspec.json.decode(arguments))
        case {"type": "tool_result"}:
            return Entry("error" if block.get("is_error") else "result", _text(block.get("content")))
    return Entry("message", _text(block))


def _item(item: dict[str, Any]) -> Entry:
    match item:
        case {"type": "agent_message" | "reasoning" as kind, "text": text}:
            return Entry("thinking" if kind == "reasoning" else "message", _text(text))
        case {"type": "command_execution", "aggregated_output": output, "exit_code": int(status)} if status:
            return Entry("error", f"{_text(output).rstrip()}\n(exit status {status})")
        case {"type": "command_execution", "aggregated_output": output}:
            return Entry("result", _text(output))
        case {"type": "error", "message": text}:
            return Entry("error", _text(text))
    return _call(str(item.get("type")), {k: v for k, v in item.items() if k not in ("id", "type", "status")})


def _call(tool: str, arguments: Any) -> Entry:
    command = arguments.get("command") if isinstance(arguments, dict) else None
    return Entry("call", _text(command or arguments), tool)


def _answer(output: Any, error: Any) -> Entry:
    return Entry("error", _text(error)) if error else Entry("result", _text(output))


def _text(value: Any) -> str:
    """JSON as people read it: text without its quotes and escapes."""
    match value:
        case None:
            return ""
        case str(text) | {"type": "text", "text": str(text)}:
            return text
        case {"type": "image" | "redacted_thinking" as kind}:
            return f"[{kind}]"
        case list():
            return "\n".join(map(_text, value))
        case dict():
            texts = ((key, _text(item)) for key, item in value.items())
            return "\n".join(key + (":\n" if "\n" in text else ": ") + text for key, text in texts)
    return str(value)

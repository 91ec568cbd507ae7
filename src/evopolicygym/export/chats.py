"""One JSON line for each Run: its conversation as chat messages with tool calls, and its reward."""

from collections.abc import Iterable
from itertools import count
from pathlib import Path
from typing import Any

import msgspec

from ..agents.tools.reading import json_lines
from ..agents.transcript import Entry, read_transcript
from ..analysis.privacy import Scrubber
from ..record import Record
from ..record.reader import MESSAGES
from .source import Source

SCHEMA = "evopolicygym/chat/v1"

type Message = dict[str, Any]


def write_chats(source: Source, folder: Path) -> dict[str, int]:
    written = 0
    with (folder / "chats.jsonl").open("wb") as file:
        for keys, row, record in source.recorded():
            attached = _public(list(json_lines(record.agent_folder(1) / MESSAGES)), source.scrub)
            logged = _public(_logged(record), source.scrub)
            chat = {
                "schema": SCHEMA,
                **keys,
                "messages": attached or logged,
                "logged_messages": logged if attached else None,
                "reward": row.reward,
                "held_out_score": row.score,
                "status": row.status,
                "blind": row.blind,
                "weaknesses": row.weaknesses,
            }
            file.write(msgspec.json.encode(chat) + b"\n")
            written += 1
    return {"chats.jsonl": written}


def _logged(record: Record) -> list[Message]:
    chat = _Chat()
    for start in range(1, len(record.state.attempts) + 1):
        folder = record.agent_folder(start)
        if (task := folder / "task.md").is_file():
            chat.add_start(task.read_text("utf-8", "replace"), read_transcript(folder / "stdout.log"))
    return chat.messages


class _Chat:
    """Puts each call's answer right after its message, in whatever order the log has them."""

    def __init__(self) -> None:
        self.messages: list[Message] = []
        self._numbers = count(1)
        self._turn: Message | None = None
        self._unanswered: dict[str, Message] = {}

    def add_start(self, task: str, log: Iterable[Entry]) -> None:
        self._unanswered.clear()
        self._hear(task)
        entries = list(log)
        # Among a model's words, lines of no known form are its tool's own.
        has_model = any(entry.kind in ("message", "thinking", "call") for entry in entries)
        for entry in entries:
            match entry.kind:
                case "message":
                    self._say("content", entry.text)
                case "output" if not has_model:
                    self._say("content", entry.text)
                case "thinking":
                    self._say("reasoning_content", entry.text)
                case "call":
                    self._call(entry)
                case "result" | "error" if entry.id in self._unanswered:
                    self._unanswered.pop(entry.id)["content"] = entry.text
                    self._turn = None
                case "prompt" if self.messages[-1]["role"] != "user":  # else it is the task again
                    self._hear(entry.text)

    def _hear(self, text: str) -> None:
        self.messages.append({"role": "user", "content": text})
        self._turn = None

    def _say(self, key: str, text: str) -> None:
        if self._turn and "tool_calls" in self._turn:
            self._turn = None
        turn = self._assistant()
        turn[key] = f"{turn[key]}\n\n{text}" if turn.get(key) else text

    def _call(self, entry: Entry) -> None:
        id = f"call-{next(self._numbers)}"  # a tool's own ids may repeat from one start to the next
        function = {"name": entry.tool, "arguments": msgspec.json.encode(entry.arguments or {}).decode()}
        calls = self._assistant().setdefault("tool_calls", [])
        calls.append({"id": id, "type": "function", "function": function})
        self._unanswered[entry.id] = {"role": "tool", "tool_call_id": id, "name": entry.tool, "content": ""}
        self.messages.append(self._unanswered[entry.id])

    def _assistant(self) -> Message:
        if not self._turn:
            self._turn = {"role": "assistant", "content": ""}
            self.messages.append(self._turn)
        return self._turn


def _public(value: Any, scrub: Scrubber) -> Any:
    match value:
        case str():
            return scrub(value)
        case list():
            return [_public(item, scrub) for item in value]
        case dict():
            return {scrub(key): _public(item, scrub) for key, item in value.items()}
    return value

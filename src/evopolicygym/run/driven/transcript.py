"""What the caller did, in the log that any Agent has: as the chat messages of tool calls."""

from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path
from typing import Any

import msgspec

from ...errors import ConfigError
from ...record.reader import MESSAGES

_LONGEST_TEXT = 100_000


class Transcript:
    def __init__(self, folder: Path, task: str) -> None:
        self._folder, self._numbers = folder, count(1)
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in {"task.md": task, "stdout.log": "", "stderr.log": ""}.items():
            (folder / name).write_bytes(text.encode())

    def note(self, tool: str, arguments: Mapping[str, object], answer: object) -> None:
        id = f"call-{next(self._numbers)}"
        given = {name: _plain(value) for name, value in arguments.items()}
        function = {"name": tool, "arguments": msgspec.json.encode(given).decode()}
        call = {
            "role": "assistant",
            "content": "",
            "tool_calls": [{"id": id, "type": "function", "function": function}],
        }
        text = answer if isinstance(answer, str) else msgspec.json.encode(answer).decode()
        self._append("stdout.log", [call, {"role": "tool", "tool_call_id": id, "content": _plain(text)}])

    def attach(self, messages: Iterable[Mapping[str, Any]]) -> None:
        try:
            checked = msgspec.convert(list(messages), list[dict[str, Any]])
            if not all(isinstance(message.get("role"), str) for message in checked):
                raise TypeError("each needs a role")
            self._append(MESSAGES, checked)
        except (TypeError, ValueError, msgspec.ValidationError) as error:
            raise ConfigError(f"messages are dicts of JSON values, with a role: {error}") from error

    def _append(self, name: str, messages: list[Any]) -> None:
        lines = msgspec.json.Encoder().encode_lines(messages)
        with (self._folder / name).open("ab") as file:
            file.write(lines)


def _plain(value: object) -> object:
    if isinstance(value, str):
        return value[:_LONGEST_TEXT].encode(errors="replace").decode()
    return value if isinstance(value, int | float | list | None) else f"{value!r:.200}"

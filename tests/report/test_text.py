"""Transcripts and axes."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evopolicygym.agents.transcript import read_transcript
from evopolicygym.report.charts import Axis

CALL = {"command": "ls", "description": "List"}
SHELL = {"type": "command_execution", "command": "ls"}
LOGS = {
    "Claude Code": [
        {"type": "system", "subtype": "init", "cwd": "/somewhere"},
        {"type": "assistant", "message": {"content": [{"type": "text", "text": "Let me look."}]}},
        {"type": "assistant", "message": {"content": [{"type": "tool_use", "name": "shell", "input": CALL}]}},
        {
            "type": "user",
            "message": {"content": [{"type": "tool_result", "content": [{"type": "text", "text": "a"}]}]},
        },
        {"type": "result", "is_error": False, "result": "Let me look."},
    ],
    "Codex": [
        {"type": "turn.started"},
        {"type": "item.completed", "item": {"type": "agent_message", "text": "Let me look."}},
        {"type": "item.started", "item": SHELL},
        {"type": "item.completed", "item": SHELL | {"aggregated_output": "a", "exit_code": 0}},
    ],
    "Gemini CLI": [
        *(
            {"type": "message", "role": "assistant", "content": text, "delta": True}
            for text in ("Let me", " look.")
        ),
        {"type": "tool_use", "tool_name": "shell", "tool_id": "1", "parameters": CALL},
        {"type": "tool_result", "tool_id": "1", "status": "success", "output": "a"},
    ],
    "OpenCode": [
        {"type": "step_start", "part": {}},
        {"type": "text", "part": {"text": "Let me look."}},
        {"type": "tool_use", "part": {"tool": "shell", "state": {"input": CALL, "output": "a"}}},
    ],
    "chat": [
        {
            "role": "assistant",
            "content": "Let me look.",
            "tool_calls": [{"function": {"name": "shell", "arguments": json.dumps(CALL)}}],
        },
        {"role": "tool", "content": "a"},
    ],
}


@pytest.mark.parametrize("tool", LOGS)
def test_each_tools_log_reads_the_same(tool, tmp_path):
    (log := tmp_path / "log").write_text("".join(f"{json.dumps(event)}\n" for event in LOGS[tool]))
    expected = [("message", "Let me look.", ""), ("call", "ls", "shell"), ("result", "a", "")]
    assert list(read_transcript(log)) == expected


def test_other_lines_stay_and_a_flood_keeps_its_ends(tmp_path):
    odd = b'plain \xff\n{"type": "new"}\n{"cut\n' + b'{"a":' * 5000 + b"\n"
    (log := tmp_path / "log").write_bytes(odd)
    assert list(read_transcript(log)) == [("output", odd.decode(errors="replace"), "")]
    log.write_text("first\n" + "x" * 10**6 + "\nlast\n")
    assert [e.text for e in read_transcript(log, 100)] == [
        "first",
        "1,000,002 bytes of the log are left out",
        "last\n",
    ]


@given(st.lists(st.floats(), max_size=4))
def test_an_axis_takes_any_numbers(values):
    axis = Axis(values)
    assert len({text for _, text in axis.ticks}) == len(axis.ticks) >= 2
    assert all(0 <= axis.at(value) <= 100 for value in values if value == value)

"""Edits, transcripts, paths and axes."""

import io
import json
import re

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evopolicygym.agents.transcript import read_transcript
from evopolicygym.analysis.edits import Change
from evopolicygym.analysis.privacy import Scrubber
from evopolicygym.report.charts import Axis


def saved(save, array):
    save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("before", "after", "kind"),
    [
        ("k = 1", "k = -2.5e-3", "numbers_only"),
        ("k = 0x1F", "k = .5", "numbers_only"),
        ("k = -1", "k = 1", "numbers_only"),
        ("k = f(1)  # was 2", "k = f(3)  # faster", "numbers_only"),
        ("w = [1, 2,\n     3]", "w = [4,\n     -5, 6]", "numbers_only"),
        ("w = loads('[1.5, 2]')", "w = loads('[-3, 4]')", "numbers_only"),
        ("w = [1, 2]", "w = [1, 2, 3]", "structural"),
        (f"w = {[[1.5, 2]] * 50}\nelse_ = 1", f"w = {[[-3e-7, 2]] * 50}\nelse_ = 1", "numbers_only"),
        (f"w = {[1] * 60}", f"w = {[1.25] * 60}", "numbers_only"),
        (f"w = {[1.25] * 60}", f"w = {[1.25] * 61}", "structural"),
        (f"w = {[1.25] * 60} + e", f"w = {[1.25] * 60} - e", "structural"),
        ("k = x -1", "k = x +1", "structural"),
        ("k = x1", "k = x2", "structural"),
        ("k = True", "k = False", "structural"),
        ("k = o['left']", "k = o['right']", "structural"),
        ("k = (a + b) * 2", "k = a + b * 2", "structural"),
        ("if a:\n  b\n  c", "if a:\n  b\nc", "structural"),
        ("k = 1  # try 2", "k = 1  # try 3", "cosmetic"),
        ("def f():\n  return 'a'", 'def f():\r\n    r"""It\'s # new."""\r\n    return ("a")\r\n', "cosmetic"),
        ("w = [1, 2]", "w = [1,\n     2]", "cosmetic"),
        ("def broken(1", "def broken(2", "numbers_only"),
        ("k = 1", "k = " + "(" * 5000 + "1" + ")" * 5000, "structural"),
    ],
    ids=lambda text: text[:20],
)
def test_an_edit_of_python(before, after, kind):
    assert Change("policy.py", before.encode(), after.encode()).kind == kind


def test_an_edit_of_data():
    assert Change("w.json", b'{"w": [1, 2]}', b'{"w": [-3.5, 2]}').kind == "numbers_only"
    assert Change("w.json", b'{"w": [1, 2]}', b'{"v": [1, 2]}').kind == "structural"
    assert Change("w.json", None, b"1").kind == "structural"
    assert Change("NOTES.md", b"one", b"two").kind == "cosmetic"
    for name, save in (("w.npy", numpy.save), ("w.npz", numpy.savez_compressed)):
        zeros, ones, more = (saved(save, array) for array in (numpy.zeros(3), numpy.ones(3), numpy.ones(4)))
        assert (Change(name, zeros, ones).kind, Change(name, ones, more).kind) == (
            "numbers_only",
            "structural",
        )


def patched(before, diff):
    old, new, at = before.splitlines(True), [], 0
    for line in diff:
        if hunk := re.match(r"@@ -(\d+),(\d+) \+(\d+),(\d+)", line):
            start = int(hunk[1]) - bool(int(hunk[2]))
            new, at = new + old[at:start], start
            assert len(new) == int(hunk[3]) - bool(int(hunk[4]))
        elif line[0] == "+":
            new.append(line[1:])
        else:
            assert old[at] == line[1:]
            new, at = new + old[at : at + (line[0] == " ")], at + 1
    return "".join(new + old[at:])


lines = st.lists(st.sampled_from(["a\n", "b\n", "c\n"]), max_size=12).map("".join)


@given(lines, lines, lines, lines)
def test_a_diff_leads_from_one_text_to_the_other(head, old, new, tail):
    before, after = head + old + tail, head + new + tail
    assert patched(before, Change("f", before.encode(), after.encode()).diff()) == after


def test_a_diff_of_many_lines_is_still_right():
    before, after = ("".join(f"{n * k % 1000}\n" for n in range(50_000)) for k in (7, 11))
    assert patched(before, Change("f", before.encode(), after.encode()).diff()) == after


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


@pytest.mark.parametrize(
    ("text", "public"),
    [
        ("cd /home/ada/runs/x/workspace/program && ls", "cd workspace/program && ls"),
        ("/moved/from/there/workspace", "workspace"),
        ('File "/home/ada/.venv/lib/numpy/core.py", line 3', 'File ".../core.py", line 3'),
        ("HOME=/Users/ada PATH=/gpfs/lab/bin:/usr/bin", "HOME=~ PATH=.../bin:/usr/bin"),
        (r'"one\n/gpfs/Ada L/runs/log.txt"', r'"one\n.../log.txt"'),
        ("cc -I/opt/ada/include file:///home/ada/a", "cc -I.../include file://.../a"),
        ("(a)/tmp/2 + x /y/z; /bin/sh https://example.org/home/x", None),
    ],
)
def test_folders_go_and_all_else_stays(text, public):
    assert Scrubber(["/gpfs/Ada L/runs"])(text) == (public or text)


@given(st.lists(st.floats(), max_size=4))
def test_an_axis_takes_any_numbers(values):
    axis = Axis(values)
    assert len({text for _, text in axis.ticks}) == len(axis.ticks) >= 2
    assert all(0 <= axis.at(value) <= 100 for value in values if value == value)

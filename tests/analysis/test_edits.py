import io
import re

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st
from report.runs import wanderer

from evopolicygym.analysis.edits import Change, edits, tally
from evopolicygym.analysis.scores import training_curve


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
        (f"w = {[1.25] * 60} + e", f"w = {[1.25] * 60} * e", "structural"),
        (f"w = {[1.25] * 60} + e", f"w = {[1.25] * 60} - e", "numbers_only"),
        ("k = x -1", "k = x +1", "numbers_only"),
        ("k = 0.5 * a + 0.3 * b", "k = -0.5 * a - 0.3 * b", "numbers_only"),
        ("k = a", "k = -a", "numbers_only"),
        ("k += a", "k -= a", "numbers_only"),
        ("k = a + b", "k = a * b", "structural"),
        ("k = a - (b - c)", "k = a - b - c", "structural"),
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
    assert Change("w.json", b'{"w": [1, 2]}', b'{\n  "w":[\n    1,2 ]\n}\n').kind == "cosmetic"
    assert Change("w.json", b'{"w": [1, 2]}', b'{\n  "w":[\n    -1,3 ]\n}\n').kind == "numbers_only"
    assert Change("w.json", b'{"w": "a b"}', b'{"w": "ab"}').kind == "structural"
    assert Change("w.csv", b"1,2\n", b"+1,-2\n").kind == "numbers_only"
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


def test_an_edit_is_held_against_the_program_that_it_came_from():
    found = list(edits(wanderer()))[1:]
    assert [(int(edit.came_from[-1]), edit.kind) for edit in found] == [
        (1, "unchanged"),
        (1, "structural"),
        (1, "numbers_only"),  # it went back, and edited that
        (3, "unchanged"),
        (4, "numbers_only"),
    ]
    assert [line for line in found[2].changes[0].diff() if line[0] in "+-"] == [
        "-      return 5\n",
        "+      return 3\n",
    ]


def test_edits_are_compared_on_shared_episodes_in_the_benchmarks_direction():
    found = list(edits(wanderer()))[1:]
    assert [(edit.shared_episodes, edit.effect) for edit in found] == [
        (0, None),  # the same Program on other Episodes is no improvement
        (2, -8),
        (1, 4),
        (0, None),
        (0, None),
    ]
    assert tally((edit.kind, edit.verdict) for edit in found) == {
        "structural": {"hurt": 1},
        "numbers_only": {"helped": 1, "unknown": 1},
    }


def test_the_training_curve_pools_a_programs_submissions():
    state = wanderer().state
    lucky, other = (state.submissions[f"submission-00000{n}"].evaluation.score for n in (1, 2))
    assert lucky != other
    assert [pick.score for pick in training_curve(state)[:3]] == [pytest.approx((2 * lucky + other) / 3)] * 3

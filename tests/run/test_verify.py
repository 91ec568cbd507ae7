import json
import shutil

import pytest
from toys import FIRST, SECOND, Till, small_run

from evopolicygym.errors import RecordError
from evopolicygym.run import Record, verify


@pytest.fixture(scope="module")
def honest(tmp_path_factory):
    small_run(
        record := tmp_path_factory.mktemp("honest"), "submit(1, '0:2'); submit(2); finish(FIRST, SECOND)"
    )
    return record


@pytest.fixture
def record(honest, tmp_path):
    return shutil.copytree(honest, tmp_path / "copy")


def forge(record, name, change):
    events = [json.loads(line) for line in (record / "journal.jsonl").read_text().splitlines()]
    change(next(event for event in events if event["event"] == name))
    (record / "journal.jsonl").write_text("".join(json.dumps(event) + "\n" for event in events))


def test_an_honest_record_passes_anywhere(record):
    found = verify(record, Till())
    assert (found.passed, found.evaluations) == (True, 6)


@pytest.mark.parametrize(
    ("name", "change", "difference"),
    [
        (
            "submission_published",
            lambda e: e["evaluation"].update(score=9),
            f"{FIRST}: the score is recorded as 9",
        ),
        (
            "submission_published",
            lambda e: e["evaluation"]["episodes"][1].update(reward=3),
            "Episode 1: reward",
        ),
        ("submission_published", lambda e: e.update(episodes_remaining=6), "the budget left"),
        ("submission_published", lambda e: e.update(episode_indices=[0, 99]), "outside the pool"),
        (
            "submission_published",
            lambda e: e["program"].update(digest="sha256:" + "0" * 64),
            "Program's digest",
        ),
        ("run_started", lambda e: e["config"].update(seed=1), "other training Episodes"),
        ("candidate_selected", lambda e: e.update(submission_id=FIRST), "selected"),
        ("program_assessed", lambda e: e["evaluation"].update(score=99), "Assessment: the score"),
    ],
)
def test_a_forged_journal_is_named(record, name, change, difference):
    forge(record, name, change)
    assert difference in verify(record, Till()).difference


def test_forged_files_are_named(record):
    (record / "final" / "policy.py").write_text("better")
    assert "final/" in verify(record, Till()).difference
    summary = json.loads((record / "run.json").read_text())
    summary["assessment"]["score"] = 99
    (record / "run.json").write_text(json.dumps(summary))
    assert "run.json.assessment.score" in verify(record, Till()).difference
    opened = Record(record)
    stored = opened.objects.path(opened.state.submissions[SECOND].program.files["policy.py"])
    stored.unlink()
    stored.write_text("better")
    assert "no longer matches its digest" in verify(record, Till()).difference


def test_a_later_format_and_a_damaged_line_are_refused(record):
    lines = (record / "journal.jsonl").read_text().splitlines(keepends=True)
    forge(record, "run_started", lambda event: event.update(format="evopolicygym/record/v99"))
    with pytest.raises(RecordError, match="v99"):
        Record(record)
    (record / "journal.jsonl").write_text("".join([*lines[:2], "{oops\n", *lines[2:]]))
    with pytest.raises(RecordError, match="line 3"):
        Record(record)


@pytest.mark.parametrize("lines", [1, 3, 5])
def test_a_cut_journal_is_never_called_whole(record, lines):
    journal = record / "journal.jsonl"
    kept = [line for line in journal.read_text().splitlines(True) if "_progressed" not in line][:-lines]
    journal.write_text("".join(kept))
    assert "run.json" in verify(record, Till()).difference
    (record / "run.json").unlink()
    shutil.rmtree(record / "final")
    found = verify(record, Till())
    assert found.passed and not found.complete


def test_a_summary_may_not_leave_a_result_out(record):
    (record / "run.json").write_text("{}")
    assert "run.json.terminal_reason" in verify(record, Till()).difference

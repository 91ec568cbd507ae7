"""What Feedback added, and what must be said beside the numbers."""

import csv
import io
from dataclasses import replace

import pytest
from report.runs import cartpole, copy_of, everything, rewritten
from toys import Till, small_run

from evopolicygym.analysis import Estimate, RunRow, leaderboard, load_runs
from evopolicygym.analysis.scores import StageScore, setbacks
from evopolicygym.analysis.tables import to_csv, to_latex, to_markdown
from evopolicygym.analysis.verdict import experiment_verdict
from evopolicygym.execution import ProcessExecution, SandboxExecution
from evopolicygym.report import write_report


def runs(agent, *scores, benchmark="b", **fields):
    """From a first Submission of 10, on a scale from 0 to 100."""
    shared = {
        "agent": agent,
        "benchmark": benchmark,
        "status": "finished",
        "random_score": 0,
        "top_score": 100,
    }
    return [
        RunRow(repeat=n, score=x, first_score=10, gain=Estimate(x - 10), reward=x / 100, **shared, **fields)
        for n, x in enumerate(scores, 1)
    ]


def lines(board):
    return list(csv.DictReader(io.StringIO(to_csv(board))))


def test_gain_and_reward_reach_every_table():
    board = leaderboard(runs("a", 80, 90, 100))
    line = lines(board)[0]
    assert [float(line[name]) for name in ("first", "gain", "reward", "top", "normalised")] == [
        10,
        80,
        0.9,
        100,
        0.9,
    ]
    assert line["reward_high"] == "1" and float(line["agent_gain"]) == pytest.approx(0.8)
    assert (
        "| b | a | 0.000 | 10.00 | 90.00 | 100.0 | 80.0 [55.2, 104.8] | 0.90 [0.65, 1.00] |"
        in to_markdown(board)
    )
    assert r"80.0 {[}55.2, 104.8{]} & 0.90 {[}0.65, 1.00{]} \\" in to_latex(board)


def test_a_figure_that_one_run_lacks_is_unknown_and_giving_up_gains_nothing():
    first, second = runs("a", 80, 90)
    older = replace(second, first_score=None, gain=None, reward=None)
    [line, _] = lines(leaderboard([first, older]))
    assert (line["mean"], line["first"], line["gain"], line["reward"]) == ("85.0", "", "", "")
    cell = leaderboard([first, replace(older, status="no_submission", score=0, reward=0)]).cells["a", "b"]
    assert (cell.gain.value, cell.reward.value) == (35, 0.4)


def test_a_blind_twin_stands_beside_its_agent_and_is_paired_with_it():
    board = leaderboard(runs("a", 50, 70, 90) + runs("c", 40, 45, 50) + runs("a", 11, 30, 49, blind=True))
    assert board.agents == ["a", "a (blind)", "c", "random play"] and list(board.benchmarks) == ["b"]
    margin = board.cells["a", "b"].over_blind
    assert margin.value == 40 and 37 < margin.low < margin.high < 43
    assert experiment_verdict(board).endswith(
        "Feedback improved it by 40 [37.52, 42.48] over its blind twin."
    )


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (runs("a", *range(80, 86)) + runs("c", *range(20, 26)), "a leads on b, and the lead is real"),
        (runs("a", 50, 90) + runs("c", 40, 60), "a leads on b, but the lead could be chance"),
        (runs("a", *range(80, 86)), "a has no rival on b, and is better than random play"),
        (runs("a", 80, 82), "improved it by 71 [58.29, 83.71] over its first Submissions"),
        (runs("a", 10, 10), "Feedback added nothing"),
        (runs("a", 2, 30), "which could be chance"),
        (runs("a", 2, 2.1), "With Feedback it did worse"),
        (runs("a", 30, 40) + runs("a", 80, 90, blind=True), "did worse than its blind twin"),
        (
            runs("a", 80, 80) + runs("a", 60, 60, benchmark="c"),
            "normalised score of a is 0.70. Feedback improved it by 0.60",
        ),
        (runs("a", 80) + runs("c", 60, benchmark="c"), "Nobody leads yet"),
        ([RunRow(agent="a", benchmark="b", repeat=1, status="pending")], "No Run has a held-out score yet"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_verdict_says_no_more_than_the_runs_show(rows, words):
    assert words in experiment_verdict(leaderboard(rows))


def shown_everywhere(record, words):
    board = leaderboard(load_runs(record))
    write_report(record, own := record.with_name("own.html"))
    write_report(record.parent, overview := record.with_name("all.html"))
    front = overview.read_text().partition('<main id="opened"')[0]
    return all(words in text for text in (to_markdown(board), to_latex(board), everything(own), front))


@pytest.mark.parametrize(
    ("execution", "weakness", "words"),
    [
        (SandboxExecution(waive=["files"]), "files waived", "on files was waived"),
        (SandboxExecution(waive=["signals"]), "signals waived", "on signals was waived"),
        (ProcessExecution.unsafe(), "no sandbox", "There was no sandbox"),
    ],
)
def test_weaker_confinement_is_always_shown(execution, weakness, words, tmp_path):
    small_run(tmp_path / "run", "submit(1)", execution=execution, validation=0, assessment=0)
    assert shown_everywhere(tmp_path / "run", words)
    assert lines(leaderboard(load_runs(tmp_path)))[0]["weaknesses"] == weakness


@pytest.mark.parametrize(
    ("event", "field", "words"),
    [
        ("run_started", {"driven": True}, "caller was not confined"),
        ("benchmark_checked", {"same_episode": True}, "Nothing was held out"),
        ("benchmark_checked", {"repeats": False}, "no score can be verified"),
    ],
)
def test_what_the_record_says_against_its_score_is_always_shown(event, field, words, tmp_path):
    assert shown_everywhere(rewritten(copy_of(cartpole(), tmp_path / "run"), event, **field), words)


def test_a_driven_run_is_never_pooled(tmp_path):
    copy_of(cartpole(), tmp_path / "a")
    rewritten(copy_of(cartpole(), tmp_path / "b"), "run_started", driven=True)
    assert [len(c.scores) for c in leaderboard(load_runs(tmp_path)).cells.values() if c.statuses] == [1, 1]


def test_other_provenance_is_never_pooled_unnoticed(tmp_path):
    def made_with(name, mujoco):
        provenance = mujoco and {"python": "3.14.0", "processor": "x", "packages": {"mujoco": mujoco}}
        rewritten(copy_of(cartpole(), tmp_path / name), "run_started", provenance=provenance)
        board = leaderboard(load_runs(tmp_path))
        return lines(board)[0]["provenance_differs"], [w for w in board.warnings if "set-ups" in w]

    assert made_with("a", "3.1") == made_with("b", "3.1") == ("", [])
    differs, [warning] = made_with("c", "3.2")
    assert differs == "mujoco 3.1 and 3.2" and differs in warning
    assert made_with("d", None)[0] == "mujoco 3.1 and 3.2; not recorded for 1 Run"


def test_falls_in_validation_are_shown_beside_a_clean_held_out_score(tmp_path):
    class Slippery(Till):
        def feedback(self, episodes):
            feedback = super().feedback(episodes)
            if episodes[0].episode.scenario != "validation":
                return feedback
            scores = (-100, *feedback.content["scores"][1:])
            return replace(feedback, score=sum(scores) / len(scores), content={"scores": scores})

    small_run(tmp_path / "run", "submit(1); finish(FIRST)", Slippery(tips=True))
    assert load_runs(tmp_path)[0].setbacks == 1 and shown_everywhere(tmp_path / "run", "may be too good")
    assert "in 1 of its 2 Validation Episodes (\N{MINUS SIGN}100)" in everything(tmp_path / "own.html")


def test_a_slight_dip_below_a_perfect_score_is_no_setback():
    def stage(*values):
        return StageScore(Estimate(0), len(values), 0, values)

    stages = {"validation": stage(500, 499, 120), "assessment": stage(500, 500)}
    assert setbacks(stages, 1) == {"validation": [120]} and setbacks(stages, -1) == {}

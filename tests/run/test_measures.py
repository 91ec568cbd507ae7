"""What Feedback added: the first Submission, random play, the top, the gain, the reward and the curve."""

import dataclasses
import json
from pathlib import Path

import pytest
from toys import FIRST, SECOND, Script, Till, program, said, small_run

from evopolicygym import Program
from evopolicygym.gym import GymBenchmark
from evopolicygym.run import AssessmentConfig, RunConfig, open_run, simple_config, verify


class Dial(Till):
    """Random play can only ask for 1, so it earns 2."""

    @property
    def spec(self):
        return dataclasses.replace(super().spec, action_space={"type": "discrete", "n": 1, "start": 1})


def play(record, benchmark, *pays, config=None):
    with open_run(benchmark, config=config or simple_config(16, 2, 4, seed=1), record_to=record) as session:
        for pay in pays:
            session.submit("0:2", program=program(f"return {pay}"))
    return session.result, json.loads((record / "run.json").read_text())


def with_top(benchmark, target=None, expert=None):
    benchmark.target = target
    if expert:
        benchmark.expert = lambda: program(expert)
    return benchmark


@pytest.mark.parametrize(
    ("direction", "pays", "top", "figures", "reward"),
    [
        ("maximize", (2, 4), {"target": 14}, (8, 4, 2, 14, 4), 0.5),
        ("maximize", (2, 4), {"target": 14, "expert": "return 5"}, (8, 4, 2, 10, 4), 0.75),
        ("maximize", (2, 40), {"target": 14}, (80, 4, 2, 14, 76), 1),
        ("maximize", (-3,), {"target": 14}, (-6, -6, 2, 14, 0), 0),
        ("minimize", (3, -1), {"target": -6}, (-2, 6, 2, -6, 8), 0.5),
        ("maximize", (2, 4), {}, (8, 4, 2, None, 4), None),
        ("maximize", (2, 4), {"target": 1}, (8, 4, 2, 1, 4), None),
    ],
)
def test_the_figures(tmp_path, direction, pays, top, figures, reward):
    benchmark = with_top(Dial(direction=direction), **top)
    result, summary = play(tmp_path, benchmark, *pays)
    found = summary["assessment"]
    scores = [found[key] for key in ("score", "first_score", "random_score", "top_score")]
    assert (*scores, found["gain"]["value"]) == figures
    assert result.reward == summary["reward"] == reward
    assert verify(tmp_path, benchmark).difference is None


def test_a_perfect_first_submission_gains_nothing(tmp_path):
    perfect = Program.from_directory(Path(__file__).parents[2] / "examples/balance")
    with open_run(GymBenchmark("CartPole-v1"), config=simple_config(2, 0, 2), record_to=tmp_path) as session:
        session.submit("0", program=perfect)
    summary = json.loads((tmp_path / "run.json").read_text())
    assert summary["assessment"]["gain"] == {"value": 0, "low": 0, "high": 0} and summary["reward"] == 1


def test_the_gain_is_paired_by_episode(tmp_path):
    _, summary = play(
        tmp_path,
        Dial(tips=True),
        "context.policy_seed % 50",
        "context.policy_seed % 50 + 9 + context.policy_seed % 2",
    )
    gain = summary["assessment"]["gain"]
    assert 15 < gain["low"] < gain["value"] < gain["high"] < 23


def test_no_submission_earns_nothing_and_a_bare_assessment_measures_nothing(tmp_path):
    assert play(tmp_path / "none", Dial())[0].reward == 0
    bare = RunConfig(episode_budget=2, assessment=AssessmentConfig(episodes=1))
    result, summary = play(tmp_path / "bare", with_top(Dial(), 9), 2, config=bare)
    assert (result.reward, summary["assessment"]["first_score"]) == (None, None)


def test_the_curve_follows_the_hosts_pick(tmp_path):
    _, summary = play(tmp_path, Dial(), 3, 2, 5, 4, 9, config=simple_config(16, 1, 1, curve=True))
    points = [(p["episodes_spent"], int(p["submission_id"][-1]), p["score"]) for p in summary["curve"]]
    assert points == [(2, 1, 6), (4, 1, 6), (8, 3, 10), (10, 5, 18)]
    assert verify(tmp_path, Dial()).difference is None


def test_runs_on_the_same_episodes_share_random_play_and_the_expert(tmp_path):
    benchmark = with_top(Dial(steps=1), expert="return 5")
    first, _ = play(tmp_path / "first", benchmark, 2)
    benchmark.seen.clear()
    second, _ = play(tmp_path / "second", benchmark, 2)
    assert second.reward == first.reward == 0.25
    assert (benchmark.seen.count(1), benchmark.seen.count(5)) == (1, 1)  # one Episode shows that they hold

    benchmark.tips = True
    _, changed = play(tmp_path / "changed", benchmark, 2)
    assert changed["assessment"]["random_score"] == changed["assessment"]["score"] - 1


def test_a_reference_that_breaks_the_simulator_leaves_its_figure_unknown(tmp_path):
    benchmark = with_top(Dial(), 9)
    benchmark.on_step = lambda episode: 1 / (benchmark.seen[-1] - 1)
    result, summary = play(tmp_path, benchmark, 2)
    assert (result.assessment.score, result.reward, summary["resumable"]) == (4, None, False)


@pytest.mark.parametrize(
    ("old", "new"), [('"reward":0.5', '"reward":0.9'), ('"target":14.0', '"target":8.0')]
)
def test_verify_covers_the_figures(tmp_path, old, new):
    play(tmp_path, benchmark := with_top(Dial(), 14), 2, 4)
    journal = tmp_path / "journal.jsonl"
    journal.write_text(journal.read_text().replace(old, new))
    assert old.split('"')[1] in verify(tmp_path, benchmark).difference


def test_a_blind_agent_learns_nothing(tmp_path):
    agent = Script("""
        say(submit(31337, "0:2"))
        say([request(*words)["error"]["code"] for words in [["try"]]] + [submit(1)["error"]["code"]])
        say([request("status"), shell("find feedback -type f")[1]])
        finish(FIRST)
    """)
    result = small_run(tmp_path, agent, blind=True)
    submitted, codes, (status, files) = said(tmp_path)
    assert "62674" not in json.dumps([submitted, status]) and files == ""
    assert codes == ["invalid_request", "submission_limit"]
    assert "one Submission, and will see no Feedback" in agent.tasks[0]
    assert (result.final_submission_id, result.assessment.score) == (FIRST, 62674)
    assert SECOND not in json.dumps(status)

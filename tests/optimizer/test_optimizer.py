"""The optimizer as the Agent of real Runs."""

from dataclasses import dataclass, replace

import gymnasium
import numpy as np
import pytest
import toys
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from toys import Till, program

from evopolicygym import Program
from evopolicygym.agents.optimizer import Optimizer
from evopolicygym.gym import GymBenchmark
from evopolicygym.run import Record, resume, run, simple_config
from evopolicygym.starter import starter_program


def optimize(record, benchmark, budget, start=None, observer=None, assessment=1, validation=0, **settings):
    config = simple_config(budget, validation, assessment, seed=1, workers=1, **settings)
    start = start or starter_program(benchmark.spec)
    return run(start, benchmark, agent=Optimizer(), record_to=record, config=config, observer=observer)


@dataclass
class Dial(Till):
    """Pays twice the Action, a float from 1 to 5. It has no traces and no readable observation."""

    @property
    def spec(self):
        return replace(super().spec, action_space={"type": "box", "shape": [], "low": 1, "high": 5})


class Everything(gymnasium.Env):
    action_space = spaces.Dict(
        {
            "choice": spaces.Discrete(4, start=-2),
            "many": spaces.Discrete(1000),
            "floats": spaces.Box(np.float32([0.1, -np.inf, 0.7]), np.float32([0.7, -3, 0.7])),
            "canvas": spaces.Box(0, 255, (20, 20, 3), np.uint8),
            "pair": spaces.Tuple([spaces.MultiBinary(2), spaces.MultiDiscrete([[2, 5]], start=[[1, -9]])]),
            "it's {odd}": spaces.Text(5, min_length=2, charset="a\"'\\"),
            "number": spaces.Box(-np.inf, np.inf, ()),
        }
    )
    observation_space = spaces.Dict(
        {
            "image": spaces.Box(0, 255, (40, 30, 3), np.uint8),
            "words": spaces.Text(4),
            "pair": spaces.Tuple([spaces.Discrete(3, start=1), spaces.Box(-1, 1, ())]),
            "flags": spaces.MultiBinary(3),
        }
    )

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(0)
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), float(action["floats"][0]), False, False, {}


def test_it_solves_cartpole_with_a_short_policy_that_needs_no_numpy(tmp_path):
    result = optimize(tmp_path, GymBenchmark("CartPole-v1"), 128, validation=16, assessment=32)
    assert result.terminal_reason == "finished"
    assert result.assessment.score >= 475
    source = result.final_program.read_bytes("policy.py").decode()
    assert "numpy" not in source and len(source.splitlines()) < 60


def test_every_kind_of_space_is_read_and_gives_legal_actions(tmp_path):
    benchmark = GymBenchmark(EnvSpec("Everything-v0", Everything, max_episode_steps=4))
    result = optimize(tmp_path, benchmark, 12)
    submissions = Record(tmp_path).state.submissions.values()
    assert [submission.evaluation.policy_failures for submission in submissions] == [0] * 12
    # The features that a Policy computes are those that the optimizer read from the trace.
    exec(result.final_program.read_bytes("policy.py"), policy := {})
    features = policy["features"](benchmark.observations.to_policy(Everything().reset()[0]))
    with np.load(tmp_path / "workspace/analysis/submission-000001.npz") as kept:
        assert len(features) > 100 and features == pytest.approx(kept["arr_0"][0].tolist())


def test_it_minimises_without_traces_and_spends_the_budget_within_the_limits(tmp_path):
    limits = {"max_submissions": 12, "max_episodes_per_submission": 3, "episode_pool_size": 4}
    benchmark = Dial(direction="minimize")
    result = optimize(tmp_path, benchmark, 29, finish_budget_policy="require_budget_exhaustion", **limits)
    assert result.terminal_reason == "finished"
    assert sum(submission.episodes_used for submission in result.submissions) == 29
    assert result.assessment.score < 2.5


@pytest.mark.parametrize("start", [None, Program({"policy.py": b"def broken("})], ids=["random", "broken"])
def test_one_episode_is_enough_to_finish(tmp_path, start):
    result = optimize(tmp_path, Dial(), 1, start)
    assert (result.terminal_reason, result.assessment.policy_failures) == ("finished", 0)


def test_a_start_that_it_cannot_beat_is_kept(tmp_path):
    start = program("return 9")
    assert optimize(tmp_path, Dial(), 32, start).final_program.digest == start.digest


def test_it_finishes_before_its_time_runs_out(tmp_path):
    result = optimize(tmp_path, Dial(), 100_000, agent_timeout_seconds=4, max_episodes_per_submission=1)
    assert result.terminal_reason == "finished"
    assert 0 < len(result.submissions) < 100_000


def test_it_says_when_it_cannot_read_the_action_space(tmp_path):
    result = optimize(tmp_path, Till(), 8, program())
    assert not result.submissions
    assert "cannot read the Action space 'out'" in result.cause


def test_a_resumed_run_has_the_same_submissions_though_the_traces_are_gone(tmp_path):
    class Interrupter:
        left = 7

        def on_event(self, event):
            self.left -= event.name == "submission_published"
            if not self.left:
                self.left = 3
                raise KeyboardInterrupt

    benchmark, record, interrupter = GymBenchmark("CartPole-v1"), tmp_path / "run", Interrupter()
    calm = optimize(tmp_path / "calm", benchmark, 12)
    with pytest.raises(KeyboardInterrupt):
        optimize(record, benchmark, 12, observer=interrupter, bulk_feedback_retention_bytes=1)
    (record / "workspace/program/policy.py").write_text("half a fi")
    with pytest.raises(KeyboardInterrupt):
        resume(record, benchmark, agent=Optimizer(), observer=interrupter)
    resumed = resume(record, benchmark, agent=Optimizer())

    def story(result):
        return [(s.program.digest, s.episode_indices, s.feedback.score) for s in result.submissions]

    assert story(resumed) == story(calm)
    assert resumed.assessment.score == calm.assessment.score


def test_a_host_that_goes_away_does_not_cost_the_starting_program(tmp_path):
    script = """
        from evopolicygym.optimizer.trials import Stopped, Trials
        trials = Trials()
        os.environ["EVOPOLICYGYM_SESSION"] += "-gone"
        try:
            trials.play_start("substitute")
        except Stopped:
            say(Path("program/policy.py").read_text())
    """
    toys.small_run(tmp_path, script, GymBenchmark("CartPole-v1"))
    assert toys.said(tmp_path) == [toys.policy_source("return 1")]

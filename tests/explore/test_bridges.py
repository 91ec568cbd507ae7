from pathlib import Path

import pytest
from explore.games import Economy, Safe

from evopolicygym import EvaluationConfig, Program, evaluate
from evopolicygym.agents import Optimizer
from evopolicygym.authoring import BenchmarkFixture, EpisodeSpec, check_benchmark
from evopolicygym.errors import EvaluationError
from evopolicygym.explore import ExploreBenchmark, ExploreConfig, explore, load_environment, replay
from evopolicygym.run import run, simple_config
from evopolicygym.starter import starter_program

EXAMPLES = Path(__file__).parents[2] / "examples" / "explore"


class Vault(Safe):
    """Opening it is a success, worth 1."""

    broken = False
    outcome = property(lambda self: "success" if self.right == len(self.code) else "running")

    def __init__(self):
        super().__init__(5)

    def move(self, action):
        super().move(action)
        return self.outcome == "success"


def always(action):
    source = (
        f"class P:\n    def act(self, observation): return {action}\ndef make_policy(context): return P()"
    )
    return Program({"policy.py": source.encode()})


def test_a_learned_network_is_a_program_that_wins():
    program = explore(Vault(), ExploreConfig(action_count=4, max_steps=1000)).policy.to_program()
    result = evaluate(program, ExploreBenchmark(Vault, id="Vault"), config=EvaluationConfig(episodes=4))
    assert (result.feedback.score, result.feedback.content["success_rate"]) == (1, 1)


def test_the_benchmark_conforms_and_ends_at_the_horizon():
    benchmark = ExploreBenchmark(Economy, id="Economy", horizon=3)
    check_benchmark(benchmark, fixtures=[BenchmarkFixture(EpisodeSpec(1), (0, 1, 0))]).raise_for_errors()
    (episode,) = evaluate(always("observation['legal_actions'][-1]"), benchmark).episodes
    assert (episode.status, episode.steps) == ("completed", 3)


def test_the_starter_plays_only_legal_actions():
    benchmark = ExploreBenchmark(Economy, id="Economy")
    result = evaluate(starter_program(benchmark.spec), benchmark, config=EvaluationConfig(episodes=4))
    assert [episode.failure for episode in result.episodes] == [None] * 4


def test_the_optimizer_plays_only_legal_actions(tmp_path):
    benchmark = ExploreBenchmark(Economy, id="Economy")
    start, config = starter_program(benchmark.spec), simple_config(12, 2, 2)
    result = run(start, benchmark, agent=Optimizer(), record_to=tmp_path, config=config)
    assert result.terminal_reason == "finished"
    assert {episode.failure for submission in result.submissions for episode in submission.episodes} == {None}


@pytest.mark.parametrize("action", ["4", "True", "[0]"])
def test_an_illegal_action_is_the_policys_failure(action):
    result = evaluate(always(action), ExploreBenchmark(Economy, id="Economy", failure_score=-1))
    assert (result.episodes[0].failure, result.feedback.score) == ("invalid_action", -1)
    assert "[0, 1, 5]" in result.episodes[0].detail


def test_an_adapters_error_is_a_host_fault():
    class Crashing(Economy):
        def move(self, action):
            raise KeyError("boom")

    with pytest.raises(EvaluationError) as caught:
        evaluate(always(0), ExploreBenchmark(Crashing, id="Crashing"))
    assert isinstance(caught.value.__cause__.__cause__, KeyError)


@pytest.mark.parametrize(("factory", "shortest"), [("crates.py:Crates", 7), ("checkout.py:Checkout", 15)])
def test_the_planted_bug_of_each_example_is_found(factory, shortest):
    game = load_environment(f"{EXAMPLES}/{factory}")
    (trace,) = explore(game, ExploreConfig(action_count=len(game.action_names), max_findings=1)).findings
    assert len(trace.actions) == shortest


def test_minigrid_is_solved_through_the_same_interface():
    pytest.importorskip("minigrid")
    maze = load_environment(f"{EXAMPLES}/minigrid_maze.py:Maze")
    report = explore(maze, ExploreConfig(action_count=6, horizon=100, max_steps=8000))
    assert not report.findings
    assert replay(report.best, maze).final.outcome == "success"

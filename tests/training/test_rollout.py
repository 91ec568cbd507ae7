"""`Rollout` as TRL uses it, without TRL. scripts/train_grpo.py runs the real trainer."""

import gc
import inspect
import json
from importlib.util import find_spec

import pyarrow
import pytest
from toys import policy_source

from evopolicygym.catalog import load_benchmark
from evopolicygym.errors import ConfigError, SessionError
from evopolicygym.run import Record, recorded_benchmark, simple_config, verify
from evopolicygym.training import Rollout, world_tasks

SMALL = simple_config(budget=2, validation=0, assessment=3)
CARTPOLE = {"prompt": [], "benchmark": "CartPole-v1", "seed": 5}
needs_worlds = pytest.mark.skipif(not find_spec("evopolicygym_benchmarks"), reason="needs benchmarks/")


def test_the_tools_are_the_public_methods_and_explain_each_argument():
    methods = dict(inspect.getmembers(Rollout, inspect.isfunction))
    tools = {name for name in methods if not name.startswith("_")} - {"reset", "get_reward"}
    assert tools == {"write", "read", "shell", "submit", "finish"}
    for tool in map(methods.get, tools):
        assert all(f"{name}: " in tool.__doc__ for name in list(inspect.signature(tool).parameters)[1:])


def test_better_programs_get_higher_rewards_from_one_instance():
    rollout, rewards = Rollout(config=SMALL), []
    for action in ("'nonsense'", "int(observation[3] > 0)", "int(observation[2] + observation[3] / 2 > 0)"):
        assert "make_policy" in rollout.reset(**CARTPOLE)
        rollout.write("program/policy.py", policy_source(f"return {action}"))
        rollout.submit("0")
        rewards.append(rollout.get_reward())
    assert 0 == rewards[0] < rewards[1] < rewards[2] == 1
    rollout.reset(**CARTPOLE)
    with pytest.raises(SessionError, match="submit first"):
        rollout.finish()
    assert rollout.get_reward() == 0


@needs_worlds
def test_a_group_meets_one_task_and_the_expert_gets_the_top(tmp_path):
    row = pyarrow.Table.from_pylist(world_tasks("train", 1, worlds="worlds/Plant-v1", level=1)).to_pylist()[0]
    group = [Rollout(config=SMALL, record_to=tmp_path) for _ in range(2)]
    (task,) = {rollout.reset(**row) for rollout in group}
    expert = load_benchmark(row["benchmark"], row["options"]).expert()
    for rollout in group:
        for path in expert.files:
            rollout.write(f"program/{path}", expert.read_bytes(path).decode())
    first, second = (json.loads(rollout.submit("0:2"))["scores"] for rollout in group)
    seen = task + group[0].shell("cat feedback/submissions/*/feedback.json; env")
    assert first == second and str(row["seed"]) not in seen and str(row["options"]["task"]) not in seen
    assert group[0].finish() == "The Run is over. Stop now."
    assert [rollout.get_reward() for rollout in group] == [1, 1]
    record, _ = tmp_path.iterdir()
    assert verify(record, recorded_benchmark(Record(record))).passed


def test_a_run_goes_with_the_next_reset_or_with_its_instance():
    rollout, workspaces = Rollout(config=SMALL), []
    for _ in range(2):
        rollout.reset(**CARTPOLE)
        workspaces.append(rollout.session.workspace)
    assert [path.exists() for path in workspaces] == [False, True]
    assert rollout.shell("echo no; exit 3") == "no\n\n[exit status 3]"
    rollout.write("analysis/long", "x" * 10**6)
    assert len(rollout.read("analysis/long")) < 33_000
    del rollout
    gc.collect()
    assert not workspaces[1].exists()


@needs_worlds
def test_training_and_test_tasks_never_meet():
    def numbers(split):
        return {row["options"]["task"] for seed in range(3) for row in world_tasks(split, 200, seed=seed)}

    assert len(numbers("train")) == len(numbers("test")) == 600
    assert {task % 2 for task in numbers("train")}.isdisjoint(task % 2 for task in numbers("test"))
    assert world_tasks("test", 20)[:9] == world_tasks("test", 9)


@pytest.mark.parametrize(
    ("words", "mistake"),
    [
        ("train or test", lambda: world_tasks("validation", 1)),
        ("takes some of|no Worlds", lambda: world_tasks("train", 1, worlds=["CartPole-v1"])),
        ("needs an Assessment", lambda: Rollout(config=simple_config(assessment=0))),
        ("a seed", lambda: Rollout().reset(benchmark="CartPole-v1")),
        ("no reward", lambda: Rollout().reset(benchmark="toys:Till", seed=1)),
        ("call reset", lambda: Rollout().submit("0")),
    ],
)
def test_mistakes_are_named(words, mistake):
    with pytest.raises(ConfigError, match=words):
        mistake()

"""An Experiment's file is checked whole, before anything is spent or written."""

from pathlib import Path

import pytest

from evopolicygym.errors import EvoPolicyGymError
from evopolicygym.execution import SandboxExecution
from evopolicygym.experiment import AgentEntry, Experiment, plan_experiment, run_experiment
from evopolicygym.run import simple_config

FILE = """\
benchmarks = ["games.py:guess"]
repeats = 2

[run]
budget = 8

[agents.one]
agent = "optimizer"
"""


@pytest.fixture
def file(tmp_path, furnish):
    return furnish(tmp_path) / "e.toml"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("repeats", "repeat", "no key 'repeat'. Did you mean 'repeats'?"),
        ("repeats = 2", "repeats = 0", "repeats is 0"),
        ("repeats = 2", 'repeats = "two"', "repeats is 'two'"),
        ("repeats = 2", "repeats =\xa02", r"(at line 2, column 10): 'repeats =\xa02'"),
        ("budget", "budgt", "[run]: there is no key 'budgt'. Did you mean 'budget'?"),
        ("budget = 8", "budget = -1", "[run]: budget is -1"),
        ("budget = 8", "assessment = 0", "[run]: assessment is 0"),
        ("budget = 8", "seed = 1", "belongs at the top"),
        ("budget = 8", 'split = "trian"', "Did you mean 'train'?"),
        ("[run]", '[sandbox]\nhost = ["a.example"]\n[run]', "Did you mean 'hosts'?"),
        ("[run]", "[sandbox]\npaths = 1\n[run]", "[sandbox]: "),
        ("[run]", '[sandbox]\npaths = ["."]\n[run]', "holds the secret seed"),
        ('["games.py:guess"]', '"games.py:guess"', "benchmarks takes a list"),
        ('benchmarks = ["games.py:guess"]', "", "benchmarks takes a list"),
        ("py:guess", "py:gues", "Did you mean 'guess'?"),
        ('"games.py:guess"', '{ name = "games.py:guess", option = {} }', "Did you mean 'options'?"),
        ('"games.py:guess"', '{ label = "x" }', "'name'"),
        ('"games.py:guess"', '{ name = "games.py:guess", options = { prise = 1 } }', "prise"),
        ('guess"]', 'guess", { name = "games.py:guess", target = 1 }]', "give each a label"),
        ('"games.py:guess"', '{ name = "games.py:guess", program = "tips" }', "needs a policy.py"),
        ('[agents.one]\nagent = "optimizer"', "", "agents takes at least one"),
        ("[agents.one]", "[agents]", "must be a table"),
        ("agents.one", 'agents."random play"', "cannot be called"),
        ("agent =", "agnet =", "[agents.one]: there is no key 'agnet'. Did you mean 'agent'?"),
        ("agent =", "model =", "give either an adapter"),
        ("optimizer", "optimiser", "Did you mean 'optimizer'?"),
        ('"optimizer"', '"optimizer"\nskils = []', "Did you mean 'skills'?"),
        ('"optimizer"', '"optimizer"\nrepeats = 3', "belongs at the top"),
        ('"optimizer"', '"optimizer"\ncommand = "true"', "give either"),
        ('"optimizer"', '"optimizer"\nskills = ["gate"]', "SKILL.md"),
        ('"optimizer"', '"optimizer"\nskills = ["."]', "holds the secret seed"),
        ('"optimizer"', '"optimizer"\nsandbox.writable_paths = [".."]', "holds the secret seed"),
        ('"optimizer"', '"optimizer"\nsandbox.packages = ["click"]', "no key 'packages'"),
        ('agent = "optimizer"', 'command = "true"\nenv = ["KEY=x"]', "only names"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(file, old, new, message):
    assert old in FILE
    file.write_text(FILE.replace(old, new))
    with pytest.raises(EvoPolicyGymError) as raised:
        run_experiment(file, file.with_name("out"))
    assert message in str(raised.value)
    assert not file.with_name("out").exists()


def test_a_file_with_a_seed_cannot_be_granted(file, tmp_path_factory):
    file.write_text(f'seed = 5\nsandbox.paths = ["."]\n{FILE}')
    with pytest.raises(EvoPolicyGymError, match=r"e\.toml, which holds the secret seed"):
        plan_experiment(file, tmp_path_factory.mktemp("elsewhere"))


def test_a_folder_with_other_things_is_left_alone(file):
    file.write_text(FILE)
    with pytest.raises(EvoPolicyGymError, match="not empty"):
        run_experiment(file, file.with_name("tips"))


def test_a_file_saved_on_windows_equals_the_same_in_python(file):
    file.write_bytes(FILE.replace("\n", "\r\n").encode("utf-8-sig"))
    assert Experiment.from_file(file) == Experiment(
        benchmarks=["games.py:guess"],
        agents={"one": AgentEntry(agent="optimizer")},
        repeats=2,
        run=simple_config(8),
        file=file,
    )
    file.write_bytes(FILE.encode("utf-16"))
    with pytest.raises(EvoPolicyGymError, match="not UTF-8"):
        Experiment.from_file(file)


def test_grants_add_up_and_an_agent_s_own_reach_no_other(file):
    own = '[agents.two]\ncommand = "true"\nsandbox.hosts = ["b.example"]'
    file.write_text(f'sandbox.hosts = ["a.example"]\n{FILE}{own}')
    plan = plan_experiment(file, file.with_name("out"), execution=SandboxExecution(hosts=["c.example"]))
    assert {job.slot.agent: job.execution.hosts for job in plan.runs} == {
        "one": ("a.example", "c.example"),
        "two": ("a.example", "c.example", "b.example"),
    }


def test_the_example_makes_a_plan(tmp_path):
    plan = plan_experiment(Path(__file__).parents[2] / "examples/experiment.toml", tmp_path)
    assert "baseline: 6 to start, 0 to resume, 0 done" in str(plan)


def test_numbers_in_quotes_are_taken(file):
    file.write_text(
        'benchmarks = ["cartpole-v1"]\nrepeats = "2"\n[run]\nbudget = "12"\nagent_timeout_seconds = " 1.5"\n'
        '[agents.a]\nagent = "OPTIMIZER"\nmax_concurrent = "1"\n'
    )
    plan = plan_experiment(file, file.with_name("out"))
    config = plan.experiment.run
    assert (len(plan.runs), config.episode_budget, config.agent_timeout_seconds) == (2, 12, 1.5)

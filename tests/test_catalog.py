"""Benchmarks by name, and the commands `list`, `init` and `describe`."""

import json
import subprocess
import sys
import tomllib
from importlib.metadata import EntryPoints
from pathlib import Path

import pytest

from evopolicygym import Program, evaluate
from evopolicygym.catalog import expand_suites, load_benchmark
from evopolicygym.errors import BenchmarkError

EXAMPLE = Path(__file__).parents[1] / "examples" / "third_party_benchmark"
OWN = """
import gymnasium
from evopolicygym.gym import GymBenchmark

class Env(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)

gymnasium.register("Catalogued-v0", Env)
instance, number = GymBenchmark("Acrobot-v1"), 3

def factory(id="Pendulum-v1"):
    return GymBenchmark(id)

def wrapped(steps=3):
    return gymnasium.wrappers.TimeLimit(Env(), steps)

def echo(**options):
    benchmark = GymBenchmark("CartPole-v1")
    print(options)
    return benchmark

class Subclass(GymBenchmark):
    def __init__(self):
        super().__init__("MountainCar-v0")
"""


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    path = tmp_path_factory.mktemp("own") / "catalogued.py"
    path.write_text(OWN)
    return path


def cli(*arguments, before=""):
    code = f"{before}\nfrom evopolicygym.cli.main import main; main()"
    return subprocess.run([sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("name", "options", "id"),
    [
        ("instance", None, "Acrobot-v1"),
        ("factory", {"id": "CartPole-v1"}, "CartPole-v1"),
        ("Subclass", None, "MountainCar-v0"),
        ("Env", {"max_episode_steps": 5}, "Env"),
        ("wrapped", {"steps": 5, "failure_score": -1}, "wrapped"),
        ("Catalogued-v0", None, "Catalogued-v0"),
    ],
)
def test_the_users_own_code_is_found(own, name, options, id):
    assert load_benchmark(f"{own}:{name}", options).spec.id == id


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("instance", {"g": 1}, "takes no options"),
        ("number", None, "not a Benchmark"),
        ("factory", {"g": 1}, "'g'"),
    ],
)
def test_what_is_no_benchmark_is_refused(own, name, options, message):
    with pytest.raises(BenchmarkError, match=message):
        load_benchmark(f"{own}:{name}", options)


def test_entry_points_offer_benchmarks_and_suites(tmp_path, monkeypatch):
    declared = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]["entry-points"]
    declared["evopolicygym.suites"] = {"pair": "some_suite:PAIR"}
    lines = [f"[{group}]\n{name} = {to}\n" for group, names in declared.items() for name, to in names.items()]
    (info := tmp_path / "thermostat-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: thermostat\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("".join(lines))
    (tmp_path / "some_suite.py").write_text("PAIR = ['Thermostat-v1', 'CartPole-v1']")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.syspath_prepend(EXAMPLE)
    assert load_benchmark("Thermostat-v1").spec.max_episode_steps == 50
    assert expand_suites(["CartPole-v1", "pair"]) == ["CartPole-v1", "Thermostat-v1"]
    with pytest.raises(BenchmarkError, match="is a suite; name one of: Thermostat-v1"):
        load_benchmark("pair")


def test_finding_one_simulator_imports_no_other():
    code = "import sys, evopolicygym.catalog as c; c.load_benchmark('CartPole-v1'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"mujoco", "minigrid", "highway_env", "Box2D", "pygame"}.intersection(modules)


@pytest.mark.parametrize(
    ("name", "id"), [("cartpole-v1", "CartPole-v1"), ("mountain_car", "MountainCar-v0"), ("TAXI", "Taxi-v4")]
)
def test_a_name_that_can_mean_only_one_thing_is_taken(name, id):
    assert load_benchmark(name).spec == load_benchmark(id).spec


def test_a_name_that_can_mean_two_things_is_refused():
    with pytest.raises(BenchmarkError, match="Did you mean"):
        load_benchmark("cartpole")


def test_options_may_hold_infinity_and_be_written_as_in_python(own):
    given = ["a=(0.6, inf)", "b=[-Infinity]", "c=inf", "d={'e': [float('inf'), None]}", "f=1,2", "g=(x)"]
    done = cli("describe", f"{own}:echo", *(f"--option={option}" for option in given))
    read = "{'a': [0.6, inf], 'b': [-inf], 'c': inf, 'd': {'e': [inf, None]}, 'f': '1,2', 'g': '(x)'}"
    assert read in done.stdout + done.stderr


def test_an_unknown_name_gets_one_line_with_a_suggestion():
    done = cli("describe", "cartpol-v1")
    assert done.returncode == 1
    assert done.stderr == "Error: there is no Benchmark 'cartpol-v1'. Did you mean 'CartPole-v1'?\n"


@pytest.mark.parametrize(("id", "module"), [("LunarLander-v3", "Box2D"), ("ALE/Pong-v5", "ale_py")])
def test_a_missing_simulator_gets_the_install_command(id, module, tmp_path):
    done = cli("init", id, tmp_path / "new", before=f"import sys; sys.modules[{module!r}] = None")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "pip install" in done.stderr
    assert not (tmp_path / "new").exists()


def test_init_writes_a_program_that_plays_and_never_replaces_one(tmp_path):
    assert cli("init", "Pendulum-v1", tmp_path).returncode == 0
    result = evaluate(Program.from_directory(tmp_path), load_benchmark("Pendulum-v1"))
    assert result.episodes[0].status == "completed"
    assert "exists already" in cli("init", "CartPole-v1", tmp_path).stderr
    assert "Action: a list of 1 float32, from -2 to 2." in (tmp_path / "policy.py").read_text()


def test_list_filters_by_a_word():
    listed = json.loads(cli("list", "mountaincar", "--json").stdout)
    assert [row["benchmark"] for row in listed] == ["MountainCar-v0", "MountainCarContinuous-v0"]


def test_describe_shows_the_task_and_the_spec():
    document = json.loads(cli("describe", "Pendulum-v1", "--option", "g=5", "--json").stdout)
    assert document["environment_parameters"] == {"g": 5}
    assert "evopolicygym-session" in document["task"]
    assert document["description"] in document["task"]


@pytest.mark.parametrize("end", ["", ":", ":Room"])
def test_a_file_without_the_right_name_lists_its_benchmarks(end):
    with pytest.raises(BenchmarkError, match=r"defines: [^,]*thermostat.py:benchmark$") as caught:
        load_benchmark(f"{EXAMPLE}/thermostat.py{end}")
    assert ("is an Environment" in str(caught.value)) == (end == ":Room")


def test_classes_are_listed_too(own):
    with pytest.raises(BenchmarkError, match=f"defines: {own}:Env, {own}:instance, {own}:Subclass$"):
        load_benchmark(str(own))


@pytest.mark.parametrize("inside", ["", "policy.py"])
def test_a_program_in_place_of_the_benchmark_is_recognised_and_not_run(inside, tmp_path):
    (tmp_path / "policy.py").write_text("1 / 0")
    with pytest.raises(BenchmarkError, match="wrong order"):
        load_benchmark(str(tmp_path / inside))


@pytest.mark.parametrize("command", ["check", "list"])
def test_core16_without_its_package_gets_the_install_command(command):
    bare = "import evopolicygym.catalog as c; real = c.entry_points; "
    bare += "c.entry_points = lambda **_: real(group='none')"
    hint = 'In a clone of evopolicygym, run: pip install "./benchmarks[core16]"'
    assert hint in cli(command, "core16", before=bare).stderr


@pytest.mark.parametrize("name", ["BipedalWalk", "BipedalWalker-v2"])
def test_a_name_is_suggested_though_its_simulator_is_missing(name, monkeypatch):
    monkeypatch.setitem(sys.modules, "Box2D", None)
    monkeypatch.setattr("evopolicygym.catalog.entry_points", lambda **_: EntryPoints())
    with pytest.raises(BenchmarkError, match="Did you mean 'BipedalWalker-v3'"):
        load_benchmark(name)

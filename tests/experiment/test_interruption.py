"""One 2 x 3 x 3 Experiment: left alone, killed, and on Dask with a worker killed."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager

import psutil
import pytest

from evopolicygym.experiment import RANDOM, leaderboard, load_runs
from evopolicygym.run import Record

SEED = 8163264128256512101
FILE = f"""
benchmarks = [
    "games.py:guess",
    "games.py:worst_loss",
    {{ name = "games.py:guess", label = "Rich", options = {{ prize = 5 }} }},
]
repeats = 3
seed = {SEED}

[run]
budget = 8
validation = 0
assessment = 4

[agents.sharp]
command = "sh agent.sh digit"

[agents.blunt]
command = "sh agent.sh 'min(digit, 1)' GATE"
sandbox.writable_paths = ["gate"]
max_concurrent = 1
"""
TABLES = ["leaderboard.csv", "leaderboard.md", "leaderboard.tex"]


@contextmanager
def started(*arguments, **options):
    with subprocess.Popen([sys.executable, "-m", *map(str, arguments)], **options) as process:
        try:
            yield process
        finally:
            process.kill()


def experiment(folder, *options):
    (folder / "e.toml").write_text(FILE.replace("GATE", str(folder / "gate")))
    command = ["evopolicygym", "experiment", folder / "e.toml", "--out", folder / "out", *options]
    return started(*command, stdout=subprocess.PIPE, text=True)


def until(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def at_the_gate(folder):
    """The Agents that have submitted and wait to finish."""
    return [int(path.name.removeprefix("waiting-")) for path in (folder / "gate").glob("waiting-*")]


def gone(processes):
    def alive(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return until(lambda: not any(map(alive, processes)))


def tables(folder):
    return [(folder / "out" / name).read_text() for name in TABLES]


def starts(folder):
    return {
        (r.agent, r.benchmark, r.repeat): len(Record(r.path).state.attempts)
        for r in load_runs(folder / "out")
    }


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory, furnish):
    folder = furnish(tmp_path_factory.mktemp("undisturbed"))
    with experiment(folder, "--json") as process:
        document = json.loads(process.communicate()[0])
    assert process.returncode == 0
    return folder, document


def test_the_leaderboard_is_complete_and_holds_no_secret(undisturbed):
    folder, document = undisturbed
    rows = load_runs(folder / "out")
    board = leaderboard(rows)
    assert [row.status for row in rows] == ["finished"] * 18
    assert board.agents == ["sharp", "blunt", RANDOM]
    assert board.standings[0].rank_score == 1
    assert board.benchmarks["games.py:worst_loss"] == "minimize"
    assert [bool(row.episode_scores) for row in rows] == [row.direction == "maximize" for row in rows]
    assert len(document["cells"]) == 9 and len(document["beats"]) == 6

    seeds = {}
    for row in rows:
        seeds.setdefault((row.benchmark, row.repeat), set()).add(Record(row.path).state.seed)
    assert all(len(shared) == 1 for shared in seeds.values())
    assert len(every := set.union(*seeds.values())) == 9
    published = [*tables(folder), json.dumps(document), repr(board), (folder / "out/report.html").read_text()]
    assert not [seed for seed in (SEED, *every) for text in published if str(seed) in text]
    assert not [text for text in tables(folder) if str(folder) in text]
    assert (folder / "out/seed").stat().st_mode & 0o077 == 0


def test_an_agent_keeps_to_its_limit(undisturbed):
    spans = []
    for row in load_runs(undisturbed[0] / "out"):
        state = Record(row.path).state
        spans += [(state.started.time_unix_ns, state.ended.time_unix_ns)] * (row.agent == "blunt")
    assert [time for span in sorted(spans) for time in span] == sorted(
        time for span in spans for time in span
    )


def test_a_killed_experiment_leaves_no_process_and_resumes_to_the_same_leaderboard(
    undisturbed, tmp_path, furnish
):
    (furnish(tmp_path) / "gate/shut").touch()
    with experiment(tmp_path, "--jobs", "2") as process:
        until(lambda: at_the_gate(tmp_path))
        family = psutil.Process(process.pid).children(recursive=True)
        with experiment(tmp_path) as second:
            assert second.wait() == 1
        [agent] = [member for member in family if member.pid in at_the_gate(tmp_path)]
        seed = Record(agent.cwd().removesuffix("workspace")).state.seed
        for member in (agent, *agent.parents()[:2]):
            shown = repr([member.cmdline(), member.environ()])
            assert str(SEED) not in shown and str(seed) not in shown
    gone(family)
    assert {"unfinished"} <= {row.status for row in load_runs(tmp_path / "out")}

    (tmp_path / "gate/shut").unlink()
    with experiment(tmp_path) as process:
        assert process.wait() == 0
    assert tables(tmp_path) == tables(undisturbed[0])
    assert starts(tmp_path)["blunt", "Rich", 1] == 2


def test_dask_survives_a_killed_worker_and_stops_runs_that_nobody_waits_for(undisturbed, tmp_path, furnish):
    pytest.importorskip("distributed")
    (furnish(tmp_path) / "gate/shut").touch()
    file = tmp_path / "scheduler.json"
    local = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        file,
    ]
    worker = [
        "distributed.cli.dask_worker",
        *local,
        "--no-nanny",
        "--nthreads",
        2,
        "--local-directory",
        tmp_path,
    ]
    with (
        started("distributed.cli.dask_scheduler", *local, "--port", 0),
        started(*worker) as first,
        started(*worker) as second,
    ):
        address = json.loads(until(lambda: file.exists() and file.read_text()))["address"]
        with experiment(tmp_path, "--scheduler", address):
            [pid] = until(lambda: at_the_gate(tmp_path))
            agent = psutil.Process(pid)
            [host] = [w for w in (first, second) if w.pid in [parent.pid for parent in agent.parents()]]
            host.kill()
            gone([agent])
            [again] = until(lambda: [other for other in at_the_gate(tmp_path) if other != pid])
            agent = psutil.Process(again)
        gone([agent])

        (tmp_path / "gate/shut").unlink()
        with experiment(tmp_path, "--scheduler", address) as process:
            assert process.wait() == 0
    assert tables(tmp_path) == tables(undisturbed[0])
    assert starts(tmp_path)["blunt", "Rich", 1] == 3

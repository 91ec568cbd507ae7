import csv
import importlib.util
import json
import shutil
import statistics
import subprocess
import sys

import gymnasium
import minari
import numpy
import pyarrow.json
import pyarrow.parquet
import pytest
from report.runs import FORMULA, MARKUP, SEED, both, cartpole, command, copy_of, secrets, wanderer
from toys import FIRST, Script, Till, small_run

from evopolicygym import Program
from evopolicygym.errors import BenchmarkError, ConfigError, EvoPolicyGymError
from evopolicygym.export import export
from evopolicygym.gym import GymBenchmark

NO_H5PY = sys.version_info >= (3, 15) and not importlib.util.find_spec("h5py")
needs_h5py = pytest.mark.skipif(NO_H5PY, reason="h5py has no wheel for Python 3.15")


def table(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    out = tmp_path_factory.mktemp("export") / "data"
    written = json.loads(
        command(
            "export", both(), "--out", out, "--format=csv", "--format=parquet", "--format=jsonl", "--json"
        )
    )
    assert written[str(out / "runs.csv")] == written[str(out / "histories.jsonl")] == 2
    return out


def test_the_tables_give_the_recorded_scores(out):
    runs, submissions, episodes = (
        pyarrow.parquet.read_table(out / f"{name}.parquet").to_pylist()
        for name in ("runs", "submissions", "episodes")
    )
    assert [(r["agent"], r["status"], r["cost_usd"]) for r in runs] == [
        (f"{FORMULA}:{MARKUP}", "finished", 1.25),
        ("plain", "host_picked", None),
    ]
    for run in runs:
        held_out = [e["score"] for e in episodes if e["run"] == run["run"] and e["stage"] == "assessment"]
        assert statistics.fmean(held_out) == pytest.approx(run["score"])
    assert runs[0]["score"] == cartpole().state.assessment.score
    assert [s["edit"] for s in submissions[:4]] == [
        "numbers_only",
        "structural",
        "structural",
        "numbers_only",
    ]
    own = [e for e in episodes if e["run"] == 1]
    assert [e["episode"] for e in own if not e["held_out"]] == [0, 1, 2, 3, 5, 6, 7]
    assert sum(e["held_out"] for e in own) == 2 * 2 + 3
    assert (own[2]["failure"], own[2]["reward"], own[2]["score"]) == ("exception", None, 0)


def test_csv_holds_no_formula_and_no_zero_for_the_unknown(out):
    first, second = table(out / "runs.csv")
    assert first["agent"] == f"'{FORMULA}:{MARKUP}" and second["cost_usd"] == second["output_tokens"] == ""
    assert len(table(out / "episodes.csv")) == pyarrow.parquet.read_table(out / "episodes.parquet").num_rows


def test_a_history_rebuilds_every_program(out, tmp_path):
    assert pyarrow.json.read_json(out / "histories.jsonl").num_rows == 2
    history = json.loads((out / "histories.jsonl").read_text("utf-8").splitlines()[0])
    files = {file["path"]: file["content"].encode() for file in history["initial_program"]}
    Program(files).write_to(tmp_path / "program")
    for submission in history["submissions"]:
        files |= {file["path"]: file["content"].encode() for file in submission["files"]}
        assert Program(files).digest == submission["program_digest"]
        if shutil.which("git"):
            subprocess.run(
                ["git", "apply"], input=submission["diff"], text=True, cwd=tmp_path / "program", check=True
            )
            assert Program.from_directory(tmp_path / "program") == Program(files)
    assert "ValueError" in history["submissions"][1]["episodes"][0]["detail"]
    assert history["starts"][0]["transcript"][0] == {"kind": "message", "tool": "", "text": MARKUP}


def test_seeds_and_held_out_episodes_follow_the_options(out, tmp_path):
    text = "".join(path.read_text("utf-8") for path in out.iterdir() if path.suffix != ".parquet")
    assert [secret for secret in secrets() if secret in text] == []
    command("export", cartpole().path, "--out", tmp_path, "--with-seeds", "--training-only")
    episodes = table(tmp_path / "episodes.csv")
    assert table(tmp_path / "runs.csv")[0]["seed"] == str(SEED)
    assert {e["stage"] for e in episodes} == {"submission"}
    assert all(e["environment_seed"] in secrets() for e in episodes)


def test_agents_that_differ_only_in_a_folder_stay_apart(tmp_path):
    for user in ("ada", "bob"):
        journal = copy_of(cartpole(), tmp_path / "runs" / user) / "journal.jsonl"
        journal.write_text(
            journal.read_text().replace('"identity":{', f'"identity":{{"tool":"/home/{user}/x",')
        )
    export(tmp_path / "runs", tmp_path / "out", ["csv"])
    assert len({run["agent"] for run in table(tmp_path / "out/runs.csv")}) == 2
    assert "ada" not in (tmp_path / "out/runs.csv").read_text()


def test_nothing_is_overwritten_and_a_refusal_leaves_nothing(out, tmp_path):
    with pytest.raises(ConfigError, match="new or empty folder"):
        export(both(), out)
    with pytest.raises(ConfigError, match="Did you mean 'parquet'"):
        export(both(), tmp_path / "a", ["parqet"])
    assert not list(tmp_path.iterdir())


def test_a_refusal_of_minari_says_why_and_leaves_nothing(tmp_path):
    kind, why = (EvoPolicyGymError, "no wheel for") if NO_H5PY else (BenchmarkError, "nothing for Minari")
    with pytest.raises(kind, match=why):
        export(both() / "till", tmp_path / "a", ["csv", "minari"], benchmark_of=lambda _: Till(tips=True))
    assert not list(tmp_path.iterdir())


@needs_h5py
def test_minari_loads_what_gymnasium_would_play(tmp_path, monkeypatch):
    command("export", cartpole().path, "--out", tmp_path, "--format", "minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))
    sizes = {id: found["total_episodes"] for id, found in minari.list_local_datasets().items()}
    assert sizes == {
        f"evopolicygym/CartPole-v1/{s}-v0": n for s, n in (("train", 6), ("validation", 4), ("held-out", 3))
    }
    dataset = minari.load_dataset("evopolicygym/CartPole-v1/held-out-v0")
    assert all(m["held_out"] and "seed" not in m for m in dataset.storage.get_episode_metadata(range(3)))
    env = dataset.recover_environment()
    for episode, played in zip(dataset, cartpole().trajectories(cartpole().state.assessment), strict=True):
        first = env.reset(seed=played.episode.environment_seed)[0]
        observations, rewards, terminations, _, _ = zip(*map(env.step, episode.actions), strict=True)
        assert numpy.array_equal(episode.observations, [first, *observations])
        assert episode.observations.dtype == numpy.float32
        assert (tuple(episode.rewards), tuple(episode.terminations)) == (rewards, terminations)


class Mission(gymnasium.Space):
    def __init__(self):
        super().__init__(dtype=str)


class Gallery(gymnasium.Env):
    observation_space = gymnasium.spaces.Dict(
        picture=gymnasium.spaces.Box(0, 255, (32, 32, 3), numpy.uint8),
        pair=gymnasium.spaces.Tuple([gymnasium.spaces.Discrete(3), Mission()]),
    )
    action_space = gymnasium.spaces.Box(-1, 1, (2,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.step(None)[0], {}

    def step(self, action):
        picture = self.np_random.integers(0, 256, (32, 32, 3), numpy.uint8)
        return {"picture": picture, "pair": (2, "go left")}, 1.0, False, False, {}


@needs_h5py
def test_minari_keeps_pixels_text_and_an_episode_cut_short(tmp_path):
    benchmark = GymBenchmark(gymnasium.envs.registration.EnvSpec("Gallery-v0", Gallery), max_episode_steps=5)
    body = "self.n = getattr(self, 'n', 0) + 1; return [0.5, self.n // 2]"  # its fourth Action is invalid
    agent = Script(f"write({body!r}); request('submit', episodes='0')")
    small_run(tmp_path / "run", agent, benchmark, validation=0, assessment=0)
    export(tmp_path / "run", tmp_path / "out", ["minari"], with_seeds=True, benchmark_of=lambda _: benchmark)
    dataset = minari.MinariDataset(tmp_path / "out/minari/evopolicygym/Gallery-v0/train-v0/data")
    (facts,), episode = dataset.storage.get_episode_metadata([0]), dataset[0]
    assert facts["failure"] == "invalid_action" and list(episode.truncations) == [False, False, True]
    assert numpy.array_equal(
        episode.observations["picture"][0], Gallery().reset(seed=facts["seed"])[0]["picture"]
    )
    assert episode.observations["pair"][1] == ["go left"] * 4
    assert episode.actions.tolist() == [[0.5, 0], [0.5, 1], [0.5, 1]]


def test_exports_have_what_feedback_added_and_edits_as_they_were(tmp_path):
    export(wanderer().path, tmp_path)
    figures = wanderer().state.figures
    [run], submissions = table(tmp_path / "runs.csv"), table(tmp_path / "submissions.csv")
    assert (float(run["first_score"]), float(run["gain"]), run["blind"]) == (figures.first_score, 8, "False")
    assert json.loads(run["provenance"])["numpy"] == numpy.__version__
    assert [float(point["score"]) for point in table(tmp_path / "curves.csv")] == [
        p.score for p in figures.curve
    ]
    assert [submissions[3][name] for name in ("edit", "came_from", "change")] == [
        "numbers_only",
        FIRST,
        "4.0",
    ]
    history = json.loads((tmp_path / "histories.jsonl").read_text())
    assert history["gain"]["value"] == 8 and len(history["curve"]) == len(figures.curve)
    restored = history["submissions"][4]  # its files still lead on from the Submission before it
    assert (restored["edit"], restored["origin"]["edit"]) == ("structural", "unchanged") and restored["files"]

import re
import shutil
import subprocess
import sys
from importlib.util import find_spec

import msgspec
import pytest
from report.runs import (
    SEED,
    both,
    cartpole,
    command,
    copy_of,
    everything,
    rewritten,
    secrets,
    wanderer,
)
from toys import Till, small_run

from evopolicygym.errors import ConfigError, RecordError
from evopolicygym.export import export
from evopolicygym.gym import GymBenchmark
from evopolicygym.report import write_report
from evopolicygym.report.comparison import compare
from evopolicygym.run import Record


def report(folder, out, **options):
    write_report(folder, out, **options)
    return everything(out)


@pytest.mark.parametrize("folder", [lambda: cartpole().path, both], ids=["Run", "folder"])
def test_no_seed_and_no_folder_is_published_unless_asked(folder, tmp_path):
    text = report(folder(), tmp_path / "a.html")
    assert "workspace/program/policy.py" in text and "home is .../home" in text
    assert [secret for secret in secrets() if secret in text] == []
    assert str(SEED) in report(folder(), tmp_path / "b.html", with_seeds=True)


def test_a_fault_of_the_environment_is_not_quoted(tmp_path):
    def fail(episode):
        raise RuntimeError(f"lost at seed {episode.environment_seed}")

    small_run(tmp_path / "run", "submit(1)", Till(on_step=fail))
    assert "lost at seed" in Record(tmp_path / "run").state.ended.cause
    text = report(tmp_path / "run", tmp_path / "a.html")
    assert "evaluation failed" in text and "lost at seed" not in text


@pytest.mark.parametrize(
    "event", ["agent_started", "submission_published", "candidates_named", "program_assessed"]
)
def test_an_unfinished_run_has_a_page(event, tmp_path):
    text = report(copy_of(cartpole(), tmp_path / "run", until=event), tmp_path / "a.html")
    assert "under way, or was interrupted" in text
    assert ("Score against budget" in text) == (event in ("candidates_named", "program_assessed"))


def test_only_an_earlier_report_in_the_folder_is_replaced(tmp_path):
    record = copy_of(cartpole(), tmp_path / "run")
    for _ in range(2):
        assert command("report", record, "--no-replays").strip() == str(record / "report.html")
    elsewhere = shutil.copy(record / "report.html", tmp_path)
    for out in (elsewhere, record / "run.json"):
        with pytest.raises(ConfigError, match="--force"):
            command("report", record, "--out", out)
    command("report", record, "--out", elsewhere, "--force", "--no-replays")
    with pytest.raises(RecordError, match="holds no Run"):
        command("report", record / "objects")


def test_a_flood_of_text_gives_a_page_of_bounded_size(tmp_path):
    log = copy_of(cartpole(), tmp_path / "run") / "agent/1/stdout.log"
    line = '{"role": "assistant", "content": "%s"}\n'
    log.write_text(line % "first words" + line % ("more " * 200) * 25_000 + line % "last words")
    text = report(tmp_path / "run", tmp_path / "a.html")
    assert len(text) < 3e6 and all(part in text for part in ("first words", "left out", "last words"))


def test_the_film_is_of_the_held_out_episode_that_changed_most():
    state = cartpole().state
    first, final = (side.episode for side in compare(cartpole(), GymBenchmark("CartPole-v1")).sides)
    pairs = zip(state.references["submission-000001"].episodes, state.assessment.episodes, strict=True)
    assert final.summary.reward - first.summary.reward == max(new.reward - old.reward for old, new in pairs)
    assert first.stage == "assessment" and first.trajectory.episode == final.trajectory.episode
    assert set(first.trajectory.actions) == {0}


@pytest.mark.parametrize(("episodes", "filmed"), [("1:3", [(1, 0), (1, 1)]), ("2", [(2, 1)])])
def test_without_an_assessment_the_film_is_of_training(episodes, filmed, tmp_path):
    agent, benchmark = (
        f"submit(0, '0:2'); submit(1, {episodes!r}); finish(SECOND)",
        GymBenchmark("CartPole-v1"),
    )
    small_run(tmp_path / "run", agent, benchmark, validation=0, assessment=0)
    found = compare(Record(tmp_path / "run"), benchmark)
    assert [(s.episode.number, s.episode.trajectory.actions[0]) for s in found.sides] == filmed


def test_a_benchmark_without_pictures_costs_only_the_replays(tmp_path, caplog):
    text = report(both() / "till", tmp_path / "a.html", replays=True, benchmark_of=lambda _: Till(tips=True))
    assert "replays could not be made" in text and "has no pictures" in caplog.text


@pytest.mark.parametrize(
    "origin",
    [
        {"benchmark": "own.py:x"},
        {"benchmark": "own.py"},
        {"benchmark": " own.py: "},
        {"benchmark": "own:Own-v0"},
        {"benchmark": "CartPole-v1", "options": {"config": {"kinds": ["own.Kind"]}}},
        {},  # a script's Run, whose spec's id is taken for a name
    ],
    ids=str,
)
def test_no_code_of_a_record_runs_unasked(origin, tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    spec = msgspec.to_builtins(cartpole().state.started.benchmark) | {"id": "own.py"}
    record = rewritten(copy_of(cartpole(), tmp_path / "run"), "run_started", origin=origin, benchmark=spec)
    command("report", record, "--replays")
    write_report(record, "a.html", replays=True)
    assert caplog.text.count("add --trust") == 2
    attempts = [lambda: command("replay", record)]
    if find_spec("h5py"):  # it has no wheel for Python 3.15
        attempts.append(lambda: command("export", record, "--out", "data", "--format", "minari"))
        attempts.append(lambda: export(record, "data", ["minari"]))
    for attempt in attempts:
        with pytest.raises(ConfigError, match="add --trust"):
            attempt()
    assert not (tmp_path / "ran").exists()


def test_a_trusted_record_is_filmed_on_the_code_that_it_names(tmp_path):
    (own := tmp_path / "pole.py").write_text(
        "from evopolicygym.gym import GymBenchmark\nbenchmark = GymBenchmark('CartPole-v1')"
    )
    record = rewritten(
        copy_of(cartpole(), tmp_path / "run"), "run_started", origin={"benchmark": f"{own}:benchmark"}
    )
    command("report", record, "--trust")
    assert "<video" in (record / "report.html").read_text()


def test_a_run_opens_with_what_feedback_added(tmp_path):
    figures, text = wanderer().state.figures, report(wanderer().path, tmp_path / "a.html")
    assert figures.gain.value == 8 and "(lower is better). Feedback improved it by 8 over the first" in text
    assert "pick so far, held out" in text and "pick so far, in training" not in text
    assert "same as Submission 1<" in text and "same as Submission 3<" in text


def test_a_missing_extra_is_named(tmp_path):
    code = (
        "import sys\n"
        "sys.modules.update(dict.fromkeys(['jinja2', 'PIL', 'imageio_ffmpeg', 'minari', 'pyarrow']))\n"
        "import evopolicygym.export, evopolicygym.report; evopolicygym.report.write_report('.', 'a.html')"
    )
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert re.search(r'EvoPolicyGymError: .*jinja2.*pip install "\.\[report\]"', done.stderr)


def test_an_unknown_cost_is_not_zero(tmp_path):
    text = report(both(), tmp_path / "a.html")
    assert "$1.25" in text and "<dt>Cost</dt><dd>unknown</dd>" in text and "$0" not in text
    assert text.count("held-out score against cost of a Run") == 1


def test_figures_that_a_record_lacks_are_unknown(tmp_path):
    journal = (
        rewritten(copy_of(cartpole(), tmp_path / "run"), "run_started", provenance=None) / "journal.jsonl"
    )
    lines = journal.read_text().splitlines(True)
    journal.write_text("".join(x for x in lines if not re.search("run_measured|reference_assessed", x)))
    text = report(tmp_path / "run", tmp_path / "a.html", replays=True)
    assert "How much came from Feedback is unknown" in text and text.count("<video") == 1
    assert "<dt>Gain</dt><dd>unknown</dd>" in text and "<dt>Reward</dt><dd>unknown</dd>" in text
    assert "Gain and reward are unknown" in report(tmp_path, tmp_path / "b.html")

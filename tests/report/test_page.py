import base64
import gzip
import re
import shutil
import subprocess
import sys

import pytest
from report.runs import MARKUP, SEED, both, cartpole, command, copy_of, secrets
from toys import Script, Till, small_run

from evopolicygym.errors import ConfigError, RecordError
from evopolicygym.gym import GymBenchmark
from evopolicygym.record.experiment import Folder, Manifest, RandomPlay, write
from evopolicygym.report import write_report
from evopolicygym.report.comparison import compare
from evopolicygym.run import Record


def everything(page):
    """The page and the Runs' pages that are packed in it, less pictures and videos."""
    text = page.read_text("utf-8")
    packed = re.findall(r'id="packed-run-\d+">(.*?)<', text)
    pages = [gzip.decompress(base64.b64decode(part)).decode() for part in packed]
    return re.sub(r"[\w+/]{200,}", "", "".join([text, *pages]))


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


def test_both_programs_play_the_same_episode(tmp_path):
    record, benchmark = cartpole(), GymBenchmark("CartPole-v1")
    first, final = (side.episode for side in compare(record, benchmark).sides)
    assert final.trajectory == next(record.trajectories(record.state.assessment))
    assert first.trajectory.episode == final.trajectory.episode and set(first.trajectory.actions) == {0}

    agent = Script("submit(0, '0:2'); submit(1, '1:3'); finish(SECOND)")
    small_run(tmp_path / "run", agent, benchmark, validation=0, assessment=0)
    found = compare(Record(tmp_path / "run"), benchmark)
    assert not found.played_afresh
    assert [(s.episode.number, s.episode.trajectory.actions[0]) for s in found.sides] == [(1, 0), (1, 1)]


def test_a_benchmark_without_pictures_costs_only_the_replays(tmp_path, caplog):
    text = report(both() / "till", tmp_path / "a.html", replays=True, benchmark_of=lambda _: Till(tips=True))
    assert "replays could not be made" in text and "has no pictures" in caplog.text


def test_code_that_a_record_names_runs_only_when_asked(tmp_path, caplog):
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    journal = copy_of(cartpole(), tmp_path / "run") / "journal.jsonl"
    journal.write_text(journal.read_text().replace('"benchmark":null', f'"benchmark":"{tmp_path}/own.py:x"'))
    command("report", journal.parent)
    assert "add --replays" in caplog.text and not (tmp_path / "ran").exists()
    command("report", journal.parent, "--replays")
    assert (tmp_path / "ran").exists()


def test_a_missing_extra_is_named(tmp_path):
    code = (
        "import sys\n"
        "sys.modules.update(dict.fromkeys(['jinja2', 'PIL', 'imageio_ffmpeg', 'minari', 'pyarrow']))\n"
        "import evopolicygym.export, evopolicygym.report; evopolicygym.report.write_report('.', 'a.html')"
    )
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert re.search(r'EvoPolicyGymError: .*jinja2.*pip install "\.\[report\]"', done.stderr)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def tab(browser):
    """Fails the test on any console message, error, dialog or request beyond the page itself."""
    tab, heard = browser.new_page(offline=True), []
    for event in ("console", "pageerror", "dialog"):
        tab.on(event, lambda what: heard.append(what))
    tab.on("request", lambda request: heard.append(request.url))
    yield tab
    tab.close()
    assert [what for what in heard if not str(what).startswith(("data:", tab.url.partition("#")[0]))] == []


def fits_a_phone(tab):
    tab.set_viewport_size({"width": 360, "height": 700})
    return tab.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_run_in_the_browser(tab, tmp_path):
    command("report", cartpole().path, "--out", tmp_path / "a.html")
    tab.goto((tmp_path / "a.html").as_uri())
    assert MARKUP in tab.title() and MARKUP in tab.inner_text("h1")
    assert f"{cartpole().state.assessment.score:.4g}" in tab.inner_text(".figures")
    kinds = tab.locator(".submissions summary > :nth-child(2)").all_inner_texts()
    assert kinds == ["numbers only", "structural", "structural", "numbers only"]
    for button in tab.locator("button").all():
        button.click()
    tab.wait_for_function(
        "() => [...document.querySelectorAll('video')].filter(v => v.currentTime).length == 2"
    )
    assert "> -0.01" in tab.locator(".added").last.inner_text()
    for place in (".failure", ".message", ".submissions"):
        assert MARKUP in tab.locator(place).first.inner_text()
    assert tab.locator("img").count() == 0 and tab.locator("script").count() == 1
    assert fits_a_phone(tab)


def test_an_experiment_in_the_browser(tab, tmp_path, caplog):
    folder = Folder(tmp_path / "trial")
    write(folder.manifest, manifest := Manifest("evopolicygym/experiment/v1", [MARKUP, "b"], ["pole"], 3, {}))
    slots = list(manifest.slots())
    for slot in slots[:-1]:
        copy_of(cartpole(), folder.record(slot))
        write(folder.random_play("pole", slot.repeat), RandomPlay({}, "maximize", slot.repeat))
    lost = cartpole().state.submissions["submission-000002"].program.files["policy.py"]
    Record(folder.record(slots[1])).objects.path(lost).unlink()
    command("report", folder.path)
    assert "A Run has no page" in caplog.text

    tab.goto((folder.path / "report.html").as_uri())
    assert MARKUP in tab.inner_text(".overall") and "1 pending" in tab.inner_text(".overall")
    assert tab.locator(".panel polyline").count() == 2 and tab.locator(".plot a").count() == 4
    assert tab.locator(".plot").last.locator("use").count() == 5  # the damaged Run keeps its score
    tab.click("article summary")
    tab.click("text=b, repeat 2 >> visible=true")
    assert "b on pole" in tab.inner_text("#opened h1") and not tab.is_visible("#front")
    tab.reload()
    tab.click("nav a")
    tab.wait_for_selector(".overall")
    assert fits_a_phone(tab)


def test_an_unknown_cost_is_not_zero(tmp_path):
    text = report(both(), tmp_path / "a.html")
    assert "$1.25" in text and "<dd>unknown</dd>" in text and "$0" not in text
    assert text.count("held-out score against cost") == 1

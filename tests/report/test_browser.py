"""The pages in Chromium."""

import shutil
import zipfile
from xml.etree import ElementTree

import pytest
from report.runs import MARKUP, cartpole, command, copy_of, wanderer
from toys import small_run

from evopolicygym import Program
from evopolicygym.record.experiment import Folder, Manifest, RandomPlay, write
from evopolicygym.run import Record

# Whatever is cut off, scrolls inside the page, or lies on another label.
FLAWS = """() => {
  const visible = [...document.querySelectorAll("main *")].filter((e) => e.checkVisibility());
  const box = (e) => e.getBoundingClientRect();
  const scrolls = (e) => getComputedStyle(e).overflow != "visible" && !e.matches("video");
  const spills = (e) => e.scrollWidth > e.clientWidth + 1 || e.scrollHeight > e.clientHeight + 1;
  const outside = (e) => box(e).left < 0 || box(e).right > innerWidth;
  const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom - 2 && b.top < a.bottom - 2;
  const labels = visible.filter((e) => e.matches("text, .value, .submissions summary > span"));
  const boxes = labels.map(box);
  return [
    ...visible.filter((e) => outside(e) || (scrolls(e) && spills(e))),
    ...[...document.querySelectorAll("main:not([hidden]) tbody td")].filter((e) => !e.checkVisibility()),
    ...labels.filter((e, n) => boxes.slice(n + 1).some((other) => meet(boxes[n], other))),
  ].map((e) => e.outerHTML.slice(0, 100));
}"""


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
    tab, heard = browser.new_page(offline=True, permissions=["clipboard-read", "clipboard-write"]), []
    for event in ("console", "pageerror", "dialog"):
        tab.on(event, lambda what: heard.append(what))
    tab.on("request", lambda request: heard.append(request.url))
    yield tab
    tab.close()
    assert [what for what in heard if not str(what).startswith(("data:", tab.url.partition("#")[0]))] == []


@pytest.fixture(scope="module")
def run_page(tmp_path_factory):
    command("report", cartpole().path, "--out", page := tmp_path_factory.mktemp("run") / "a.html")
    return page.as_uri()


@pytest.fixture(scope="module")
def experiment(tmp_path_factory):
    """Two Agents on two Benchmarks. The last Run has not begun, and the second one's record is damaged."""
    folder = Folder(tmp_path_factory.mktemp("experiment"))
    manifest = Manifest("evopolicygym/experiment/v1", [MARKUP, "b"], ["pole", "till"], 2, {})
    write(folder.manifest, manifest)
    slots = list(manifest.slots())
    for slot in slots[:-1]:
        copy_of(cartpole() if slot.benchmark == "pole" else wanderer(), folder.record(slot))
        write(folder.random_play(slot.benchmark, slot.repeat), RandomPlay({}, "maximize", 20))
    lost = cartpole().state.submissions["submission-000002"].program.files["policy.py"]
    Record(folder.record(slots[1])).objects.path(lost).unlink()
    command("report", folder.path)
    return folder.path


def open_all(tab):
    tab.evaluate("document.querySelectorAll('details').forEach((details) => (details.open = true))")


def copied(tab, button):
    tab.evaluate("document.getElementById('status').textContent = ''")
    button.click()
    tab.wait_for_selector("text=Copied.")
    return tab.evaluate("navigator.clipboard.readText()")


def saved(tab, link):
    with tab.expect_download() as download:
        link.click()
    return download.value.path()


def svg_text(path):
    return " ".join(text.text for text in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text"))


def in_view(tab, selector):
    tab.wait_for_selector(selector)
    return 0 <= tab.locator(selector).bounding_box()["y"] < tab.viewport_size["height"]


def test_a_run_shows_text_as_text_and_plays_its_films(tab, run_page):
    tab.goto(run_page)
    assert MARKUP in tab.title() and MARKUP in tab.inner_text("h1")
    assert f"scores {cartpole().state.assessment.score:.4g} on held-out" in tab.inner_text(".verdict")
    kinds = tab.locator(".submissions summary > :nth-child(2)").all_inner_texts()
    assert kinds == ["numbers only", "structural", "structural", "numbers only"]
    for button in tab.locator("h2 button").all():
        button.click()
    tab.wait_for_function(
        "() => [...document.querySelectorAll('video')].filter(v => v.currentTime).length == 2"
    )
    assert "> -0.01" in tab.locator(".added").last.inner_text()
    for place in (".failure", ".message", ".submissions"):
        assert MARKUP in tab.locator(place).first.inner_text()
    assert tab.locator("img").count() == 0 and tab.locator("script").count() == 1


def test_a_mark_leads_to_its_submission_and_a_failure_to_its_error(tab, run_page):
    tab.goto(run_page)
    tab.locator(".plot a", has_text="Submission 1:").click()
    assert in_view(tab, "#submission-1[open]") and "return 0" in tab.inner_text("#submission-1 .added")
    assert tab.evaluate("document.activeElement.parentElement.id") == "submission-1"
    for link in tab.locator(".plot a", has_text="Submission 2:"), tab.locator("summary a"):
        link.click()
        assert in_view(tab, ".failure.target") and "ValueError" in tab.inner_text(".target")
        tab.go_back()


def test_an_experiment_opens_with_a_verdict_and_a_cell_leads_to_its_runs(tab, experiment):
    tab.goto((experiment / "report.html").as_uri())
    assert tab.inner_text(".verdict").startswith(f"{MARKUP} and b tie for the lead over 2 Benchmarks.")
    assert "Feedback" in tab.inner_text(".verdict") and "1 pending" in tab.inner_text(".overall")
    assert (
        tab.locator("article").first.locator(".plot").last.locator("use").count() == 4
    )  # the damaged Run too
    tab.locator("article").first.locator(".main a").last.click()
    assert in_view(tab, "tbody.target")
    assert tab.locator(".target th").all_inner_texts() == ["b, repeat 1", "b, repeat 2"]
    tab.locator(".target a").last.click()
    assert "b on pole" in tab.inner_text("#opened h1") and not tab.is_visible("#front")
    tab.click("nav a")
    tab.wait_for_selector(".overall")


def test_back_and_a_reload_keep_focus_scroll_and_what_was_open(tab, experiment):
    def place():
        opened = tab.locator("main:not([hidden]) [open]").count()
        return opened, *tab.evaluate("[scrollY, document.activeElement.outerHTML]")

    tab.goto((experiment / "report.html").as_uri())
    tab.locator("article summary").last.click()
    (link := tab.locator("article").last.locator("details a").last).focus()
    overview = place()
    link.press("Enter")
    tab.wait_for_selector("#opened h1:focus")
    tab.locator("#opened .plot a", has_text="Submission 4:").click()
    tab.mouse.wheel(0, 40)
    tab.wait_for_function("() => history.state?.scroll === scrollY")
    inside = place()
    assert all(overview) and all(inside)
    tab.reload()
    tab.wait_for_selector("#opened summary:focus")
    assert place() == inside
    tab.go_back()
    tab.go_back()
    tab.wait_for_selector("#front a:focus")
    assert place() == overview
    tab.reload()
    tab.wait_for_selector("#front a:focus")
    assert place() == overview


def test_charts_save_with_their_title_and_legend(tab, experiment):
    tab.goto((experiment / "report.html").as_uri())
    links = tab.locator("#front a[download]").all()
    assert len(links) == tab.locator("#front :is(.plot, .forest)").count() == 6
    files = {path.name: path.read_bytes() for path in (experiment / "charts").iterdir()}
    assert {saved(tab, link).read_bytes() for link in links} == set(files.values())
    text = svg_text(experiment / "charts/2-till-budget.svg")
    assert all(
        words in text for words in ("till: score against budget (lower is better)", MARKUP, "random play")
    )
    assert "held-out score of the Host's pick" in text


def test_only_the_reports_own_charts_are_replaced(experiment, tmp_path):
    folder = shutil.copytree(experiment, tmp_path / "copy")
    shutil.copy(folder / "charts/leaderboard.svg", folder / "charts/9-gone-scores.svg")
    (folder / "charts/1-pole-cost.svg").write_text("mine")
    command("report", folder)
    assert not (folder / "charts/9-gone-scores.svg").exists()
    assert (folder / "charts/1-pole-cost.svg").read_text() == "mine"


def test_tables_copy_as_markdown_and_latex(tab, experiment):
    tab.goto((experiment / "report.html").as_uri())
    assert tab.locator("#front table").count() == tab.locator("#front >> text=Copy LaTeX").count()
    markdown = copied(tab, tab.locator(".overall >> text=Copy Markdown"))
    assert "| till (lower is better) |" in markdown and "- No score yet" in markdown
    latex = copied(tab, tab.locator(".feedback >> text=Copy LaTeX"))
    assert r"Benchmark & Agent & Random & First & Final & Top & Gain & Reward \\" in latex


def test_the_final_program_copies_and_downloads(tab, run_page, tmp_path):
    tab.goto(run_page)
    final = cartpole().program(cartpole().state.final_submission_id)
    assert copied(tab, tab.locator("text=Copy policy.py")).encode() == final.read_bytes("policy.py")
    zipfile.ZipFile(saved(tab, tab.locator(".program a[download]"))).extractall(tmp_path)
    assert Program.from_directory(tmp_path / "program") == final
    assert "structural edit" in svg_text(saved(tab, tab.locator("figure:has(.plot) a[download]")))


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_stands_out_from_the_page_in_both_schemes(scheme, tab, run_page):
    def luminance(colour):
        parts = [float(part) / 255 for part in colour.removeprefix("rgb(").removesuffix(")").split(",")]
        linear = [((part + 0.055) / 1.055) ** 2.4 for part in parts]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05

    tab.emulate_media(color_scheme=scheme)
    tab.goto(run_page)
    paper = luminance(tab.evaluate("getComputedStyle(document.documentElement).backgroundColor"))
    inks = tab.evaluate(
        "[...new Set([...document.querySelectorAll('main *')].map(e => getComputedStyle(e).color))]"
    )
    assert (paper < 0.1) == (scheme == "dark")
    assert all(max(paper, ink) / min(paper, ink) >= 4.5 for ink in map(luminance, inks))


@pytest.mark.parametrize("page", ["Run", "overview", "Run inside"])
def test_nothing_is_clipped_and_no_labels_collide(page, tab, run_page, experiment):
    overview = (experiment / "report.html").as_uri()
    tab.goto({"Run": run_page, "overview": overview, "Run inside": f"{overview}#run-2"}[page])
    tab.wait_for_selector("#opened h1" if page == "Run inside" else "#front h1")
    open_all(tab)
    for width in 360, 390, 900:
        tab.set_viewport_size({"width": width, "height": 800})
        assert tab.evaluate(FLAWS) == []


def test_a_long_list_says_what_it_folds_away(tab, tmp_path):
    small_run(tmp_path / "run", "for n in range(35): submit(n)", budget=35, validation=0, assessment=0)
    command("report", tmp_path / "run", "--no-replays")
    tab.goto((tmp_path / "run/report.html").as_uri())
    assert tab.locator(".submissions details[id] >> visible=true").count() == 20
    assert tab.inner_text(".more > summary") == "15 more Submissions, 11 to 25"
    tab.locator(".plot a", has_text="Submission 17:").click()
    assert in_view(tab, "#submission-17[open]")

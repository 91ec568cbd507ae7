"""Real Runs for the tests of reports, videos and exports. Each is made once, and never changed."""

import atexit
import base64
import functools
import gzip
import json
import re
import shutil
import tempfile
from pathlib import Path
from urllib.parse import unquote

from click.testing import CliRunner
from toys import Script, Till, small_run

from evopolicygym.agents import AgentReport, Usage
from evopolicygym.cli.main import evopolicygym
from evopolicygym.gym import GymBenchmark
from evopolicygym.run import Record

SEED = 8_123_456_789_012_345_678
MARKUP = '</pre></title></script><script>alert(1)</script><img src="missing.png" onerror="alert(2)">'
FORMULA = "=1+1"

_CARTPOLE = f"""
def step(body, episodes):
    call = dict(type="tool_use", name="Write", input=dict(file_path=os.path.abspath("program/policy.py")))
    say(dict(type="assistant", message=dict(content=[dict(type="text", text={MARKUP!r}), call])))
    write(body)
    request("submit", episodes=episodes)

step("return 0", "0:2")
step({f"raise ValueError({MARKUP!r})"!r}, "2")
step("return int(observation[2] > 0.1)", "3,5")
step("return int(observation[2] > -0.01)", "6:8")
print("home is", os.environ["HOME"], file=sys.stderr)
finish(THIRD, "submission-000004")
"""


@functools.cache
def _folder():
    path = Path(tempfile.mkdtemp(prefix="private user "))
    atexit.register(shutil.rmtree, path, ignore_errors=True)
    return path


@functools.cache
def cartpole():
    """Four Submissions: one that always pushes left, one that fails, and two that differ in a number."""
    agent = Script(_CARTPOLE, identity={"name": FORMULA, "model": MARKUP}, read_logs=_priced)
    small_run(
        path := _folder() / "both" / "cartpole", agent, GymBenchmark("CartPole-v1"), budget=8, seed=SEED
    )
    return Record(path)


@functools.cache
def both():
    """A folder with `cartpole()` and a Run of unknown cost, on a Benchmark that is not Gymnasium's."""
    agent = Script("submit(1, '0:2'); submit(2, '0:2')", identity={"name": "plain"})
    small_run(cartpole().path.parent / "till", agent, Till(tips=True), seed=SEED)
    return cartpole().path.parent


@functools.cache
def wanderer():
    """Lower is better. It repeats a Program, makes a large edit, goes back and edits, and restores."""
    code = r"""
        large = "pay = 4\n      pay += 5\n      return pay"
        bodies = ["return 5", "return 5", large, "return 3", large, "return 1.0"]
        for body, episodes in zip(bodies, ["0:2", "2", "0:2", "2:4", "4", "5"]):
            write(body)
            last = request("submit", episodes=episodes)["result"]["submission_id"]
        finish(last)
    """
    benchmark = Till(tips=True, direction="minimize")
    small_run(path := _folder() / "wanderer", code, benchmark, budget=9, seed=SEED, curve=True)
    return Record(path)


def _priced(logs):
    return AgentReport(usage=Usage(cost_usd=1.25, output_tokens=700))


def secrets():
    """What must not be published of `cartpole()`."""
    record = cartpole()
    evaluations = [s.evaluation for s in record.state.submissions.values()] + [record.state.assessment]
    played = [trajectory for evaluation in evaluations for trajectory in record.trajectories(evaluation)]
    seeds = [seed for t in played for seed in (t.episode.environment_seed, t.policy_seed)]
    return [*map(str, [SEED, *seeds]), "private user", f"{tempfile.gettempdir()}/"]


def copy_of(record, path, *, until=None):
    """With `until`, the journal ends before the first event of that name, as after a kill."""
    shutil.copytree(record.path, path, ignore=shutil.ignore_patterns("workspace"))
    lines = (path / "journal.jsonl").read_text().splitlines(True)
    names = [json.loads(line)["event"] for line in lines]
    (path / "journal.jsonl").write_text("".join(lines[: names.index(until) if until else None]))
    return path


def rewritten(record, event, **fields):
    """A copied record as if its Host had written these fields."""
    lines = [json.loads(line) for line in (record / "journal.jsonl").read_text().splitlines()]
    changed = [line | fields if line["event"] == event else line for line in lines]
    (record / "journal.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in changed))
    return record


def everything(page):
    """The page, the Runs' pages that are packed in it, and what they copy or save; less the videos."""
    text = page.read_text("utf-8")
    packed = re.findall(r'id="packed-run-\d+">(.*?)<', text)
    pages = [gzip.decompress(base64.b64decode(part)).decode() for part in packed]
    return unquote(re.sub(r"[\w+/]{200,}", "", "".join([text, *pages])))


def command(*arguments):
    """Its stdout. An error is raised as it is."""
    result = CliRunner().invoke(evopolicygym, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout

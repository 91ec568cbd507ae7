"""A World's task number goes through a whole Run, and reaches nothing that is shown or published."""

import subprocess
import sys
from importlib.util import find_spec

import pytest

TASK = 7_340_912_558_104_663_219
AGENT = """
env > analysis/seen
evopolicygym-session submit program --episodes 0:2 >> analysis/seen
evopolicygym-session task >> analysis/seen
evopolicygym-session status >> analysis/seen
evopolicygym-session finish submission-000001
"""


@pytest.mark.skipif(not find_spec("jinja2"), reason="needs the report extra")
def test_only_the_record_holds_it(tmp_path):
    def command(*words):
        line = [sys.executable, "-m", "evopolicygym", *words]
        done = subprocess.run(line, cwd=tmp_path, capture_output=True, check=True)
        (tmp_path / f"{words[0]}.printed").write_bytes(done.stdout + done.stderr)

    sizes = ["--budget", "2", "--validation", "0", "--assessment", "2"]
    command("run", "worlds/Plant-v1", "--option", f"task={TASK}", *sizes, "--command", AGENT, "--out", "run")
    command("verify", "run")
    command("report", "run", "--out", "report.html")
    command("export", "run", "--out", "data")

    files = {str(path.relative_to(tmp_path)): path for path in tmp_path.rglob("*") if path.is_file()}
    assert {"run/agent/1/task.md", "run/workspace/analysis/seen", "report.html", "data/runs.csv"} <= set(
        files
    )
    forms = [str(TASK).encode(), f"{TASK:x}".encode(), TASK.to_bytes(8), TASK.to_bytes(8, "little")]
    holding = {name for name, path in files.items() if any(form in path.read_bytes() for form in forms)}
    assert holding == {"run/journal.jsonl", "run/run.json"}

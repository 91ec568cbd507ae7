"""Figures for docs/reports.md and docs/export.md: `python perf/report.py [RUNS]`. Times are CPU time.

Two real Runs are each copied into an Experiment of 500: the optimizer's, which makes many small edits,
and one shaped like a model's, with 24 structural edits of 200 lines and a transcript of a megabyte.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from evopolicygym.record.experiment import Folder, Manifest, write

WRITER = r"""
import json, random
from pathlib import Path
from evopolicygym.session import request

HELPER = "def helper{}(x):\n    if x[0] > {:.3f}:\n        return sum(v * 2 for v in x)\n    return 0\n"
POLICY = "class P:\n    act = lambda self, x: int(x[2] > 0)\n\ndef make_policy(context):\n    return P()\n"

def noise(words):
    return " ".join(f"{random.random():.4f}" for _ in range(words))

def say(role, **block):
    print(json.dumps({"type": role, "message": {"content": [block]}}))

helpers = [HELPER.format(n, random.random()) for n in range(40)]
for turn in range(24):
    helpers[random.randrange(40)] = HELPER.format(100 + turn, random.random())
    Path("program/policy.py").write_text("\n".join([*helpers, POLICY]))
    for _ in range(10):
        say("assistant", type="text", text=noise(40))
        say("assistant", type="tool_use", name="Bash", input={"command": noise(40)})
        say("user", type="tool_result", content=noise(500))
    last = request("submit", episodes=f"{turn * 5}:{turn * 5 + 5}")["result"]["submission_id"]
request("finish", ids=[last])
"""


def cpu_seconds(*arguments):
    before = os.times()
    subprocess.run(
        [sys.executable, "-m", "evopolicygym", *map(str, arguments)], check=True, capture_output=True
    )
    return sum(os.times()[2:4]) - sum(before[2:4])


def experiment(record, path, runs):
    agents, benchmarks = [f"agent-{n}" for n in range(5)], [f"task-{n}" for n in range(runs // 25)]
    manifest = Manifest("evopolicygym/experiment/v1", agents, benchmarks, 5, {})
    write(Folder(path).manifest, manifest)
    for slot in manifest.slots():
        spare = shutil.ignore_patterns("workspace", "bulk")
        shutil.copytree(record, Folder(path).record(slot), ignore=spare, copy_function=os.link)


def opening_seconds(page):
    """By the clock: until the overview has loaded, and from there until a Run's page shows."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        start = time.monotonic()
        tab.goto(page.as_uri())
        loaded = time.monotonic()
        tab.evaluate("location.hash = 'run-7'")
        tab.wait_for_selector("#opened h1")
        return f"opens in {loaded - start:.2f} s, a Run in {time.monotonic() - loaded:.2f} s"


def main(runs=500):
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        (root / "writer.py").write_text(WRITER)
        agents = {
            "optimizer": ("--agent", "optimizer"),
            "writer": ("--command", f"python {root / 'writer.py'}"),
        }
        for name, agent in agents.items():
            cpu_seconds(
                "run",
                "Pendulum-v1" if name == "optimizer" else "CartPole-v1",
                *agent,
                "--seed",
                1,
                "--out",
                root / name,
            )
            count = len(json.loads((root / name / "run.json").read_text())["submissions"])
            experiment(root / name, many := root / f"{name}s", runs)
            one, whole = cpu_seconds("report", root / name, "--no-replays"), cpu_seconds("report", many)
            page = many / "report.html"
            print(f"{name}, {count} Submissions a Run")
            print(f"  report: one Run {one:.1f} s, {runs} Runs {whole:.1f} s ({whole / one:.1f}x)")
            print(
                f"  {page.stat().st_size / 1e6:.1f} MB,",
                opening_seconds(page) if shutil.which("chromium") else "",
            )
            print(f"  report of one Run with replays: {cpu_seconds('report', root / name):.1f} s")
            for kind, source in (("csv", many), ("jsonl", many), ("minari", root / name)):
                seconds = cpu_seconds("export", source, "--format", kind, "--out", root / f"{name}-{kind}")
                print(f"  export {kind}, {runs if source == many else 1} Runs: {seconds:.1f} s", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

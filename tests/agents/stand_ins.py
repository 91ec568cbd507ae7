"""Shell scripts that stand in for the tools, in an empty home."""

import json
import venv
from pathlib import Path

from toys import FIRST, Till, program

from evopolicygym.agents import (
    AgentTask,
)
from evopolicygym.run import run, simple_config

KEY = "dummy-key-0123456789"
TASK = AgentTask("Do the task.")
SUBMIT = "evopolicygym-session submit program --episodes 0 >&2"
FINISH = f"evopolicygym-session finish {FIRST} >&2"


def write(name, content):
    (path := Path.home() / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    path.chmod(0o755)
    return path


def install(name, script=""):
    return write(f"bin/{name}", f'#!/bin/sh\n[ "$1" = --version ] && echo "tool 1.2.3" && exit\n{script}\n')


def install_mini():
    """An environment with mini-swe-agent, what it depends on, and a simulator."""
    venv.create(folder := Path.home() / "env", symlinks=True)
    packages = next(folder.glob("lib/*/site-packages"))
    requirements = {
        "mini-swe-agent": ["Used[more]>=1", "simulator; extra == 'dev'"],
        "used": ["deep; extra == 'more'"],
    }
    for name in ("mini-swe-agent", "used", "deep", "simulator"):
        facts = packages / f"{name.replace('-', '_')}-2.0.dist-info"
        needs = "".join(f"Requires-Dist: {text}\n" for text in requirements.get(name, ()))
        write(facts / "METADATA", f"Name: {name}\nVersion: 2.0\n{needs}")
        write(facts / "RECORD", f"{name.replace('-', '')}/__init__.py,,\n../../../bin/mini,,\n")
        write(packages / name.replace("-", "") / "__init__.py", "")
    write("bin/mini", f"#!{folder}/bin/python\n")
    return packages


def says(*events):
    return "\n".join(f"echo '{json.dumps(event)}'" for event in events)


def result(cost=0.25, basis="list", **fields):
    counts = {"inputTokens": 1, "cacheCreationInputTokens": 2, "cacheReadInputTokens": 4, "outputTokens": 8}
    models = {"model-1": counts | {"costBasis": basis}}
    return says({"type": "result", "total_cost_usd": cost, "modelUsage": models, **fields})


def play(agent, **limits):
    config = simple_config(4, 0, 1, **limits)
    run(program(), Till(), agent=agent, record_to=Path.home() / "record", config=config)
    return summary()


def summary():
    return json.loads((Path.home() / "record/run.json").read_bytes())


def log(name="stderr", start=1):
    return (Path.home() / f"record/agent/{start}/{name}.log").read_text()


def recorded():
    return b"".join(path.read_bytes() for path in (Path.home() / "record").rglob("*") if path.is_file())

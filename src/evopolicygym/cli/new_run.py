"""The terms of a new Run, as `run` and `serve` take them."""

import os
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .options import SEED, Command, episode_timeout_option, execution_options, load_program, workers_option

if TYPE_CHECKING:
    from ..authoring import Benchmark

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_OPTIONS: list[Callable[[Command], Command]] = [
    click.option(
        "--program",
        type=click.Path(path_type=Path),
        help="The Program to start from.  [default: random play]",
    ),
    click.option(
        "--skill", "skills", type=_FOLDER, multiple=True, help="A folder with a SKILL.md for the Agent."
    ),
    click.option("--budget", type=click.IntRange(min=1), default=128, help="Training Episodes to spend."),
    click.option(
        "--validation", type=click.IntRange(min=0), default=16, help="Private Episodes for each candidate."
    ),
    click.option("--assessment", type=click.IntRange(min=0), default=32, help="Held-out Episodes."),
    click.option(
        "--curve", is_flag=True, help="Also assess the Programs that the Host would have picked on the way."
    ),
    click.option("--blind", is_flag=True, help="The control: one Submission, and no Feedback."),
    click.option(
        "--seed",
        type=SEED,
        help="Anyone who guesses it can compute the held-out Episodes.  [default: secret]",
    ),
    click.option(
        "--agent-timeout", type=click.FloatRange(min=0, min_open=True), default=3600.0, help="In seconds."
    ),
    episode_timeout_option,
    workers_option,
    click.option(
        "--out", type=click.Path(path_type=Path), help="A new folder for the record.  [default: under runs/]"
    ),
    execution_options,
]


def new_run_options(command: Command) -> Command:
    """Adds the parameters that `new_run_terms` takes."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def new_run_terms(benchmark: Benchmark, given: dict[str, Any]) -> dict[str, Any]:
    """Keyword arguments of `open_run`."""
    from ..run import simple_config
    from ..skills import AgentSkill
    from ..starter import starter_program

    config = simple_config(
        given["budget"],
        given["validation"],
        given["assessment"],
        curve=given["curve"],
        blind=given["blind"],
        seed=given["seed"],
        workers=given["workers"],
        agent_timeout_seconds=given["agent_timeout"],
        episode_timeout_seconds=given["episode_timeout"],
    )
    return {
        "config": config,
        "program": load_program(given["program"]) if given["program"] else starter_program(benchmark.spec),
        "skills": [AgentSkill.from_directory(folder) for folder in given["skills"]],
        "record_to": given["out"] or _new_folder(getattr(benchmark, "label", None) or benchmark.spec.id),
        "execution": given["execution"],
    }


def _new_folder(benchmark_id: str) -> Path:
    name = re.sub(r"[^\w-]+", "-", benchmark_id)[:80].strip("-")
    return Path("runs", f"{name}-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}")

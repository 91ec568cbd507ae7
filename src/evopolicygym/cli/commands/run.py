import os
import re
import time
from pathlib import Path
from typing import Any

import click

from ..options import (
    SEED,
    benchmark_argument,
    episode_timeout_option,
    execution_options,
    load_program,
    workers_option,
)
from ..output import json_option
from ..runs import agent_options, agent_origin, host

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command()
@benchmark_argument
@agent_options
@click.option(
    "--program", type=click.Path(path_type=Path), help="The Program to start from.  [default: random play]"
)
@click.option(
    "--skill", "skills", type=_FOLDER, multiple=True, help="A folder with a SKILL.md for the Agent."
)
@click.option("--budget", type=click.IntRange(min=1), default=128, help="Training Episodes to spend.")
@click.option(
    "--validation", type=click.IntRange(min=0), default=16, help="Private Episodes for each candidate."
)
@click.option("--assessment", type=click.IntRange(min=0), default=32, help="Held-out Episodes.")
@click.option(
    "--curve", is_flag=True, help="Also assess the Programs that the Host would have picked on the way."
)
@click.option("--blind", is_flag=True, help="The control: one Submission, and no Feedback.")
@click.option(
    "--seed", type=SEED, help="Anyone who guesses it can compute the held-out Episodes.  [default: secret]"
)
@click.option(
    "--agent-timeout", type=click.FloatRange(min=0, min_open=True), default=3600.0, help="In seconds."
)
@episode_timeout_option
@workers_option
@click.option(
    "--out", type=click.Path(path_type=Path), help="A new folder for the record.  [default: under runs/]"
)
@execution_options
@json_option
def command(benchmark: str, options: dict[str, Any], out: Path | None, as_json: bool, **given: Any) -> None:
    """Let an Agent evolve a Policy, then score it on held-out Episodes.

    \b
    Examples:
      evopolicygym run CartPole-v1
      evopolicygym run LunarLander-v3 --agent claude-code:sonnet
    """
    from ..._base.loading import absolute
    from ...catalog import load_benchmark
    from ...run import ConsoleProgress, Origin, run, simple_config
    from ...run.reopen import named_agent
    from ...skills import AgentSkill
    from ...starter import starter_program

    names = agent_origin(given["agent"], given["agent_settings"], given["line"], given["variables"])
    origin = Origin(benchmark=absolute(benchmark), options=options, **names)
    agent, loaded = named_agent(origin), load_benchmark(benchmark, options)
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
    program = load_program(given["program"]) if given["program"] else starter_program(loaded.spec)
    skills = [AgentSkill.from_directory(folder) for folder in given["skills"]]
    record = out or _new_folder(getattr(loaded, "label", None) or loaded.spec.id)
    host(
        record,
        as_json,
        lambda: run(
            program,
            loaded,
            agent=agent,
            record_to=record,
            execution=given["execution"],
            config=config,
            skills=skills,
            observer=ConsoleProgress(),
            origin=origin,
        ),
    )


def _new_folder(benchmark_id: str) -> Path:
    name = re.sub(r"[^\w-]+", "-", benchmark_id)[:80].strip("-")
    return Path("runs", f"{name}-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}")

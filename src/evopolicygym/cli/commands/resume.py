from pathlib import Path
from typing import Any

import click

from ..options import execution_options
from ..output import json_option
from ..runs import agent_options, agent_origin, host, record_argument, recorded_benchmark_options


@click.command()
@record_argument
@click.option("--close", is_flag=True, help="Do not start the Agent again: assess what there is.")
@recorded_benchmark_options
@agent_options
@execution_options
@json_option
def command(record: Path, close: bool, as_json: bool, **given: Any) -> None:
    """Carry on an interrupted Run.

    The Benchmark, the Agent and the sandbox are the recorded ones unless you name others. Any
    sandbox option replaces all that were recorded.

    \b
    Example:
      evopolicygym resume runs/cartpole
    """
    from ...run import ConsoleProgress, Origin, Record, resume
    from ...run.reopen import named_agent, recorded_benchmark

    opened = Record(record)
    origin = opened.state.started.origin
    name, settings, line, variables = (given[key] for key in ("agent", "agent_settings", "line", "variables"))
    if not line and origin.agent and (name or settings):
        name, settings = name or origin.agent, origin.agent_options | settings
    if name or settings or line or variables:
        origin = Origin(**agent_origin(name, settings, line or (None if name else origin.command), variables))
    needed = opened.state.needs_agent and not close and not opened.state.driven
    agent = named_agent(origin) if needed or origin.agent or origin.command else None
    benchmark = recorded_benchmark(opened, given["benchmark"], given["options"])
    host(
        record,
        as_json,
        lambda: resume(
            record,
            benchmark,
            agent=agent,
            execution=given["execution"],
            observer=ConsoleProgress(),
            close=close,
        ),
    )

from typing import Any

import click

from ..new_run import new_run_options, new_run_terms
from ..options import benchmark_argument
from ..output import json_option
from ..runs import agent_options, agent_origin, host


@click.command()
@benchmark_argument
@agent_options
@new_run_options
@json_option
def command(benchmark: str, options: dict[str, Any], as_json: bool, **given: Any) -> None:
    """Let an Agent evolve a Policy, then score it on held-out Episodes.

    \b
    Examples:
      evopolicygym run CartPole-v1
      evopolicygym run LunarLander-v3 --agent claude-code:sonnet
    """
    from ..._base.loading import absolute
    from ...catalog import load_benchmark
    from ...run import ConsoleProgress, Origin, run
    from ...run.reopen import named_agent

    names = agent_origin(given["agent"], given["agent_settings"], given["line"], given["variables"])
    origin = Origin(benchmark=absolute(benchmark), options=options, **names)
    agent, loaded = named_agent(origin), load_benchmark(benchmark, options)
    terms = new_run_terms(loaded, given)
    program = terms.pop("program")
    host(
        terms["record_to"],
        as_json,
        lambda: run(program, loaded, agent=agent, observer=ConsoleProgress(), origin=origin, **terms),
    )

from functools import partial
from typing import Any

import click

from ..new_run import new_run_options, new_run_terms
from ..options import benchmark_argument
from ..output import results_only
from ..runs import host


@click.command()
@benchmark_argument
@click.option("--name", default="mcp", help="What leaderboards call the Agent.")
@new_run_options
def command(benchmark: str, options: dict[str, Any], name: str, **given: Any) -> None:
    """Offer one Run's tools to an MCP client, over stdio.

    The Run begins with the first call of a tool. If the client leaves without `finish`, the Host picks.
    The tools are confined, but the client is not, and the record says so.

    \b
    Example:
      claude mcp add gym -- evopolicygym serve CartPole-v1 --budget 32
    """
    from ..._base.loading import absolute
    from ..._base.outputs import require_extra
    from ...catalog import load_benchmark
    from ...errors import RecordError
    from ...run import Origin, open_run
    from ...run.hosting import NewRun

    require_extra("mcp", "mcp")
    from ..mcp_server import ServedRun

    with results_only():  # stdout belongs to the protocol
        origin = Origin(benchmark=absolute(benchmark), options=options)
        loaded = load_benchmark(benchmark, options)
        terms = new_run_terms(loaded, given)
        # What is wrong shows now, and not at the first call.
        record = terms["record_to"] = NewRun(benchmark=loaded, **terms).path
    if record.exists() and any(record.iterdir()):
        raise RecordError(f"{record} is not empty; choose a new folder for the record")
    served = ServedRun(partial(open_run, loaded, origin=origin, name=name, **terms))
    served.serve()
    if served.opened:
        with results_only():
            host(record, False, served.opened.conclude)

import sys
from pathlib import Path
from typing import Any

import click

from ..._base.text import plain
from ..options import execution_options
from ..output import counter, json_option, print_json
from ..runs import record_argument, recorded_benchmark_options


@click.command()
@record_argument
@recorded_benchmark_options
@execution_options
@json_option
def command(
    record: Path, benchmark: str | None, options: dict[str, Any], execution: Any, as_json: bool
) -> None:
    """Recompute a record's digests, budget and scores.

    Every Evaluation is played again. The exit status is 1 at the first difference.

    \b
    Example:
      evopolicygym verify runs/cartpole
    """
    from ...run import Record, verify
    from ...run.reopen import recorded_benchmark

    state = (opened := Record(record)).state
    loaded = recorded_benchmark(opened, benchmark, options)
    with counter(
        "Evaluation", len(state.submissions) + len(state.validated) + bool(state.assessment)
    ) as show:
        found = verify(record, loaded, execution=execution, progress=show)
    if as_json:
        print_json({"passed": found.passed, "evaluations": found.evaluations, "difference": found.difference})
    elif found.difference:
        click.echo(f"Differs: {plain(found.difference)}")
        click.echo("`evopolicygym check` shows whether the Benchmark itself repeats.", err=True)
    else:
        click.echo(f"Verified: {found.evaluations} Evaluations came out as recorded.")
    sys.exit(not found.passed)

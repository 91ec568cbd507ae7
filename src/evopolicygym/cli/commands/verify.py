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
    total = len(state.submissions) + len(state.validated) + bool(state.assessment) + len(state.references)
    with counter("Evaluation", total) as show:
        found = verify(record, loaded, execution=execution, progress=show)
    if as_json:
        print_json({"passed": found.passed, **vars(found)})
    elif found.difference:
        click.echo(f"Differs: {plain(found.difference)}")
        if not found.changes:
            click.echo("`evopolicygym check` shows whether the Benchmark itself repeats.", err=True)
    else:
        verdict = (
            "Verified" if found.complete else "Not complete: the journal stops before the Run's end. So far"
        )
        click.echo(f"{verdict}: {found.evaluations} Evaluations came out as recorded.")
        for change in found.changes:
            click.echo(f"They did so although {plain(change)}.")
    sys.exit(not found.passed)

from pathlib import Path
from typing import Any

import click

from ..output import counter, json_option, print_json, print_table, results_only
from ..trust import benchmark_of, benchmark_options


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--out", required=True, type=click.Path(path_type=Path), help="A new or empty folder.")
@click.option(
    "--format",
    "formats",
    multiple=True,
    type=click.Choice(["csv", "parquet", "jsonl", "minari"], case_sensitive=False),
    default=["csv", "jsonl"],
    help="Tables, edit histories or trajectories. Repeat it for several.",
)
@click.option("--training-only", is_flag=True, help="Leave out the Episodes of Validation and Assessment.")
@click.option(
    "--with-seeds", is_flag=True, help="Write seeds and private options, which give away held-out Episodes."
)
@benchmark_options
@json_option
def command(folder: Path, out: Path, formats: Any, as_json: bool, **given: Any) -> None:
    """Write Runs as tables, edit histories or Minari data sets.

    FOLDER is a record, an Experiment's folder, or any folder of records. Held-out Episodes are
    marked. Seeds and the folders of this machine stay out.

    \b
    Example:
      evopolicygym export runs/first --out data --format parquet --format minari
    """
    from ...export import export

    with results_only(), counter("Percent", 100) as show:
        written = export(
            folder,
            out,
            formats,
            held_out=not given["training_only"],
            with_seeds=given["with_seeds"],
            benchmark_of=benchmark_of(given),
            progress=lambda done, total: show(100 * done // total),
        )
    counts = {str(out / name): count for name, count in written.items()}
    if as_json:
        print_json(counts)
    else:
        print_table(counts.items(), ("written", "items"))

from pathlib import Path
from typing import Any

import click

from ..output import counter, json_option, print_json, results_only
from ..trust import benchmark_of, benchmark_options


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--out", type=click.Path(path_type=Path), help="The page.  [default: FOLDER/report.html]")
@click.option(
    "--replays/--no-replays",
    default=None,
    help="Film each Run's first and final Program.  [default: for a single Run]",
)
@click.option(
    "--with-seeds", is_flag=True, help="Show seeds and private options, which give away held-out Episodes."
)
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
@benchmark_options
@json_option
def command(folder: Path, out: Path | None, replays: bool | None, as_json: bool, **given: Any) -> None:
    """Write one HTML page for a Run or an Experiment.

    FOLDER is a record, finished or not, an Experiment's folder, or any folder of records. The page
    works offline, and holds no seed and no folder of this machine.

    \b
    Example:
      evopolicygym report runs/cartpole
    """
    from ...report import write_report

    out = out or folder / "report.html"
    with results_only(), counter("Percent", 100) as show:
        write_report(
            folder,
            out,
            (folder / "journal.jsonl").exists() if replays is None else replays,
            with_seeds=given["with_seeds"],
            overwrite=given["force"],
            benchmark_of=benchmark_of(given),
            progress=lambda done, total: show(100 * done // total),
        )
    if as_json:
        print_json({"report": str(out), "bytes": out.stat().st_size})
    else:
        click.echo(out)

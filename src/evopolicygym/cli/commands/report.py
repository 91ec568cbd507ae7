from pathlib import Path
from typing import Any

import click

from ...errors import ConfigError
from ..output import counter, json_option, print_json, results_only
from ..runs import recorded_benchmark_options


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--out", type=click.Path(path_type=Path), help="The page.  [default: FOLDER/report.html]")
@click.option(
    "--replays/--no-replays",
    default=None,
    help="Film each Run's first and final Program.  [default: for a single Run]",
)
@click.option(
    "--with-seeds", is_flag=True, help="Show each Run's seed, which gives away its held-out Episodes."
)
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
@recorded_benchmark_options
@json_option
def command(folder: Path, out: Path | None, replays: bool | None, as_json: bool, **given: Any) -> None:
    """Write one HTML page for a Run or an Experiment.

    FOLDER is a record, finished or not, an Experiment's folder, or any folder of records. The page
    works offline, and holds no seed and no folder of this machine.

    \b
    Example:
      evopolicygym report runs/cartpole
    """
    from ...authoring import Benchmark
    from ...report import write_report
    from ...run import Record
    from ...run.reopen import recorded_benchmark

    def benchmark_of(record: Record) -> Benchmark:
        name = record.state.started.origin.benchmark or record.state.started.benchmark.id
        if ":" in name and not replays and not given["benchmark"]:  # a record may come from anyone
            raise ConfigError(f"they would run {name}, which the record names; add --replays to allow that")
        return recorded_benchmark(record, given["benchmark"], given["options"])

    out = out or folder / "report.html"
    with results_only(), counter("Percent", 100) as show:
        write_report(
            folder,
            out,
            (folder / "journal.jsonl").exists() if replays is None else replays,
            with_seeds=given["with_seeds"],
            overwrite=given["force"],
            benchmark_of=benchmark_of,
            progress=lambda done, total: show(100 * done // total),
        )
    if as_json:
        print_json({"report": str(out), "bytes": out.stat().st_size})
    else:
        click.echo(out)

import sys
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..._base.text import plain
from ..live import LiveTable
from ..options import execution_options
from ..output import json_option, print_json, print_table

if TYPE_CHECKING:
    from ...analysis.standings import Leaderboard
    from ...experiment import Plan


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="The Experiment's folder."
)
@click.option(
    "--jobs", type=click.IntRange(min=1), help="Runs at once.  [default: one for each core or Dask thread]"
)
@click.option("--scheduler", metavar="ADDRESS", help="Spread the Runs over this Dask scheduler's workers.")
@click.option("--dry-run", is_flag=True, help="Check the file and show the plan; spend and write nothing.")
@execution_options
@json_option
def command(file: Path, out: Path, dry_run: bool, as_json: bool, **given: Any) -> None:
    """Do every Run of a TOML file, then write a leaderboard and a report.

    The same command again resumes, and does only what is new. The exit status is 1 while a Run
    has failed and is left to resume.

    \b
    Example:
      evopolicygym experiment examples/experiment.toml --out runs/first
    """
    from ...experiment import plan_experiment, run_experiment

    if dry_run:
        plan = plan_experiment(file, out, execution=given["execution"], here=not given["scheduler"])
        _show_plan(plan, as_json)
        return
    table = LiveTable()
    try:
        board = run_experiment(file, out, progress=table.say, watch=table.show, **given)
    except KeyboardInterrupt:
        _say("\nInterrupted. The same command carries on.")
        sys.exit(130)
    _show(board, as_json)
    _say(f"Wrote {out / 'leaderboard.csv'}, .md and .tex")
    _report(out)
    if left := sum(not run.complete for run in board.runs):
        _say(f"{left} of {len(board.runs)} Runs are not complete. The same command resumes them.")
        sys.exit(1)


def _say(text: str) -> None:
    click.echo(plain(text), err=True)


def _show_plan(plan: Plan, as_json: bool) -> None:
    if as_json:
        runs = [slot._asdict() | {"step": step} for slot, step in plan.steps.items()]
        print_json({"runs": runs, "notes": plan.notes})
    else:
        click.echo(plain(str(plan)))


def _show(board: Leaderboard, as_json: bool) -> None:
    from ...analysis.tables import records, tables

    if as_json:
        beats = [{"agent": a, "other": b, "probability": p} for (a, b), p in board.beats.items()]
        print_json({"cells": records(board), "beats": beats, "warnings": board.warnings})
        return
    for caption, (header, *rows) in tables(board):
        click.echo(caption)
        print_table(rows, header)
        click.echo()
    for warning in board.warnings:
        click.echo(f"Warning: {plain(warning)}")


def _report(folder: Path) -> None:
    if not find_spec("jinja2"):
        _say('No report.html. For that, run in a clone of evopolicygym: pip install ".[report]"')
        return
    from ...report import write_report

    write_report(folder, folder / "report.html", replays=False)
    _say(f"Wrote {folder / 'report.html'}")

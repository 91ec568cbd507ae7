"""`evopolicygym explore`."""

from pathlib import Path
from typing import Any

import click

from ..output import json_option

_POSITIVE = click.IntRange(min=1)
_SECONDS = click.FloatRange(0, 1e9, min_open=True)
_SEED = click.IntRange(0, 2**64 - 1)


@click.command("explore")
@click.argument("target", metavar="URL|MODULE:FACTORY")
@click.option(
    "--steps",
    "max_steps",
    type=_POSITIVE,
    help="Calls of step() in the search.  [default: 100000, or no limit with --time]",
)
@click.option(
    "--time",
    "max_seconds",
    type=_SECONDS,
    metavar="SECONDS",
    help="Of the search; shrinking comes after.  [default: no limit; 60 for a URL without --steps]",
)
@click.option("--resume", is_flag=True, help="Go on from the search in --out, for as long again.")
@click.option(
    "--workers", type=click.IntRange(1, 256), default=1, help="Processes, each with its own environment."
)
@click.option("--horizon", type=_POSITIVE, default=32, help="Most actions in an Episode.")
@click.option("--max-findings", type=_POSITIVE, default=16, help="Stop at this many different findings.")
@click.option("--seed", "search_seed", type=_SEED, metavar="N", default=2, help="The search's own seed.")
@click.option("--environment-seed", type=_SEED, metavar="N", default=1, help="The first seed for reset().")
@click.option(
    "--seeds", "environment_seed_count", type=_POSITIVE, default=1, help="How many seeds for reset()."
)
@click.option("--strategy", type=click.Choice(["coverage", "random", "evolution"]), default="coverage")
@click.option(
    "--cover", multiple=True, metavar="PACKAGE", help="Let the lines of this Python package guide the search."
)
@click.option("--dt", type=float, help="Seconds in a step.  [default: 1/60; 0.25 for a URL]")
@click.option(
    "--shrink-steps",
    "max_shrink_steps",
    type=click.IntRange(min=0),
    help="Further calls of step() to shorten each finding.  [default: 100000; 500 for a URL]",
)
@click.option(
    "--actions", "action_count", type=_POSITIVE, help="How many action ids, if the environment does not say."
)
@click.option(
    "--out",
    type=click.Path(file_okay=False, writable=True, path_type=Path),
    default="findings",
    help="Where to save the findings and the state of the search.",
)
@click.option(
    "--pytest",
    "with_tests",
    is_flag=True,
    help="Also save a regression test for each finding, as a URL always does.",
)
@click.option(
    "--setup", metavar="FILE.py", help="For a URL: a file with reset(), log_in(page) or check_NAME(page)."
)
@click.option(
    "--invariant",
    "invariants",
    multiple=True,
    metavar="JS",
    help="For a URL: an expression that must stay true.",
)
@click.option(
    "--ignore", multiple=True, metavar="TEXT", help="For a URL: what has this in its text is no finding."
)
@click.option(
    "--hang",
    "hang_seconds",
    type=_SECONDS,
    metavar="SECONDS",
    help="For a URL: how long a page may compute in a step.  [default: 5]",
)
@click.option(
    "--allow-host",
    "allow_hosts",
    multiple=True,
    metavar="HOST",
    help="For a URL: accept this host, though it is not loopback.",
)
@click.option(
    "--allow-origin",
    "allow_origins",
    multiple=True,
    metavar="ORIGIN",
    help="For a URL: let the page send requests there.",
)
@json_option
def command(
    target: str, out: Path, resume: bool, workers: int, with_tests: bool, as_json: bool, **settings: Any
) -> None:
    """Search a web page, or a resettable game or UI, for bugs.

    FACTORY() returns an object with reset(seed) and step(action, dt). Each finding is saved at once, and
    shrunk when the search ends; Ctrl-C ends it early. The exit status is 3 if there is one, and 0 if not.

    \b
    Examples:
      evopolicygym explore http://127.0.0.1:8000/
      evopolicygym explore game.py:Game --pytest
      evopolicygym explore game.py:Game --time 28800 --workers 4 --resume
    """
    from ..searches import run_search

    given = {name: value for name, value in settings.items() if value not in (None, ())}
    raise SystemExit(run_search(target, given, out, resume, workers, with_tests, as_json))

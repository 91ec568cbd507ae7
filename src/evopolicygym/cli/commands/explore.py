"""`evopolicygym explore`."""

from pathlib import Path
from typing import Any

import click

from ..output import json_option

FOUND = 3  # the exit status; 1 is an error and 2 is misuse

_UNCHANGED = (
    "Warning: no step changed the observation, so the search saw nothing. step() gets the action's id, an "
    "int, not its name; and features and coverage must follow the game's state."
)
_POSITIVE = click.IntRange(min=1)
_SEED = click.IntRange(0, 2**64 - 1)


@click.command("explore")
@click.argument("factory", metavar="MODULE:FACTORY")
@click.option("--steps", "max_steps", type=_POSITIVE, default=100_000, help="Calls of step() in the search.")
@click.option("--horizon", type=_POSITIVE, default=32, help="Most actions in an Episode.")
@click.option("--max-findings", type=_POSITIVE, default=16, help="Stop at this many different findings.")
@click.option("--seed", "search_seed", type=_SEED, metavar="N", default=2, help="The search's own seed.")
@click.option("--environment-seed", type=_SEED, metavar="N", default=1, help="The first seed for reset().")
@click.option(
    "--seeds", "environment_seed_count", type=_POSITIVE, default=1, help="How many seeds for reset()."
)
@click.option("--strategy", type=click.Choice(["coverage", "random", "evolution"]), default="coverage")
@click.option("--dt", type=float, default=1 / 60, show_default="1/60", help="Seconds in a step.")
@click.option(
    "--shrink-steps",
    "max_shrink_steps",
    type=click.IntRange(min=0),
    default=100_000,
    help="Further calls of step() to shorten each finding.",
)
@click.option("--actions", type=_POSITIVE, help="How many action ids, if the environment does not say.")
@click.option(
    "--out",
    type=click.Path(file_okay=False, writable=True, path_type=Path),
    default="findings",
    help="Where to save the traces and the network.",
)
@click.option("--pytest", "with_tests", is_flag=True, help="Also save a regression test for each finding.")
@json_option
def command(
    factory: str, actions: int | None, out: Path, with_tests: bool, as_json: bool, **settings: Any
) -> None:
    """Search a resettable game or UI for bugs.

    FACTORY() returns an object with reset(seed) and step(action, dt). Each finding is shrunk, replayed
    and saved. The exit status is 3 if there is one, and 0 if not.

    \b
    Example:
      evopolicygym explore game.py:Game --pytest
    """
    from ...errors import ConfigError
    from ...explore import ExploreConfig, explore
    from ...explore.adapter.contract import action_names
    from .. import traces

    with traces.opened(factory) as environment:
        if not (names := action_names(environment, actions)):
            raise ConfigError(f"{factory} has no action_names or action_count; add one, or pass --actions N")
        config = ExploreConfig(action_count=len(names), **settings)
        out.mkdir(parents=True, exist_ok=True)  # before anything is spent
        report = explore(environment, config, progress=traces.ProgressLines(config.max_steps))
    summary = traces.save_report(report, out, names, factory if with_tests else None)
    traces.print_report(summary, factory, as_json)
    if report.steps and not report.changed:
        click.echo(_UNCHANGED, err=True)
    if report.findings:
        raise SystemExit(FOUND)

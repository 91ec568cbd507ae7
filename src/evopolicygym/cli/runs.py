"""What the commands that start, resume or check a Run share."""

import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .._base.text import plain
from ..errors import ConfigError
from .options import Command, import_advice, settings_option
from .output import print_json, print_table

if TYPE_CHECKING:
    from ..results import RunResult

record_argument = click.argument("record", type=click.Path(exists=True, file_okay=False, path_type=Path))


def recorded_benchmark_options(command: Command) -> Command:
    """Adds the parameters `benchmark` and `options`, which override what a record names."""
    name = click.option(
        "--benchmark", metavar="NAME", help="The Benchmark, if the record's own name will not do."
    )
    return name(settings_option("--option", "options", help="An argument of that Benchmark.")(command))


def agent_options(command: Command) -> Command:
    """Adds the parameters that `agent_origin` takes."""
    options = [
        click.option("--agent", metavar="NAME[:MODEL]", help="The Agent.  [default: optimizer]"),
        settings_option("--agent-option", "agent_settings", help="An argument of the Agent's adapter."),
        click.option("--command", "line", metavar="SHELL_LINE", help="Any shell line as the Agent."),
        click.option(
            "--env", "variables", multiple=True, metavar="NAME", help="A variable that --command gets."
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def agent_origin(
    agent: str | None, settings: dict[str, Any], line: str | None, variables: tuple[str, ...]
) -> dict[str, Any]:
    """The Agent's fields of an `Origin`."""
    if line is None:
        if variables:
            raise ConfigError("--env goes with --command; an adapter names its own variables")
        return {"agent": agent or "optimizer", "agent_options": settings, "command": None}
    if agent or settings or not line.strip():
        raise ConfigError("give either --agent or a shell line with --command")
    if any("=" in name for name in variables):
        raise ConfigError("--env takes only a name, so that no value reaches the record; export the variable")
    from ..agents.shell import anchor, require_startable

    require_startable(line)
    return {"agent": None, "agent_options": {"inherited_environment": variables}, "command": anchor(line)[0]}


def host(record: Path, as_json: bool, carry_on: Callable[[], RunResult]) -> None:
    """See a Run to its end, and sum it up. The exit status is 1 when there is no final Program."""
    from ..record.summary import run_document
    from ..run import Record

    again = f"evopolicygym resume {shlex.quote(str(record))}"
    place = record.absolute()  # a simulator may change the directory
    try:
        result = carry_on()
    except KeyboardInterrupt:
        begun = (place / "run.json").exists()
        click.echo(f"\nInterrupted. Carry on with: {again}" if begun else "\nInterrupted.", err=True)
        sys.exit(130)
    document = run_document(Record(place).state)
    if as_json:
        print_json(document)
    else:
        print_table(_summary(result, document, record))
    if result.cause:
        click.echo(plain(result.cause.rstrip()), err=True)
        if result.terminal_reason == "agent_failed":
            click.echo(import_advice(result.cause, agent=True), err=True, nl=False)
    if document["resumable"]:
        close = "\nOr add --close to assess what there is." if result.submissions else ""
        click.echo(f"When that is mended, carry on with: {again}{close}", err=True)
    if document["resumable"] or not result.final_program:
        sys.exit(1)


def _summary(result: RunResult, document: dict[str, Any], record: Path) -> list[tuple[str, str]]:
    spent = sum(submission.episodes_used for submission in result.submissions)
    rows = [
        ("Benchmark", document["label"] or document["benchmark"]["id"]),
        ("Ended", result.terminal_reason),
        ("Spent", f"{spent} of {document['config']['episode_budget']} Episodes"),
        ("Submissions", str(len(result.submissions))),
    ]
    if usage := [
        f"{value:,} {name.replace('_', ' ')}" for name, value in document["agent"]["usage"].items() if value
    ]:
        rows.append(("Usage", ", ".join(usage)))
    if held_out := result.assessment:
        failures = f", {held_out.policy_failures} failed" if held_out.policy_failures else ""
        rows.append(
            (
                "Held-out score",
                f"{held_out.score:.6g} ({held_out.primary_metric}, {held_out.episodes} Episodes{failures})",
            )
        )
    rows += _figures(document)
    if result.final_submission_id:
        picked = ", Host-picked" if result.host_picked else ""
        rows.append(("Final Program", f"{record / 'final'} ({result.final_submission_id}{picked})"))
    return [*rows, ("Record", str(record))]


def _figures(document: dict[str, Any]) -> list[tuple[str, str]]:
    """What Feedback added, as far as it is known."""
    assessment, rows = document["assessment"] or {}, []
    for name, key in {
        "First Submission": "first_score",
        "Random play": "random_score",
        "Top": "top_score",
    }.items():
        if assessment.get(key) is not None:
            rows.append((name, f"{assessment[key]:.6g}"))
    if gain := assessment.get("gain"):
        interval = "" if gain["low"] is None else f" [{gain['low']:.4g}, {gain['high']:.4g}]"
        rows.append(("Gain", f"{gain['value']:+.6g}{interval}"))
    if document["reward"] is not None:
        rows.append(("Reward", f"{document['reward']:.3f}"))
    if curve := document["curve"]:
        rows.append(
            ("Curve", ", ".join(f"{point['score']:.4g} at {point['episodes_spent']}" for point in curve))
        )
    if document["same_episode"]:
        rows.append(("Caution", "every seed plays the same Episode, so nothing was held out"))
    return rows

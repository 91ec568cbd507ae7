"""What the command line shows and saves of a search or a Trace."""

import os
import shlex
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from itertools import groupby
from pathlib import Path
from typing import Any

import click

from .._text import plain
from ..errors import ConfigError
from ..explore import (
    DivergenceError,
    Progress,
    Report,
    Resettable,
    Trace,
    load_environment,
    play,
    regression_test,
    replay,
)
from ..explore.adapter.contract import action_names
from ..explore.saving.regression import name_of
from ..explore.strategies.noise import family_of
from .output import print_json, print_table

_SHOWN_FAMILIES = 8


def replay_trace(path: str | os.PathLike[str], factory: str | None, as_json: bool) -> None:
    """Replay a Trace file and print its steps. A divergence is an error that names the step and the field."""
    trace = Trace.load(path)
    if factory is None:  # a file never gets to say which code is run
        raise ConfigError(
            "a Trace is replayed on its environment; name that with --environment MODULE:FACTORY"
        )
    with opened(factory) as environment:
        names = action_names(environment)
        trace = _replay(trace, environment)
    if as_json:
        print_json({"reproduced": True} | _describe(trace, names))
        return
    played = zip(["(reset)", *_named(trace, names)], trace.observations, strict=True)
    rows = [(n, action, seen.reward, " ".join(seen.coverage)) for n, (action, seen) in enumerate(played)]
    print_table(rows, ("step", "action", "reward", "coverage"))
    ending = f"Finding: {trace.finding}" if trace.finding else f"Outcome: {trace.final.outcome}"
    click.echo(plain(f"\nEvery observation is as recorded. {ending}"))


def _replay(trace: Trace, environment: Resettable) -> Trace:
    try:
        return replay(trace, environment)
    except DivergenceError as error:
        if not trace.finding:
            raise
        # The first difference may come before the bug, and says nothing of whether that is still there.
        now = play(environment, trace.actions, seed=trace.environment_seed, dt=trace.dt).finding
        verdict = "still reproduces, but" if now == trace.finding else "no longer reproduces:"
        message = f"the finding {trace.finding!r} {verdict} {error}"
        raise DivergenceError(message, error.step, error.field) from error


@contextmanager
def opened(factory: str) -> Iterator[Resettable]:
    """The user's environment. What it prints goes to stderr, so that stdout holds only the result."""
    with redirect_stdout(sys.stderr):
        environment = load_environment(factory)
        try:
            yield environment
        finally:
            if callable(close := getattr(environment, "close", None)):
                close()


class ProgressLines:
    """A line for each new finding, and one about the search every few seconds."""

    def __init__(self, max_steps: int) -> None:
        self._max_steps, self._told, self._due = max_steps, 0, 0.0

    def __call__(self, progress: Progress) -> None:
        for finding in progress.findings[self._told :]:
            click.echo(plain(f"Found after {progress.steps:,} steps: {finding}"), err=True)
        self._told = len(progress.findings)
        if (now := time.monotonic()) >= self._due:
            self._due = now + 3
            counts = f"labels: {progress.labels:,}, findings: {self._told}"
            click.echo(f"Searching: {progress.steps:,} of {self._max_steps:,} steps, {counts}", err=True)


def save_report(report: Report, out: Path, names: Sequence[str], test_factory: str | None) -> dict[str, Any]:
    """Write the Traces, the network and, given a factory, the tests. Return the summary."""

    def saved(trace: Trace, name: str) -> dict[str, Any]:
        trace.save(path := out / f"{name}.json")
        return _describe(trace, names) | {"trace": str(path)}

    findings = [saved(trace, name_of(trace.finding)) | {"test": None} for trace in report.findings]
    if test_factory:
        for trace, finding in zip(report.findings, findings, strict=True):
            source = regression_test(trace, test_factory, directory=out, action_names=names)
            finding["test"] = str(_save_test(source, out, name_of(trace.finding)))
    report.policy.save(out / "network.json")
    return {
        "findings": findings,
        "best": saved(report.best, "best"),
        "network": str(out / "network.json"),
        "episodes": report.episodes,
        "steps": report.steps,
        "coverage": report.coverage,
    }


def _save_test(source: str, out: Path, name: str) -> Path:
    """A test that differs may have been edited, or guard another way to the bug: leave it, and add one."""
    path, number = out / f"test_{name}.py", 1
    while path.exists() and path.read_text("utf-8", errors="replace") != source:
        path = out / f"test_{name}_{(number := number + 1)}.py"
    path.write_text(source, "utf-8")
    return path


def print_report(summary: dict[str, Any], factory: str, as_json: bool) -> None:
    if as_json:
        print_json(summary)
        return
    for finding in summary["findings"]:
        runs = [(name, len(list(run))) for name, run in groupby(finding["action_names"])]
        rows = [
            ("Finding", finding["finding"]),
            ("Seed", finding["environment_seed"]),
            (
                "Actions",
                ", ".join(name + f" (x{n})" * (n > 1) for name, n in runs) or "none; it fails at reset",
            ),
            ("Replay", shlex.join(["evopolicygym", "replay", finding["trace"], "--environment", factory])),
        ]
        print_table(rows + ([("Test", shlex.join(["pytest", finding["test"]]))] if finding["test"] else []))
        click.echo()
    families = Counter(map(family_of, summary["coverage"])).most_common(_SHOWN_FAMILIES)
    kinds = ", ".join(f"{family or 'unnamed'} {number:,}" for family, number in families)
    best = summary["best"]
    print_table(
        [
            ("Findings", len(summary["findings"])),
            ("Steps", f"{summary['steps']:,} in {summary['episodes']:,} Episodes"),
            ("Labels", f"{len(summary['coverage']):,}" + f" ({kinds})" * bool(kinds)),
            ("Best", f"reward {best['total_reward']:.6g}, {best['outcome']} at step {len(best['actions'])}"),
        ]
    )


def _named(trace: Trace, names: Sequence[str]) -> list[str]:
    return [names[action] if action < len(names) else str(action) for action in trace.actions]


def _describe(trace: Trace, names: Sequence[str]) -> dict[str, Any]:
    return {
        "finding": trace.finding,
        "outcome": trace.final.outcome,
        "total_reward": trace.total_reward,
        "environment_seed": str(trace.environment_seed),
        "actions": trace.actions,
        "action_names": _named(trace, names),
    }

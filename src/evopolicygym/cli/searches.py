"""Run a search from the command line: its defaults, its signals, and what it prints."""

import os
import shlex
import signal
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import fields
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import click

from .._base.text import one_line, plain
from ..errors import ConfigError
from ..explore import ExploreConfig, Folder, Progress, Report, Resettable, Trace, explore, explore_in_parallel
from ..explore.adapter.actions import count_actions
from ..explore.adapter.factory import opened
from ..explore.strategies.noise import family_of
from ..explore.web import Site, WebPage
from ..explore.web.tab import DT
from .output import print_json, print_table
from .traces import describe, is_url, spelt_out

FOUND = 3  # the exit status; 1 is an error and 2 is misuse

_WEB_DEFAULTS: dict[str, Any] = {"dt": DT, "max_shrink_steps": 500}
_WEB_SECONDS = 60
_SHOWN_FAMILIES = 8
_UNCHANGED = (
    "no step changed the observation, so the search saw nothing. step() gets the action's id, an "
    "int, not its name; and features and coverage must follow the game's state."
)
_UNCHANGED_PAGE = "no step changed the page. Are its controls in a frame or a canvas, or behind a log-in?"


def run_search(
    target: str, given: dict[str, Any], out: Path, resume: bool, workers: int, with_tests: bool, as_json: bool
) -> int:
    """Search and print the result. `given` has the settings that the user gave. Returns the exit status."""
    site, config = _settings(target, given)
    factory: str | Callable[[], Resettable] = partial(WebPage, site) if site else target
    folder = Folder(out, tests_for=target if with_tests and not site else None)
    interruption, lines = _Interruption(), _ProgressLines(folder)
    options: dict[str, Any] = {"progress": lines, "out": folder, "resume": resume, "stop": interruption.asked}
    try:
        with (
            redirect_stdout(sys.stderr),
            interruption.handled(),
        ):  # what a game prints is no part of the result
            if workers > 1:
                report = explore_in_parallel(factory, config, workers=workers, **options)
            else:
                with opened(factory) as environment:
                    if not config.action_count and not count_actions(environment):
                        raise ConfigError(
                            f"{target} has no action_names or action_count; add one, or pass --actions N"
                        )
                    report = explore(environment, config, **options)
    except KeyboardInterrupt:
        lines.tell_what_is_kept()
        return 128 + interruption.number
    except Exception:
        lines.tell_what_is_kept()
        raise
    summary = _summary(report, folder)
    if as_json:
        print_json(summary)
    else:
        # `replay` takes none of a Site's settings, but the test has them all.
        _print(report, summary, None if site and site.settings else target)
    unchanged = [_UNCHANGED_PAGE if site else _UNCHANGED] if report.steps and not report.changed else []
    for warning in [*report.warnings, *unchanged]:
        click.echo(f"Warning: {one_line(warning)}", err=True)
    if report.findings:
        return FOUND
    return 128 + interruption.number if interruption.asked() else 0  # a search cut short is no clean bill


def _settings(target: str, given: dict[str, Any]) -> tuple[Site | None, ExploreConfig]:
    of_site = {field.name: given.pop(field.name) for field in fields(Site) if field.name in given}
    if not is_url(target):
        if of_site:
            raise ConfigError(
                "--setup, --invariant, --ignore, --hang and --allow-* go with a URL; one starts with http://"
            )
        limits: dict[str, Any] = {"max_steps": None} if "max_seconds" in given else {}
        return None, ExploreConfig(**limits | given)
    if "cover" in given or "action_count" in given:
        raise ConfigError(
            "--cover and --actions go with a factory; a page's own scripts and controls are used"
        )
    limits = {} if "max_steps" in given else {"max_steps": None, "max_seconds": _WEB_SECONDS}
    return Site(target, **of_site), ExploreConfig(**_WEB_DEFAULTS | limits | given)


class _Interruption:
    """The first Ctrl-C ends the search, and lets it shrink. A second one, or SIGTERM, ends all at once."""

    def __init__(self) -> None:
        self.number = 0

    def asked(self) -> bool:
        return self.number != 0

    @contextmanager
    def handled(self) -> Iterator[None]:
        before = {number: signal.signal(number, self._handle) for number in (signal.SIGINT, signal.SIGTERM)}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def _handle(self, number: int, frame: object) -> None:
        is_first, self.number = not self.number, number
        if not is_first or number != signal.SIGINT:
            raise KeyboardInterrupt
        os.write(2, b"\nStopping. Press Ctrl-C again to leave the findings unshrunk.\n")


class _ProgressLines:
    """A line for each new finding, and one about the search every few seconds."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._told, self._start, self._due = 0, time.monotonic(), 0.0

    def __call__(self, progress: Progress) -> None:
        for finding in progress.findings[self._told :]:
            click.echo(f"Found after {progress.steps:,} steps: {one_line(finding)}", err=True)
        self._told = len(progress.findings)
        if progress.shrinking:
            click.echo(f"Shrinking: {one_line(progress.shrinking)}", err=True)
        elif (seconds := time.monotonic() - self._start) >= self._due:
            self._due = seconds + max(3, seconds / 20)  # a night's search must not fill the screen
            counts = f"labels: {progress.labels:,}, findings: {self._told}"
            click.echo(f"Searching: {progress.steps:,} steps in {seconds:,.0f} s, {counts}", err=True)

    def tell_what_is_kept(self) -> None:
        if self._told:
            where = plain(str(self._folder.path))
            click.echo(
                f"Findings kept in {where}: {self._told}. Add --resume to go on and shrink them.", err=True
            )


def _summary(report: Report, folder: Folder) -> dict[str, Any]:
    def files(trace: Trace) -> dict[str, str | None]:
        test, screenshot = folder.find_test(trace.finding), folder.screenshot(trace.finding)
        return {
            "trace": str(folder.trace(trace.finding)),
            "test": str(test) if test else None,
            "screenshot": str(screenshot) if screenshot.exists() else None,
        }

    return {
        "findings": [describe(trace) | files(trace) for trace in report.findings],
        "best": describe(report.best) | {"trace": str(folder.best)},
        "network": str(folder.network),
        "episodes": report.episodes,
        "steps": report.steps,
        "coverage": report.coverage,
        "code": report.code,
        "warnings": report.warnings,
    }


def _print(report: Report, summary: dict[str, Any], replay_on: str | None) -> None:
    for trace, finding in zip(report.findings, summary["findings"], strict=True):
        runs = [(name, len(list(run))) for name, run in groupby(spelt_out(trace))]
        actions = ", ".join(name if count == 1 else f"{name} (x{count})" for name, count in runs)
        replay = ["evopolicygym", "replay", finding["trace"], "--environment", replay_on or ""]
        rows = {
            "Finding": trace.finding,
            "Detail": _gist(trace.detail),
            "Flaky": trace.flaky and "reproduced {} of {}".format(*finding["reproduced"]),
            "Seed": finding["environment_seed"],
            "Actions": actions or "none; it fails at reset",
            "Picture": finding["screenshot"],
            "Replay": replay_on and shlex.join(replay),
            "Test": finding["test"] and shlex.join(["pytest", finding["test"]]),
        }
        print_table((name, value) for name, value in rows.items() if value)
        click.echo()
    families = Counter(map(family_of, report.coverage)).most_common(_SHOWN_FAMILIES)
    kinds = ", ".join(f"{family or 'unnamed'} {number:,}" for family, number in families)
    best = report.best
    rows = {
        "Findings": str(len(report.findings)),
        "Steps": f"{report.steps:,} in {report.episodes:,} Episodes",
        "Labels": f"{len(report.coverage):,} ({kinds})" if kinds else "0",
        "Code": report.code and f"{len(report.code):,} lines or branches",
        "Best": f"reward {best.total_reward:.6g}, {best.final.outcome} at step {len(best.steps)}",
    }
    print_table((name, value) for name, value in rows.items() if value)


def _gist(detail: str) -> str:
    """As much as fits a line or two; the Trace has it all. A traceback has its point at the end."""
    gist = one_line(detail.splitlines()[-1] if detail.startswith("Traceback") else detail)
    return gist if len(gist) <= 200 else f"{gist[:200]}..."

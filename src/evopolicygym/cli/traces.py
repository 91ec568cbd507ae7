"""What the command line shows of a Trace."""

import os
import sys
from contextlib import redirect_stdout
from functools import partial
from typing import Any

import click

from .._base.text import plain
from ..errors import ConfigError
from ..explore import DivergenceError, Resettable, Trace, replay
from ..explore.adapter.factory import opened
from ..explore.playing.replay import attempts, recurs
from ..explore.playing.runner import borrow
from ..explore.web import WebPage
from .output import print_json, print_table


def is_url(target: str) -> bool:
    return "://" in target


def replay_trace(path: str | os.PathLike[str], target: str | None, as_json: bool) -> None:
    """Replay a Trace file and print its steps. A divergence is an error that names the step and the field."""
    trace = Trace.load(path)
    if target is None:  # a file never gets to say which code is run, or which server is reached
        raise ConfigError(
            "a Trace is replayed on its environment; name that with --environment MODULE:FACTORY or URL"
        )
    factory = partial(WebPage, target) if is_url(target) else target
    with redirect_stdout(sys.stderr), opened(factory) as environment:
        trace = _replay(trace, environment)
    if as_json:
        print_json(describe(trace) | {"reproduced": True})
        return
    played = zip(["(reset)", *spelt_out(trace)], trace.observations, strict=True)
    rows = [(n, action, seen.reward, " ".join(seen.coverage)) for n, (action, seen) in enumerate(played)]
    print_table(rows, ("step", "action", "reward", "coverage"))
    compared = "observation" if getattr(environment, "repeatable", True) else "outcome"
    ending = f"Finding: {trace.finding}" if trace.finding else f"Outcome: {trace.final.outcome}"
    click.echo(plain(f"\nEvery {compared} is as recorded. {ending}\n{trace.detail}".rstrip()))


def _replay(trace: Trace, environment: Resettable) -> Trace:
    try:
        return replay(trace, environment)
    except DivergenceError as error:
        if not trace.finding:
            raise
        # The first difference may come before the bug, and says nothing of whether that is still there.
        with borrow(environment, trace.dt) as runner:
            shows = any(recurs(runner, trace) for _ in range(attempts(trace)))
        verdict = "still reproduces, but" if shows else "no longer reproduces:"
        message = f"the finding {trace.finding!r} {verdict} {error}"
        raise DivergenceError(message, error.step, error.field) from error


def spelt_out(trace: Trace) -> list[str]:
    """Each step as its action's name, and its argument if it has one."""
    return [f"{move[0]} {move[1]!r}" if isinstance(move, tuple) else str(move) for move in trace.script]


def describe(trace: Trace) -> dict[str, Any]:
    return {
        "finding": trace.finding,
        "detail": trace.detail,
        "reproduced": trace.reproduced,
        "outcome": trace.final.outcome,
        "total_reward": trace.total_reward,
        "environment_seed": str(trace.environment_seed),
        "actions": trace.actions,
        "action_names": [str(move[0] if isinstance(move, tuple) else move) for move in trace.script],
        "arguments": [step.argument for step in trace.steps],
    }

"""`evopolicygym check`"""

import sys
from typing import Any

import click

from ..._base.text import plain
from ..options import benchmark_argument
from ..output import json_option, print_json, results_only


@click.command()
@benchmark_argument
@json_option
def command(benchmark: str, options: dict[str, Any], as_json: bool) -> None:
    """Test that a Benchmark, or a suite, keeps the contract.

    Catches observations unlike their space, overlapping splits, non-determinism, state shared between
    Episodes, a feedback() that raises, a seed in Feedback, and a failure that outscores legal play.
    Exits with 1 if it finds any.

    \b
    Example:
      evopolicygym check my_benchmark.py:benchmark
    """
    from dataclasses import asdict

    from ...authoring import check_benchmark
    from ...catalog import expand_suites

    names = expand_suites([benchmark])
    documents = []
    for name in names:
        with results_only():
            report = check_benchmark(_load(name, options))
        documents.append({"passed": report.passed, **asdict(report)})
        if not as_json:
            verdict = f"{report.benchmark_id}: {'passed' if report.passed else 'FAILED'}"
            click.echo(plain("\n\n".join([verdict, *map(str, report.issues)])))
    passed = all(document["passed"] for document in documents)
    if as_json:
        print_json(documents[0] if names == [benchmark] else {"passed": passed, "benchmarks": documents})
    sys.exit(not passed)


def _load(name: str, options: dict[str, Any]) -> Any:
    """Where the author's own code raised, the traceback comes before the one-line error."""
    from ..._base.loading import users_traceback
    from ...catalog import load_benchmark
    from ...errors import EvoPolicyGymError

    try:
        return load_benchmark(name, options)
    except EvoPolicyGymError as error:
        if ":" in name or name.endswith(".py"):
            click.echo(plain(users_traceback(error.__cause__)), err=True, nl=False)
        raise

"""`evopolicygym describe`"""

from typing import Any

import click

from ..._base.text import plain
from ..options import benchmark_argument
from ..output import json_option, print_json


@click.command()
@benchmark_argument
@click.option("--budget", type=click.IntRange(min=1), default=128, help="Training Episodes of the Run.")
@json_option
def command(benchmark: str, options: dict[str, Any], budget: int, as_json: bool) -> None:
    """Show what the Agent would be told about a Benchmark.

    With --json: the Benchmark's spec, and that text as "task".

    \b
    Example:
      evopolicygym describe Acrobot-v1
    """
    from ..._base.json_values import to_json
    from ...catalog import load_benchmark
    from ...run import simple_config
    from ...run.task import task_text

    spec = load_benchmark(benchmark, options).spec
    text = task_text(spec, simple_config(budget))
    if as_json:
        print_json(to_json(spec.as_dict()) | {"environment_digest": spec.environment_digest, "task": text})
    else:
        click.echo(plain(text.expandtabs()))

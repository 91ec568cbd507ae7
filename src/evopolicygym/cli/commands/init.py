"""`evopolicygym init`"""

import shlex
from pathlib import Path
from typing import Any

import click

from ..._base.text import plain
from ..options import benchmark_argument
from ..output import json_option, print_json


@click.command()
@benchmark_argument
@click.argument("directory", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@json_option
def command(benchmark: str, options: dict[str, Any], directory: Path, as_json: bool) -> None:
    """Write a starter Program that plays random legal Actions.

    Its policy.py explains the Benchmark's spaces. An existing policy.py is never replaced.

    \b
    Example:
      evopolicygym init CartPole-v1 my-policy
    """
    from ...catalog import load_benchmark
    from ...errors import ConfigError
    from ...starter import starter_program

    path = directory / "policy.py"
    if path.exists():
        raise ConfigError(f"{path} exists already; name another directory, or remove that file")
    program = starter_program(load_benchmark(benchmark, options).spec)
    directory.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as file:
        file.write(program.read_bytes("policy.py"))
    if as_json:
        print_json({"path": str(path), "program_digest": program.digest})
        return
    click.echo(plain(str(path)))
    click.echo(plain(f"Try it: evopolicygym evaluate {shlex.join([str(directory), benchmark])}"), err=True)

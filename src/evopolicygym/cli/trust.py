"""The Benchmark of a record that `report`, `replay` or `export` reads. The record may come from anyone."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from .options import Command
from .runs import recorded_benchmark_options

if TYPE_CHECKING:
    from ..authoring import Benchmark
    from ..record import Record


def benchmark_options(command: Command) -> Command:
    """Adds the parameters that `benchmark_of` takes."""
    trust = click.option("--trust", is_flag=True, help="Run the Benchmark's code that the record names.")
    return recorded_benchmark_options(trust(command))


def benchmark_of(given: Mapping[str, Any]) -> Callable[[Record], Benchmark]:
    from ..run.installed import installed_benchmark
    from ..run.reopen import recorded_benchmark

    if given["trust"] or given["benchmark"]:
        return partial(recorded_benchmark, name=given["benchmark"], options=given["options"])
    return partial(installed_benchmark, options=given["options"])

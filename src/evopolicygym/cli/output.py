"""Results go to stdout, as a table or one JSON document. Everything else goes to stderr."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout

import click

from .._base.text import one_line

_diverted = ExitStack()


@contextmanager
def results_only() -> Iterator[None]:
    """Meanwhile, what simulators print goes to stderr, from native code too."""
    import ctypes

    with ExitStack() as stack:
        stack.callback(os.close, stdout := os.dup(1))
        stack.callback(os.dup2, stdout, 1)
        stack.callback(ctypes.CDLL(None).fflush, None)
        stack.enter_context(redirect_stdout(sys.stderr))
        os.dup2(2, 1)
        yield


def _until_printed(ctx: click.Context, param: click.Parameter, as_json: bool) -> bool:
    if as_json:
        ctx.call_on_close(_diverted.close)
        _diverted.enter_context(results_only())
    return as_json


json_option = click.option(
    "--json", "as_json", is_flag=True, callback=_until_printed, help="Print one JSON document."
)


def print_json(document: object) -> None:
    from .._base.json_values import pretty

    _diverted.close()
    click.echo(pretty(document), nl=False)


def print_table(rows: Iterable[Sequence[object]], header: Sequence[str] = ()) -> None:
    """Print aligned columns. Floats get six significant digits, and None a dash."""
    table = [[_cell(value) for value in row] for row in ([header, *rows] if header else rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        click.echo("  ".join(map(str.ljust, row, widths, strict=False)).rstrip())


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    return "-" if value is None else one_line(str(value))


@contextmanager
def counter(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yields a function that shows how much is done, on a terminal only."""
    live, shown = sys.stderr.isatty(), 0.0

    def show(done: int) -> None:
        nonlocal shown
        if live and time.monotonic() - shown > 0.1:
            shown = time.monotonic()
            click.echo(f"\r{label} {done}/{total}", nl=False, err=True)

    try:
        show(0)
        yield show
    finally:
        if live:
            click.echo("\r\x1b[K", nl=False, err=True)

"""A table at the foot of a terminal that is drawn again in place, while lines scroll by above it."""

import shutil
import sys
from collections.abc import Mapping

import click

from .._base.text import one_line, plain


class LiveTable:
    """Where stderr is no terminal, only the lines are printed."""

    def __init__(self) -> None:
        self._height = 0

    def say(self, text: str) -> None:
        click.echo(self._eraser() + plain(text), err=True)

    def show(self, rows: Mapping[str, str]) -> None:
        if not sys.stderr.isatty():
            return
        width, height = shutil.get_terminal_size()
        widest = max(map(len, rows))
        lines = [f"{one_line(name):<{widest}}  {one_line(status)}" for name, status in rows.items()]
        if len(lines) >= height:
            lines[height - 2 :] = [f"and {len(lines) - height + 2} more"]
        # Wrapping is off meanwhile, so that each row takes one line whatever its characters.
        table = "".join(f"{line[: width - 1]}\n" for line in lines)
        click.echo(f"{self._eraser()}\x1b[?7l{table}\x1b[?7h", nl=False, err=True)
        self._height = len(lines)

    def _eraser(self) -> str:
        height, self._height = self._height, 0
        return f"\x1b[{height}F\x1b[J" if height else ""

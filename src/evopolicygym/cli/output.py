"""Results go to stdout, as a table or one JSON document. Everything else goes to stderr."""

from collections.abc import Iterable, Sequence

import click

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")


def plain(text: str) -> str:
    """Show control characters as escapes, so that text from an Agent or a Policy cannot drive the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def print_json(document: object) -> None:
    from .._json import pretty

    click.echo(pretty(document), nl=False)


def print_table(rows: Iterable[Sequence[object]], header: Sequence[str] = ()) -> None:
    """Print aligned columns. Floats get six significant digits, and None a dash."""
    table = [[_cell(value) for value in row] for row in ([header, *rows] if header else rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    return "-" if value is None else plain(" ".join(str(value).splitlines()))

"""`evopolicygym list`"""

import click

from ..output import json_option, print_json, print_table


@click.command()
@click.argument("word", default="")
@json_option
def command(word: str, as_json: bool) -> None:
    """Show the installed Benchmarks.

    WORD keeps those with that word in their name, or the members of the suite of that name.

    \b
    Example:
      evopolicygym list cartpole
    """
    from ...catalog import install_hint, installed, suites
    from ...errors import BenchmarkError, suggestion

    known, offered = suites(), installed()
    matches = sorted(name for name in offered if word.lower() in name.lower())
    names = [name for name in known[word] if name in offered] if word in known else matches
    if not names:
        hint = install_hint(word) or suggestion(word, [*offered, *known])
        raise BenchmarkError(f"no installed Benchmark matches {word!r}.{hint}")
    rows = [(name, offered[name], [suite for suite in known if name in known[suite]]) for name in names]
    header = ("benchmark", "package", "suites")
    if as_json:
        print_json([dict(zip(header, row, strict=True)) for row in rows])
    else:
        print_table([(name, package, ", ".join(among) or None) for name, package, among in rows], header)

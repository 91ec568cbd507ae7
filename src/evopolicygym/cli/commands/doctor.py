import platform
import sys

import click

from ..output import json_option, print_json, print_table


@click.command()
@json_option
def command(as_json: bool) -> None:
    """Show what the sandbox can enforce on this machine.

    It tries each promise in a small Run. The exit status is 1 if one cannot be kept.

    \b
    Example:
      evopolicygym doctor
    """
    from ..._base.version import __version__
    from ..diagnosis import diagnose

    found = diagnose()
    machine = {
        "evopolicygym": __version__,
        "python": platform.python_version(),
        "system": platform.platform(),
    }
    if as_json:
        print_json({**machine, "enforced": [p.name for p in found if not p.obstacle], "promises": found})
    else:
        click.echo("evopolicygym {evopolicygym}, Python {python}, {system}\n".format(**machine))
        rows = [(p.name, "no" if p.obstacle else "yes", p.meaning) for p in found]
        print_table(rows, header=("Promise", "Kept", "Meaning"))
        for promise in found:
            if promise.obstacle:
                click.echo(f"\n{promise.name}: {promise.obstacle}.\n{promise.way_out}.")
    sys.exit(any(promise.obstacle for promise in found))

import platform
import sys
from pathlib import Path

import click

from ..output import json_option, print_json, print_table


@click.command()
@click.argument("folder", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path))
@json_option
def command(folder: Path | None, as_json: bool) -> None:
    """Show what the sandbox can enforce on this machine.

    It tries each promise, NumPy and the Session's command in a small Run, in the FOLDER that is to hold
    your records: by default ./runs, or this one if there is none. The exit status is 1 if one cannot be kept.

    \b
    Example:
      evopolicygym doctor
    """
    from ..._base.version import __version__
    from ...execution.linux.promises import way_out
    from ..diagnosis import diagnose

    found = diagnose(folder or Path("runs" if Path("runs").is_dir() else "."))
    broken = [promise for promise in found if promise.obstacle]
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
        for obstacle in dict.fromkeys(promise.obstacle for promise in broken):
            click.echo(f"\n{', '.join(p.name for p in broken if p.obstacle == obstacle)}: {obstacle}.")
        if broken:
            click.echo(f"{way_out(broken)}.")
    sys.exit(bool(broken))

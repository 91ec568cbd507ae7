"""The `evopolicygym` command."""

import importlib
import pkgutil
import sys

import click

from .._base.supervision import supervised
from .._base.text import plain
from .._base.version import __version__
from ..errors import EvoPolicyGymError, suggestion
from . import commands


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in (names := self.list_commands(ctx)):
            ctx.fail(f"There is no command {cmd_name!r}.{suggestion(cmd_name, names)}")
        command: click.Command = importlib.import_module(f"{commands.__name__}.{cmd_name}").command
        return command


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(__version__)
def evopolicygym() -> None:
    """Measure how well a coding Agent evolves a Policy on a budget of Episodes.

    \b
    Example:
      evopolicygym run CartPole-v1
    """


def main() -> None:
    if sys.argv[1:2] == ["explore"]:  # it counts each Ctrl-C, and a supervisor would pass on a second
        _run_command()
    else:
        supervised(_run_command, _report_fault)


def _report_fault(cause: str) -> None:
    click.echo(f"Error: {plain(cause)}", err=True)
    if sys.argv[1:2] in (["run"], ["resume"], ["serve"]):
        click.echo("What the record holds is safe. Carry on with: evopolicygym resume RECORD", err=True)


def _run_command() -> None:
    try:
        evopolicygym(prog_name="evopolicygym")
    except (EvoPolicyGymError, OSError) as error:
        click.echo(f"Error: {plain(str(error))}", err=True)
        sys.exit(1)

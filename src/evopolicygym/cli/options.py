"""Arguments and options that several commands share."""

import ast
import functools
import json
import math
import re
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .._base.infinity import spelled_out
from ..errors import ConfigError

if TYPE_CHECKING:
    from ..program import Program

Command = Callable[..., Any]

# In any case: "False" left as text would count as true.
_WORDS: dict[str, Any] = {"true": True, "false": False, "none": None, "null": None}
_WORDS |= {"inf": math.inf, "infinity": math.inf, "-inf": -math.inf, "-infinity": -math.inf}


def _settings(ctx: click.Context, param: click.Parameter, pairs: tuple[str, ...]) -> dict[str, Any]:
    settings = {}
    for pair in pairs:
        key, equals, text = (part.strip() for part in pair.partition("="))
        if not key or not equals:
            raise click.BadParameter(f"{pair!r} is not of the form KEY=VALUE")
        settings[key] = spelled_out(_value(text))  # so that a record can hold it
    return settings


def _value(text: str) -> Any:
    """JSON, one of `_WORDS`, or a list or dict as Python writes it. Anything else is text."""
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    with suppress(ValueError):
        return json.loads(text)
    if text.startswith(("(", "[", "{")):
        with suppress(SyntaxError, ValueError, TypeError):
            literal = ast.literal_eval(_Words().visit(ast.parse(text, mode="eval")))
            return json.loads(json.dumps(literal))  # a tuple becomes the list that a record would give back
    return text


class _Words(ast.NodeTransformer):
    """Reads `_WORDS` inside a literal, also as `math.inf` or `float("inf")`."""

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.Name | ast.Attribute | ast.Call):
            word = re.sub(r"^(math|np|numpy)\.|^float\('|'\)$", "", ast.unparse(node)).lower()
            return ast.Constant(_WORDS[word]) if word in _WORDS else node
        return super().visit(node)


def settings_option(*names: str, help: str) -> Callable[[Command], Command]:
    """A repeatable KEY=VALUE option that arrives as a dict. A value is JSON, or else text."""
    return click.option(*names, multiple=True, metavar="KEY=VALUE", callback=_settings, help=help)


def benchmark_argument(command: Command) -> Command:
    """Adds the parameters `benchmark` (a name) and `options` (its keyword arguments)."""
    options = settings_option("--option", "options", help="An argument of the Benchmark, such as gravity=-5.")
    return click.argument("benchmark")(options(command))


SEED = click.IntRange(0, 2**64 - 1)
episode_timeout_option = click.option(
    "--episode-timeout",
    type=click.FloatRange(min=0, min_open=True),
    default=30.0,
    help="Seconds of the Policy's own time in one Episode.",
)
workers_option = click.option(
    "--workers", type=click.IntRange(min=1), help="Episodes at once.  [default: as many as pay]"
)

_GRANTS = {
    "packages": ("--allow-package", "NAME", "Let Policies and the Agent import this installed package."),
    "paths": ("--allow-path", "PATH", "Let the Agent read and run this file or folder."),
    "hosts": ("--allow-host", "HOST[:PORT]", "Let the Agent reach this host."),
    "waive": ("--waive", "PROMISE", "Do without a promise that this machine cannot keep; see `doctor`."),
}


def execution_options(command: Command) -> Command:
    """Adds the parameter `execution`, which is None when no option asks for anything but the default."""

    @functools.wraps(command)
    def with_execution(unsafe: bool, memory_mib: int | None, **parameters: Any) -> Any:
        from ..execution import ProcessExecution, SandboxExecution

        settings = {name: values for name in _GRANTS if (values := parameters.pop(name))}
        if memory_mib:
            settings["memory_bytes"] = memory_mib * 2**20
        if unsafe and settings:
            raise click.UsageError("--unsafe confines nothing, so it takes no other sandbox option.")
        sandbox = SandboxExecution(**settings) if settings else None
        return command(execution=ProcessExecution.unsafe() if unsafe else sandbox, **parameters)

    options = [
        *(
            click.option(flag, name, multiple=True, metavar=metavar, help=text)
            for name, (flag, metavar, text) in _GRANTS.items()
        ),
        click.option("--memory-mib", type=click.IntRange(min=1), help="A Policy's memory.  [default: 2048]"),
        click.option("--unsafe", is_flag=True, help="Run Policies and the Agent with no sandbox."),
    ]
    decorated: Command = with_execution
    for option in reversed(options):
        decorated = option(decorated)
    return decorated


def import_advice(failure: str, *, agent: bool = False) -> str:
    """A line on how to grant what the sandbox has made to look missing, or ""."""
    if not (missing := re.search(r"No module named '(\w+)", failure, re.ASCII)):
        return ""
    if find_spec(name := missing[1]):
        return f"{name} is installed, but the sandbox hides it. Add --allow-package {name}.\n"
    return f"If {name} lies beside the Agent's script, add --allow-path with that folder.\n" if agent else ""


def load_program(path: Path) -> Program:
    """A folder, the policy.py in one, or a single Python file of any other name."""
    from ..program import Program

    if not path.exists():
        raise ConfigError(f"there is no Program at {path}; `evopolicygym init BENCHMARK {path}` writes one")
    if path.is_file() and path.suffix.lower() == ".py" and path.name != "policy.py":
        return Program({"policy.py": path.read_bytes()})
    return Program.from_directory(path.parent if path.name == "policy.py" else path)

"""What a plan must know of a Benchmark. It is found out by the interpreter that will play it."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._base.children import Child, join_parent
from .._base.endings import ending
from .._base.version import __version__
from ..authoring import BenchmarkSpec
from ..catalog import load_benchmark
from ..errors import BenchmarkError, ConfigError, EvoPolicyGymError
from ..evaluation.plans import evaluation_plan
from ..record import Record, RunConfig
from ..run.identity import naming_changes, private_options, require_same_rewards
from ..run.reopen import recorded_benchmark


@dataclass(frozen=True)
class Survey:
    spec: BenchmarkSpec
    drawn: tuple[str, ...]
    """The private options that the file leaves open, so that each repeat has its own."""
    numbered: bool
    """Whether the file gives one, and so must stay out of the Agents' reach."""


def survey(name: str, options: dict[str, Any], config: RunConfig) -> Survey:
    benchmark = load_benchmark(name, options)
    for split in {stage.split for stage in (config, config.validation, config.assessment) if stage}:
        evaluation_plan(benchmark, split, 0, 1)
    private = private_options(benchmark)
    drawn = tuple(option for option in private if type(options.get(option)) is not int)
    return Survey(benchmark.spec, drawn, numbered=len(drawn) < len(private))


def check_rewards(name: str, options: dict[str, Any], path: Path) -> None:
    record = Record(path)
    benchmark = recorded_benchmark(record, name, options)
    with naming_changes(record, benchmark):
        require_same_rewards(record, benchmark)


def require_interpreter(python: str) -> None:
    question = [python, "-P", "-c", "import evopolicygym; print(evopolicygym.__version__)"]
    try:
        version = subprocess.run(question, capture_output=True, text=True, timeout=60).stdout.strip()
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ConfigError(f"cannot start the interpreter {python}: {error}") from error
    if version != __version__:
        raise ConfigError(
            f"{python} needs evopolicygym {__version__}, and has {version or 'none'}; install it there"
        )


def call_in[**P, T](python: str | None, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    if not python:
        return function(*args, **kwargs)
    with tempfile.TemporaryFile() as log, closing(Child("experiment.survey", log, python)) as child:
        with suppress(EOFError, ConnectionError):
            child.connection.send((function, args, kwargs))
            if isinstance(answer := child.connection.recv(), EvoPolicyGymError):
                raise answer
            return answer  # type: ignore[no-any-return]
        status = child.process.wait()
        log.seek(0)
        last_words = log.read().decode(errors="replace").strip().rpartition("\n")[2]
    raise BenchmarkError(f"{python} ended with {ending(status)}: {last_words:.300}")


def main() -> None:
    connection = join_parent()
    function, args, kwargs = connection.recv()
    try:
        answer = function(*args, **kwargs)
    except EvoPolicyGymError as error:
        answer = error
    sys.stdout.flush()
    connection.send(answer)

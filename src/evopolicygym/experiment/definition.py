"""What an Experiment is to run, as values and as a TOML file."""

import dataclasses
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping
from contextlib import chdir, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Self

from msgspec import Meta

from .._base.fields import Checked, EpisodeCount, Finite, Positive, Seed, Text, as_meant, instance_of
from .._base.files import StrPath
from .._base.infinity import spelled_out
from ..analysis.terms import GRANTS
from ..errors import ConfigError, EvoPolicyGymError, suggestion
from ..execution.linux.sandbox import SandboxExecution
from ..policy import detaching
from ..record import RunConfig, ValidationConfig
from ..record.experiment import RANDOM
from ..run import simple_config


@detaching("options")
@dataclass(frozen=True)
class BenchmarkEntry(Checked):
    name: Text
    """A Benchmark or a suite, as on the command line."""
    label: Text | None = None
    """What the leaderboard calls it. None: its name."""
    options: dict[str, Any] = field(default_factory=dict)
    program: Text | None = None
    """The folder of the Program to start from. None: random play."""
    target: Finite | None = None
    """The score that normalises to 1. None: the Benchmark's own top, or the best Agent's mean."""
    python: Text | None = None
    """The interpreter of a virtual environment that has this package and the simulator. None: this one."""

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "options", spelled_out(self.options))  # a record cannot hold infinity


@detaching("options", "sandbox")
@dataclass(frozen=True, kw_only=True)
class AgentEntry(Checked):
    agent: Text | None = None
    options: dict[str, Any] = field(default_factory=dict)
    """The adapter's arguments, such as `model`."""
    command: Text | None = None
    """A shell line, in place of `agent`."""
    env: tuple[Text, ...] = ()
    """The names of variables that `command` gets."""
    skills: tuple[Text, ...] = ()
    sandbox: dict[str, tuple[Text, ...]] = field(default_factory=dict)
    """`paths`, `writable_paths` and `hosts` for this Agent alone."""
    max_concurrent: Positive | None = None
    """How many of its Runs may be under way at once."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.agent:
            strays = [key for key in self.options if self.command or suggestion(key, AGENT_KEYS)]
            _require_known(strays, AGENT_KEYS)
        if bool(self.agent) == bool(self.command and self.command.strip()):
            raise ConfigError(
                'give either an adapter, as in agent = "optimizer", or command = "a shell line"'
            )
        if self.env and not self.command:
            raise ConfigError("env goes with command; an adapter names its own variables")
        if any("=" in name for name in self.env):
            raise ConfigError("env takes only names, so that no value reaches a record; export the variable")
        _require_known(self.sandbox, GRANTS)


def _benchmarks(values: object, name: str) -> tuple[BenchmarkEntry, ...]:
    if not isinstance(values, list | tuple) or not values:
        raise ConfigError(f'{name} takes a list of at least one, such as ["CartPole-v1"]')
    return tuple(v if isinstance(v, BenchmarkEntry) else BenchmarkEntry(v) for v in values)


def _agents(values: object, name: str) -> dict[str, AgentEntry]:
    if not isinstance(values, Mapping) or not values:
        raise ConfigError(f'{name} takes at least one, such as [agents.baseline] with agent = "optimizer"')
    for label in values:
        if not isinstance(label, str) or label.strip() in ("", RANDOM):
            raise ConfigError(f"an Agent cannot be called {label!r}")
    return {label: instance_of(AgentEntry)(entry, f"{name}.{label}") for label, entry in values.items()}


@detaching("agents")
@dataclass(frozen=True, kw_only=True)
class Experiment(Checked):
    """Every Agent on every Benchmark, `repeats` times."""

    benchmarks: Annotated[tuple[BenchmarkEntry, ...], _benchmarks]
    """A name stands for its `BenchmarkEntry`."""
    agents: Annotated[Mapping[str, AgentEntry], _agents]
    """By the label that the leaderboard shows."""
    repeats: Annotated[int, Meta(ge=1, le=1000)] = 1
    blind: bool = False
    """Whether each Agent gets a twin that sees no Feedback."""
    run: RunConfig = field(default_factory=simple_config)
    sandbox: SandboxExecution = field(default_factory=SandboxExecution)
    seed: Seed | None = field(default=None, repr=False)
    """None: a secret one is drawn. From a guessable seed anyone can compute the held-out Episodes."""
    file: Path | None = None
    """Relative paths start from its folder, or without one from the current directory."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.run.assessment:
            raise ConfigError("an Experiment compares held-out scores, so its Runs need an Assessment")
        if self.run.seed is not None:
            raise ConfigError("each Run's seed comes from the Experiment's; give that one instead")
        assessment = dataclasses.replace(self.run.assessment, references=True)  # they set the scale
        vars(self)["run"] = dataclasses.replace(self.run, assessment=assessment)

    @property
    def directory(self) -> Path:
        return self.file.parent if self.file else Path.cwd()

    @classmethod
    def from_file(cls, path: StrPath) -> Self:
        file = Path(path).absolute()
        with located(str(path)):
            table = _read(file)
            _require_known(table, _TOP)
            with located("[run]"):
                table["run"] = _run(_table(table.get("run", {})))
            with located("[sandbox]"), chdir(file.parent):
                table["sandbox"] = _build(SandboxExecution, table.get("sandbox", {}))
            if isinstance(benchmarks := table.get("benchmarks"), list):
                with located("benchmarks"):
                    benchmarks = [_build(BenchmarkEntry, b) if isinstance(b, dict) else b for b in benchmarks]
            if isinstance(agents := table.get("agents"), dict):
                agents = {label: _agent(label, entry) for label, entry in agents.items()}
            table |= {"benchmarks": benchmarks, "agents": agents, "file": file}
            return cls(**as_meant(cls, table))


def _names(kind: Any) -> list[str]:
    return [item.name for item in dataclasses.fields(kind)]


_TOP = [name for name in _names(Experiment) if name != "file"]
AGENT_KEYS = [name for name in _names(AgentEntry) if name != "options"]


@contextmanager
def located(place: str) -> Iterator[None]:
    """Say where in the file an error lies, by the file's names and not those of our classes."""
    try:
        yield
    except EvoPolicyGymError as error:
        message = re.sub(r"^(\w+(Entry|Config|Execution|Counts)|Experiment)\.", "", str(error))
        raise type(error)(f"{place}: {message}") from error


def _read(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text := file.read_text("utf-8-sig"))
    except UnicodeError as error:
        raise ConfigError("this is not UTF-8 text; save it again with that encoding") from error
    except tomllib.TOMLDecodeError as error:
        number = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(number[1]) - 1 if number else -1]  # its repr shows unseen characters
        hint = ". Write paths with /" if "\\" in line else ""
        raise ConfigError(f"this is not valid TOML: {error}: {line!r:.100}{hint}") from error
    except OSError as error:
        raise ConfigError(f"cannot read it: {error.strerror}") from error


def _table(value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ConfigError(f"this must be a table of keys, not {value!r:.60}")
    return value


def _require_known(keys: Collection[str], known: Collection[str]) -> None:
    for key in keys:
        if key not in known:
            hint = " It belongs at the top of the file, before any [table]." if key in _TOP else ""
            hint = hint or suggestion(key, known) or f" The keys are: {', '.join(known)}."
            raise ConfigError(f"there is no key {key!r}.{hint}")


def _build(kind: Any, table: object) -> Any:
    _require_known(table := _table(table), _names(kind))
    try:
        return kind(**as_meant(kind, table))
    except EvoPolicyGymError:
        raise
    except TypeError as error:  # a key is missing, or a number stands for a list
        raise ConfigError(str(error).rpartition("() ")[2]) from error


@dataclass(frozen=True)
class _Counts(Checked):
    budget: EpisodeCount = 128
    validation: Annotated[int, Meta(ge=0, le=1_000_000)] = 16
    assessment: EpisodeCount = 32
    max_candidates: Positive = ValidationConfig.max_candidates
    curve: bool = False


def _run(table: dict[str, Any]) -> RunConfig:
    others = [name for name in _names(RunConfig) if name not in ("episode_budget", "seed", *_names(_Counts))]
    _require_known(table, [*_names(_Counts), *others])
    table = as_meant(_Counts, as_meant(RunConfig, table))
    counts = _Counts(**{key: value for key, value in table.items() if key not in others})
    settings = {key: value for key, value in table.items() if key in others}
    config = simple_config(
        counts.budget, counts.validation, counts.assessment, curve=counts.curve, **settings
    )
    if not config.validation:
        return config
    return dataclasses.replace(
        config, validation=dataclasses.replace(config.validation, max_candidates=counts.max_candidates)
    )


def _agent(label: str, table: object) -> AgentEntry:
    with located(f"[agents.{label}]"):
        own = {key: value for key, value in _table(table).items() if key in AGENT_KEYS}
        options = {key: value for key, value in _table(table).items() if key not in own}
        _require_known([key for key in options if key in ("benchmarks", "repeats")], AGENT_KEYS)
        return AgentEntry(**as_meant(AgentEntry, own), options=options)

"""Where things lie in an Experiment's folder."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

import msgspec

from .._base.files import replace_file
from .._base.json_values import pretty
from ..errors import RecordError

RANDOM = "random play"
"""The label of the leaderboard's row for uniformly random legal Actions."""

Terms = dict[str, str]
"""What a result depends on, by names that users know. Results under other terms are not pooled with it."""

T = TypeVar("T")


class Slot(NamedTuple):
    """A Run's place in an Experiment. Repeats count from 1."""

    agent: str
    benchmark: str
    repeat: int

    def __str__(self) -> str:
        return f"{self.agent} on {self.benchmark}, repeat {self.repeat}"


class Manifest(msgspec.Struct, frozen=True):
    """The matrix as it was last run."""

    schema: Literal["evopolicygym/experiment/v1"]
    agents: list[str]
    benchmarks: list[str]
    repeats: int
    targets: dict[str, float]

    def slots(self) -> Iterator[Slot]:
        for agent in self.agents:
            for benchmark in self.benchmarks:
                yield from (Slot(agent, benchmark, repeat + 1) for repeat in range(self.repeats))


class RandomPlay(msgspec.Struct, frozen=True):
    terms: Terms
    direction: Literal["maximize", "minimize"]
    score: float


@dataclass(frozen=True)
class Folder:
    path: Path

    @property
    def manifest(self) -> Path:
        return self.path / "experiment.json"

    @property
    def seed(self) -> Path:
        return self.path / "seed"

    @property
    def lock(self) -> Path:
        return self.path / "lock"

    @property
    def runs(self) -> Path:
        return self.path / "runs"

    @property
    def references(self) -> Path:
        """Random play and the experts' play, which Runs on the same Episodes share."""
        return self.path / "references"

    @property
    def set_aside(self) -> Path:
        return self.path / "set-aside"

    def record(self, slot: Slot) -> Path:
        return self.runs / _name(slot.agent) / _name(slot.benchmark) / str(slot.repeat)

    def terms(self, slot: Slot) -> Path:
        return self.record(slot).with_suffix(".terms.json")

    def crash(self, slot: Slot) -> Path:
        """Why the Run's process last failed, where its record could not say."""
        return self.record(slot).with_suffix(".crash")

    def random_play(self, benchmark: str, repeat: int) -> Path:
        return self.path / "random" / _name(benchmark) / f"{repeat}.json"


def _name(label: str) -> str:
    """Any label as a folder's name. No two labels share one."""
    if re.fullmatch(r"\w[\w.-]{0,79}", label, re.ASCII):
        return label
    readable = re.sub(r"\W+", "-", label, flags=re.ASCII)[-60:].strip("-")
    return f"{readable}+{hashlib.sha256(label.encode()).hexdigest()[:8]}"


def read[T](path: Path, kind: type[T]) -> T | None:
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except FileNotFoundError:
        return None
    except (ValueError, msgspec.DecodeError) as error:
        raise RecordError(f"{path} is damaged, or not an Experiment's: {error}") from error


def write(path: Path, document: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    replace_file(path, pretty(document))

"""A family is a row of data over `GymBenchmark`."""

import importlib
import importlib.util
import io
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from typing import Any

import gymnasium

from evopolicygym.errors import BenchmarkError, suggestion
from evopolicygym.gym import GymBenchmark, GymEnv, SuccessTest

UNBOUNDED = (-math.inf, math.inf)


@dataclass(frozen=True)
class Family:
    """The tasks whose whole id matches `ids`. Each function takes the unwrapped environment."""

    extra: str
    ids: str
    needs: tuple[str, ...] = ()  # the packages that the extra installs
    remedy: str | None = None  # why they are missing and what to do, where the extra is not enough
    registers: str | None = None  # importing this module registers the ids
    own_texts: tuple[str, ...] = ()  # files in texts/ that stand in for the environment's docstring
    texts: tuple[str, ...] = ()  # files that follow either
    facts: Callable[[Any], Mapping[str, object]] | None = None  # more for the description
    step_limit: Callable[[Any], int | None] | None = None  # where none is registered
    losses: tuple[float, float] | None = None  # the worst reward of a step, and what can be lost on top
    success: str | None = None
    succeeded: SuccessTest | None = None
    seed_bits: int = 64
    make: Callable[..., GymEnv] | None = None  # (gymnasium.make, seed, **arguments), where it takes more
    target: float | None = None  # the score that stands for the top of the scale
    score_range: tuple[float, float] = UNBOUNDED  # of one Episode, a failed one too

    @property
    def installed(self) -> bool:
        return all(map(importlib.util.find_spec, self.needs))

    def import_simulator(self) -> None:
        if self.registers:
            # Some simulators print release notes, or name the optional parts that they lack.
            with redirect_stderr(io.StringIO()), redirect_stdout(io.StringIO()):
                importlib.import_module(self.registers, __package__)

    def registered_ids(self) -> list[str]:
        self.import_simulator()
        return [id for id in gymnasium.registry if re.fullmatch(self.ids, id)]


class FamilyBenchmark(GymBenchmark):
    def __init__(self, family: Family, id: str, /, **options: Any) -> None:
        if not family.installed:
            install = f'In a clone of evopolicygym, run: pip install "./benchmarks[{family.extra}]"'
            raise BenchmarkError(f"{id} needs {' and '.join(family.needs)}. {family.remedy or install}")
        if id not in family.registered_ids():
            raise BenchmarkError(f"there is no Benchmark {id!r}.{suggestion(id, gymnasium.registry)}")
        self.family = family
        defaults = {"success": family.success, "succeeded": family.succeeded, "seed_bits": family.seed_bits}
        options = defaults | options
        super().__init__(id, **options)
        if family.target is not None and not self.parameters:  # those make another task
            low, high = family.score_range
            self.target = options.get("target", family.target)
            self.score_range = (
                -math.inf if self.failure_score is None else min(low, self.failure_score),
                high,
            )

    def make_gymnasium(self, seed: int, **extra: Any) -> GymEnv:
        self.family.import_simulator()  # a worker has not done so yet
        if self.family.make:
            return self.family.make(partial(gymnasium.make, self.env_spec), seed, **self.kwargs | extra)
        return super().make_gymnasium(seed, **extra)

    def step_limit(self, env: GymEnv) -> int:
        own = self.family.step_limit and self.family.step_limit(env.unwrapped)
        return int(own or super().step_limit(env))

    def worst_return(self, env: GymEnv, limit: int) -> float:
        if not self.family.losses:
            return super().worst_return(env, limit)
        each_step, once = self.family.losses
        return -math.inf if self.kwargs else each_step * limit + once  # an argument may change the rewards

    def describe(self, env: GymEnv) -> str:
        family = self.family
        parts = [*map(_text, family.own_texts)] or [super().describe(env)]
        parts += map(_text, family.texts)
        if family.facts:
            parts.append("\n".join(f"- {key}: {fact}" for key, fact in family.facts(env.unwrapped).items()))
        if self.kwargs:
            parts.append("This text is for the default settings. The environment parameters override it.")
        return "\n\n".join(parts)


def _text(name: str) -> str:
    return (files(__package__) / "texts" / f"{name}.md").read_text("utf-8").strip()


class Catalog(Mapping[str, Callable[..., GymBenchmark]]):
    """Ids to factories. The first family that matches has the id; a look-up imports no simulator."""

    def __init__(self, families: Sequence[Family]) -> None:
        self.families = families

    def __getitem__(self, id: str) -> Callable[..., GymBenchmark]:
        for family in self.families:
            if re.fullmatch(family.ids, id):
                return partial(FamilyBenchmark, family, id)
        raise KeyError(id)

    def __iter__(self) -> Iterator[str]:
        ids = (id for family in self.families if family.installed for id in family.registered_ids())
        return iter(dict.fromkeys(ids))

    def __len__(self) -> int:
        return sum(1 for _ in self)

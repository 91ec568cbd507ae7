"""What all Worlds share: the options, the text, the seeds and the expert's packaging."""

import dataclasses
import json
import re
import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib.resources import files
from importlib.resources.abc import Traversable
from string import Template
from typing import Any

from evopolicygym.authoring import SimpleBenchmark
from evopolicygym.errors import ConfigError
from evopolicygym.policy import PolicyValue
from evopolicygym.program import Program

from .dice import Dice

LEVELS = (1, 2, 3)
TASKS = 2**63

_HIDDEN_RULES = (
    "This is one task of a World. Its hidden rules were drawn at random for this task. They are the same in "
    "every Episode, the held-out ones included, and only Feedback can show them."
)
_FOR_LEVELS = re.compile(r"^\[([123]+)\] (.*\n?)", re.MULTILINE)
_SIBLING_IMPORT = re.compile(r"^from \.(\w+) import", re.MULTILINE)


def world_id(name: str) -> str:
    return f"worlds/{name}-v1"


@dataclass(frozen=True, kw_only=True)
class Terms:
    """What is public at a level, and so the same for all of its tasks."""

    observation_space: Any
    action_space: Any
    steps: int
    # No Episode scores outside these. A failed one scores the first, so keep that near the worst real play.
    score_range: tuple[float, float]
    words: Mapping[str, object] = field(default_factory=dict)  # fills in text.md
    success: str | None = None


class World[Rules](SimpleBenchmark):
    """One task of a World. Without `task`, a secret number is drawn.

    A subclass names its four parts; functions go in `staticmethod`. The spec comes from `terms` alone,
    which never sees the task, so it cannot give the task away.
    """

    terms: Callable[[int], Terms]
    draw: Callable[[Dice, int], Rules]
    explain: Callable[[Rules], str]
    environment: Callable[[Rules, Dice], Any]

    def __init__(self, *, task: int | None = None, level: int = 2, contact_sheet: int = 0) -> None:
        # Neither error shows the value: it may be a task number in the wrong place, or in quotes.
        if task is None:
            task = secrets.randbelow(TASKS)
        if type(task) is not int or not 0 <= task < TASKS:
            raise ConfigError("task must be an integer from 0 to 2**63 - 1; leave it out for a secret one")
        if type(level) is not int or level not in LEVELS:
            raise ConfigError("level must be 1, 2 or 3")
        id = world_id(type(self).__name__)
        self.level = level
        self.private_options: Mapping[str, PolicyValue] = {"task": task}
        self._key = (id, level, task)
        self._rules = self.draw(Dice(*self._key, "rules"), level)
        terms = self.terms(level)
        low, high = terms.score_range
        self.score_range = (float(low), float(high))
        super().__init__(
            self._start,
            id=id,
            description=self._text(terms),
            observation_space=terms.observation_space,
            action_space=terms.action_space,
            max_episode_steps=terms.steps,
            failure_score=low,
            success=terms.success,
            environment_parameters={"level": level},
            contact_sheet=contact_sheet,
            parallel_safe=True,
        )

    def rules(self) -> str:
        """The task's hidden rules in words, for the operator."""
        return self.explain(self._rules)

    def expert(self) -> Program:
        """A Program that was written with the rules in hand. It sets the top of the scale."""
        contents = self._with_siblings("expert")
        contents["policy.py"] = contents.pop("expert.py")
        contents["rules.json"] = json.dumps(self._rules, default=dataclasses.asdict).encode()
        return Program(contents)

    @property
    def _folder(self) -> Traversable:
        return files(type(self).__module__)

    def _start(self, seed: int) -> Any:
        return self.environment(self._rules, Dice(*self._key, "episode", seed))

    def _text(self, terms: Terms) -> str:
        text = (self._folder / "text.md").read_text("utf-8")
        text = _FOR_LEVELS.sub(lambda line: line[2] if str(self.level) in line[1] else "", text)
        text = re.sub(r"\n{3,}", "\n\n", text)
        filled = Template(text).substitute(terms.words, level=self.level, steps=terms.steps)
        return f"{filled.strip()}\n\n{_HIDDEN_RULES}"

    def _with_siblings(self, module: str) -> dict[str, bytes]:
        """A module and the siblings that it imports. A Program is no package, so imports lose the dot."""
        source = (self._folder / f"{module}.py").read_text("utf-8")
        contents = {f"{module}.py": _SIBLING_IMPORT.sub(r"from \1 import", source).encode()}
        for sibling in _SIBLING_IMPORT.findall(source):
            contents |= self._with_siblings(sibling)
        return contents

"""The kinds of argument that an action can take, and how each is drawn, varied and made simpler."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random
from string import ascii_letters, digits, punctuation
from typing import Annotated, Any

from msgspec import Meta

from ..._base.fields import Checked
from ...errors import ConfigError

type Value = str | int

_Int64 = Annotated[int, Meta(ge=1 - 2**63, le=2**63 - 1)]
_PRINTABLE = ascii_letters + digits + punctuation + " "
ORDINARY = ("a", "milk", "Ada Lovelace", "ada@example.com", "1", "2", "42")
AWKWARD = (
    *("", " ", " a ", "a" * 200, "a,b;c", "'\"", "\\", "%", "%s {0}", "(", "../a", "<b>a</b>", "a\nb"),
    *("0", "-1", "1.5", "1e999", "9" * 20, "null", "constructor", "__proto__", "ß é 日本語 😀"),
)


class Argument(ABC):
    """What an action takes besides its id."""

    @property
    @abstractmethod
    def simplest(self) -> Value: ...

    @abstractmethod
    def allows(self, value: object) -> bool: ...

    @abstractmethod
    def draw(self, random: Random) -> Value: ...

    @abstractmethod
    def vary(self, value: Any, random: Random, hints: Sequence[Value]) -> Value:
        """Something near `value`, which this may not allow. `hints` are constants of the application."""

    @abstractmethod
    def simpler(self, value: Any) -> Iterator[Value]:
        """Values that are strictly simpler, the boldest first. This may not allow them all."""


@dataclass(frozen=True, kw_only=True)
class Text(Checked, Argument):
    """A `str`. The search draws ordinary and awkward texts, and half of the time one of `examples`."""

    examples: tuple[str, ...] = ()
    max_length: Annotated[int, Meta(ge=1, le=100_000)] = 200
    alphabet: str = ""  # the only characters to use; any, if it is empty

    def __post_init__(self) -> None:
        super().__post_init__()
        for example in self.examples:
            if not self.allows(example):
                raise ConfigError(f"the example {example!r:.60} does not fit max_length and alphabet")

    @property
    def simplest(self) -> str:
        return self.alphabet[:1] or "a"

    def allows(self, value: object) -> bool:
        if type(value) is not str or len(value) > self.max_length:
            return False
        return not self.alphabet or set(value) <= set(self.alphabet)

    def draw(self, random: Random) -> str:
        if self.examples and random.random() < 0.5:
            return random.choice(self.examples)
        text = random.choice(ORDINARY if random.random() < 0.4 else AWKWARD)
        if self.allows(text):
            return text
        length = random.choice((1, random.randint(1, self.max_length), self.max_length))
        return "".join(random.choices(self.alphabet or _PRINTABLE, k=length))

    def vary(self, value: str, random: Random, hints: Sequence[Value]) -> str:
        piece = random.choice(self.alphabet or _PRINTABLE)
        if hints and random.random() < 0.5:
            piece = str(random.choice(hints))
        place = random.randint(0, len(value))
        before, after = value[:place], value[place:]
        added = (value + piece, before + piece + after)
        replaced = (before + piece + after[1:], before + piece)
        return random.choice((*added, *replaced, before + after[1:]))

    def simpler(self, value: str) -> Iterator[str]:
        if value:
            yield ""
        if len(value) > 1:
            yield self.simplest
        size = len(value)
        while size := size // 2:
            for start in range(0, len(value), size):
                yield value[:start] + value[start + size :]
        if value.strip(self.simplest):
            yield self.simplest * len(value)


@dataclass(frozen=True)
class Integer(Checked, Argument):
    """An `int` from `low` to `high`, both included. The search favours the ends and the small ones."""

    low: _Int64 = -(2**31)
    high: _Int64 = 2**31 - 1

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.low > self.high:
            raise ConfigError(f"Integer.low ({self.low}) cannot be more than high ({self.high})")

    @property
    def simplest(self) -> int:
        return self._nearest(0)

    def allows(self, value: object) -> bool:
        return type(value) is int and self.low <= value <= self.high

    def draw(self, random: Random) -> int:
        edge = random.choice((self.low, self.high, 0, 1, -1))
        small = self.simplest + self._offset(random)
        return random.choice((self._nearest(edge), self._nearest(small), random.randint(self.low, self.high)))

    def vary(self, value: int, random: Random, hints: Sequence[Value]) -> int:
        numbers = [hint for hint in hints if type(hint) is int]
        if numbers and random.random() < 0.5:
            return random.choice(numbers) + random.randint(-1, 1)
        return value + self._offset(random)

    def simpler(self, value: int) -> Iterator[int]:
        distance, sign = abs(value - self.simplest), 1 if value > self.simplest else -1
        while distance:
            yield value - sign * distance
            distance //= 2

    def _nearest(self, number: int) -> int:
        return max(self.low, min(self.high, number))

    def _offset(self, random: Random) -> int:
        """Each order of magnitude is as likely as any other."""
        reach = 2 ** random.randint(0, (self.high - self.low).bit_length())
        return random.randint(-reach, reach)


@dataclass(frozen=True, init=False)
class Choice(Argument):
    """One of some texts or integers. An earlier one counts as simpler."""

    options: tuple[Value, ...]

    def __init__(self, *options: Value) -> None:
        if not options or not all(type(option) in (str, int) for option in options):
            raise ConfigError(f"Choice takes a str or an int for each option, not {options!r:.60}")
        object.__setattr__(self, "options", tuple(dict.fromkeys(options)))

    @property
    def simplest(self) -> Value:
        return self.options[0]

    def allows(self, value: object) -> bool:
        return type(value) in (str, int) and value in self.options

    def draw(self, random: Random) -> Value:
        return random.choice(self.options)

    def vary(self, value: Value, random: Random, hints: Sequence[Value]) -> Value:
        return self.draw(random)

    def simpler(self, value: Value) -> Iterator[Value]:
        yield from self.options[: self.options.index(value)]

"""What a page shows, as `controls.js` tells it, and what a search makes of that."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import urlsplit
from zlib import crc32

import msgspec

from ..adapter.arguments import Argument, Choice, Text
from ..adapter.contract import MAX_LABELS

TYPED = "…"  # stands for text that the search typed
_NUMBER = re.compile(r"\d+")
# No sanitizer lets an unknown element or attribute through, so where one of these does, any would.
PROBES = ("<x-typed>", '" x-typed="', "' x-typed='", "</textarea></script><x-typed>")

_MAX_ALIKE = 5  # controls of one name
_NUMBER_FEATURES = 12
FEATURE_COUNT = 4 + _NUMBER_FEATURES
_KEYWORD = re.compile(
    r"""\b[A-Z][A-Z0-9]{3,19}\b|(?<=["“'])[\w-]{2,20}(?=["”'])"""
)  # "type DELETE to confirm"
_WELL_FORMED = {
    "email": ("ada@example.com", "grace@example.org"),
    "url": ("https://example.com/", "http://example.org/a?b=c"),
    "tel": ("5550100123", "+1 555 010 0123"),
    "password": ("correct-Horse-42",),
}
PICKED = {  # fields that take only some values
    "number": ("1", "2", "3", "10", "100", "0", "-1", "1.5", "1000000000", ""),
    "date": ("2026-01-06", "2026-01-05", "2026-12-31", "2024-02-29", "1900-01-01", "9999-12-31", ""),
    "time": ("12:00", "00:00", "23:59", ""),
    "datetime-local": ("2026-01-06T12:00", "2024-02-29T00:00", "9999-12-31T23:59", ""),
    "month": ("2026-01", "2026-12", "1900-02", ""),
    "week": ("2026-W02", "2026-W53", ""),
    "color": ("#000000", "#ffffff", "#ff0000"),
    "range": (),
    "select": (),
}


class Field(msgspec.Struct):
    type: str
    values: list[str]  # a list's options, or the ends of a range


class Control(msgspec.Struct):
    role: str
    name: str
    hint: str
    verbs: list[str]
    field: Field | None
    state: str
    point: tuple[float, float] | None  # where to click, unless that needs scrolling


class Markup(msgspec.Struct):
    place: str
    html: str


class View(msgspec.Struct):
    url: str
    controls: list[Control]
    texts: list[tuple[str, str]]  # each with a hint of the element that holds it
    markup: list[Markup]
    keys: list[str]
    can_go_back: bool
    stored: int  # how much the page keeps in the browser
    waiting: bool  # whether a timer is set


class Offer(NamedTuple):
    """Something that can be done now."""

    verb: str
    control: int = -1  # its place in the View
    value: str = ""  # a key, or the text of a fault
    argument: Argument | None = None


class Reader:
    """Reads the Views of one Episode. Names leave out what was typed, so that they hold when that shrinks."""

    def __init__(self, typed: Sequence[str]) -> None:
        self._typed = typed
        self._general: dict[str, str] = {}  # what a text was taken for when it first showed
        self._first_labels: frozenset[str] | None = None

    def offers(self, view: View, may_reload: bool) -> dict[str, Offer]:
        """By the name of each action."""
        offers = {}
        keywords = tuple(dict.fromkeys(_KEYWORD.findall(" ".join(self._page_words(view)))))[:8]
        for index, (control, title) in enumerate(zip(view.controls, self._titles(view), strict=True)):
            for verb in _verbs(control) if title else ():
                field = control.field if verb != "hover" else None
                argument = _argument(field.type, tuple(field.values), keywords) if field else None
                offers[f"{verb} {title}"] = Offer(verb, index, argument=argument)
        offers |= {f"press {key}": Offer("press", value=key) for key in view.keys}
        possible = {"reload": may_reload, "go back": view.can_go_back, "wait": view.waiting or not offers}
        return offers | {verb: Offer(verb) for verb in possible if possible[verb]}

    def labels(self, view: View) -> list[str]:
        address = urlsplit(view.url)
        labels = [f"page:{self._generalize(address.path)}#{self._generalize(address.fragment)}"]
        for control, title in zip(view.controls, self._titles(view), strict=True):
            if title and control.state:
                labels.append(f"{control.role}:{title} {self._generalize(control.state)}")
        labels += [f"{hint}:{self._generalize(text)}" for hint, text in view.texts]
        labels = list(dict.fromkeys(label[:100] for label in labels))
        if self._first_labels is None:
            self._first_labels = frozenset(labels[1:])
        # What the page showed from the start tells nothing, and there is room for few.
        return [label for label in labels if label not in self._first_labels][:MAX_LABELS]

    def features(self, view: View) -> list[float]:
        """Some counts, and the numbers on the page, whose records the search tries to break."""
        numbers = [0.0] * _NUMBER_FEATURES
        for hint, text in view.texts:
            for place, number in enumerate(re.findall(r"-?\d{1,9}", self._generalize(text))[:2]):
                numbers[(crc32(hint.encode()) + place) % _NUMBER_FEATURES] += int(number)
        states = Counter(control.state for control in view.controls)
        return [len(view.controls), len(view.texts), states["on"], states["filled"], *numbers]

    def _titles(self, view: View) -> list[str]:
        """What each control is called; nothing for those past the first few that are alike."""
        names = [self._generalize(control.name) for control in view.controls]
        patterns = [_NUMBER.sub("N", name) if name.strip("0123456789") else name for name in names]
        variants = Counter(pattern for pattern, _ in set(zip(patterns, names, strict=True)))
        uses: Counter[str] = Counter()
        titles = []
        for control, name, pattern in zip(view.controls, names, patterns, strict=True):
            shown = pattern if variants[pattern] == 1 else name  # "Cart (3)" is the same button as "Cart (2)"
            title = f'{control.role} "{shown[:60]}"' if shown else f"{control.role} {control.hint}".strip()
            uses[title] += 1
            numbered = title if uses[title] == 1 else f"{title} [{uses[title]}]"
            titles.append(numbered if uses[title] <= _MAX_ALIKE else "")
        return titles

    def _page_words(self, view: View) -> Iterator[str]:
        yield from (self._generalize(text) for _, text in view.texts)
        yield from (control.name for control in view.controls if control.field)

    def _generalize(self, text: str) -> str:
        if text not in self._general:
            general = text
            for typed in sorted(self._typed, key=len, reverse=True):
                if typed := " ".join(typed.split()):
                    general = _echo(typed).sub(TYPED, general)
            self._general[text] = general
        return self._general[text]


@lru_cache(maxsize=256)
def _echo(typed: str) -> re.Pattern[str]:
    """Matches where a page shows `typed`. Something as short as "a" or "1" counts only by itself."""
    if len(typed) < 3:
        return re.compile(f"^{re.escape(typed)}$")
    return re.compile(rf"(?<!\w){re.escape(typed)}(?!\w)")


def _verbs(control: Control) -> list[str]:
    """A line of text can also be sent with Enter, which makes one step of two."""
    is_line = control.field and control.field.type not in (*PICKED, "textarea")
    return [*control.verbs, "enter"] if is_line else control.verbs


@lru_cache(maxsize=1024)
def _argument(kind: str, values: tuple[str, ...], keywords: tuple[str, ...]) -> Argument:
    if kind in PICKED:
        return Choice(*PICKED[kind], *values)
    ordinary = _WELL_FORMED.get(kind, ("milk", "Ada Lovelace"))
    return Text(examples=(*ordinary * 3, *keywords * 2, PROBES[0], *PROBES))

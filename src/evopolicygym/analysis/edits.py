"""What each Submission changed in the Program that it came from, and whether that helped."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal

from ..record import Record
from ..record.events import StoredSnapshot
from .diffs import diff
from .kinds import KINDS, Kind, kind_of
from .scores import training_scores

type Verdict = Literal["helped", "hurt", "level", "unknown"]

_MOST_ORIGINS = 32  # how many Programs an edit is held against, so that time grows with the Run's length
_LARGEST_SPLIT = 2**18  # a larger file counts as one line


@dataclass(frozen=True)
class Change:
    """One file, before and after. None: it did not exist."""

    path: str
    before: bytes | None
    after: bytes | None

    @property
    def kind(self) -> Kind:
        return kind_of(self.path, self.before, self.after)

    def diff(self) -> Iterator[str]:
        return diff(self.before or b"", self.after or b"")


@dataclass(frozen=True)
class Edit:
    submission_id: str
    came_from: str | None
    """The first Submission of the Program that was edited, repeated or restored. None: the initial one."""
    changes: tuple[Change, ...]
    shared_episodes: int = 0
    """How many training Episodes both Programs played, at any time in the Run."""
    effect: float | None = None
    """The mean difference on those. Positive is better."""

    @cached_property
    def kind(self) -> Kind:
        return kind_of_all(self.changes)

    @property
    def verdict(self) -> Verdict:
        if self.effect is None:
            return "unknown"
        if self.effect == 0:
            return "level"
        return "helped" if self.effect > 0 else "hurt"


def kind_of_all(changes: Iterable[Change]) -> Kind:
    return max((change.kind for change in changes), key=KINDS.index, default="unchanged")


def changes_between(record: Record, before: StoredSnapshot, after: StoredSnapshot) -> tuple[Change, ...]:
    def content(program: StoredSnapshot, path: str) -> bytes | None:
        return record.objects.get(program.files[path]) if path in program.files else None

    return tuple(Change(path, content(before, path), content(after, path)) for path in _paths(before, after))


def edits(record: Record) -> Iterator[Edit]:
    """One for each Submission."""
    state, scores, origins = record.state, training_scores(record), _Origins(record)
    first_submissions: dict[str, str] = {}  # by Program
    for name, submission in state.submissions.items():
        program = submission.program
        origin = program if program.digest in first_submissions else origins.nearest(program)
        came_from = first_submissions.get(origin.digest)
        first_submissions.setdefault(program.digest, name)
        origins.note(origin, program)
        if origin.digest == program.digest:
            yield Edit(name, came_from, ())
            continue
        old, new = scores.get(origin.digest, {}), scores[program.digest]
        gains = [state.sign * (new[index] - old[index]) for index in new if index in old]
        effect = statistics.fmean(gains) if gains else None
        yield Edit(name, came_from, changes_between(record, origin, program), len(gains), effect)


def tally(verdicts: Iterable[tuple[Kind, Verdict]]) -> dict[Kind, Counter[Verdict]]:
    """How often each kind of edit helped, the largest kind first. A repeat is no edit."""
    counts: dict[Kind, Counter[Verdict]] = defaultdict(Counter)
    for kind, verdict in verdicts:
        counts[kind][verdict] += 1
    return {kind: counts[kind] for kind in reversed(KINDS) if kind in counts and kind != "unchanged"}


def _paths(before: StoredSnapshot, after: StoredSnapshot) -> list[str]:
    """Of the files that differ."""
    return sorted({path for path, _ in before.files.items() ^ after.files.items()})


class _Origins:
    """An Agent may go back to an earlier Program and edit that. The record shows it only by likeness."""

    def __init__(self, record: Record) -> None:
        self._record = record
        self._initial = record.state.started.initial_program
        self._recent: dict[str, StoredSnapshot] = {}  # by digest, the latest in use last
        self._lines = lru_cache(4 * _MOST_ORIGINS)(self._read_lines)

    def note(self, *programs: StoredSnapshot) -> None:
        for program in programs:
            self._recent.pop(program.digest, None)
            self._recent[program.digest] = program
        while len(self._recent) > _MOST_ORIGINS:
            del self._recent[next(iter(self._recent))]

    def nearest(self, program: StoredSnapshot) -> StoredSnapshot:
        """The one that differs in the fewest lines, and of equals the latest."""
        known = [*reversed(self._recent.values()), self._initial]
        return min(known, key=lambda other: self._distance(other, program))

    def _distance(self, before: StoredSnapshot, after: StoredSnapshot) -> int:
        """A file that differs counts one, and so does each line that only one side has."""
        distance = 0
        for path in _paths(before, after):
            old, new = self._lines(before.files.get(path)), self._lines(after.files.get(path))
            distance += 1 + len(old) + len(new) - 2 * len(old & new)  # far quicker than `old ^ new`
        return distance

    def _read_lines(self, digest: str | None) -> frozenset[int]:
        content = self._record.objects.get(digest) if digest else b""
        return frozenset(map(hash, content.splitlines() if len(content) <= _LARGEST_SPLIT else [digest]))

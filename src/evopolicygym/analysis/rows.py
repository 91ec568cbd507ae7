"""Read an Experiment's folder, or any folder of records, into one plain row for each Run."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from .._base.files import StrPath
from ..errors import RecordError
from ..record import Record, journal
from ..record.experiment import Folder, Manifest, RandomPlay, Slot, read
from .labels import agent_label, agents_apart, benchmark_label, kept_apart
from .run_row import RunRow, with_record


@dataclass
class _Reader:
    """Gives secrets running numbers, so that rows show which Runs share one and nothing else of it."""

    draws: dict[tuple[int, int | None], int] = field(default_factory=dict)
    tasks: dict[bytes, int] = field(default_factory=dict)

    def recorded(self, row: RunRow, record: Record) -> RunRow:
        task = None
        if private := record.state.started.private_options:
            task = self.tasks.setdefault(msgspec.json.encode(private, order="sorted"), len(self.tasks) + 1)
        draw = self.draws.setdefault((record.state.seed, task), len(self.draws) + 1)
        return with_record(replace(row, draw=draw, task=task), record)

    def planned(self, folder: Folder, slot: Slot, targets: Mapping[str, float]) -> RunRow:
        row = RunRow(**slot._asdict(), status="pending", target=targets.get(slot.benchmark))
        if random := read(folder.random_play(slot.benchmark, slot.repeat), RandomPlay):
            row = replace(row, random_score=random.score, direction=random.direction)
        try:
            if has_begun(folder.record(slot)):
                row = self.recorded(row, Record(folder.record(slot)))
        except RecordError as error:
            row = _unreadable(row, error)
        if not row.complete and (crash := read(folder.crash(slot), str)):
            return replace(row, status="failed", reason="host_failed", cause=crash, agent_cause=None)
        return row

    def loose(self, path: Path) -> tuple[int, RunRow]:
        """With the time at which it began."""
        row = RunRow(agent="unknown", benchmark="unknown", repeat=0, status="pending")
        try:
            row = self.recorded(row, record := Record(path))
        except RecordError as error:
            return 0, _unreadable(row, error)
        row = replace(row, agent=agent_label(row), benchmark=benchmark_label(record.state))
        return record.state.started.time_unix_ns, row


def load_runs(folder: StrPath) -> list[RunRow]:
    """A row for each Run, finished or not, of an Experiment's folder, a record, or any folder above those.

    An Experiment gives its own labels and order, and its Runs that have not begun. Other Runs are labelled
    by their Agent and their Benchmark, with whatever tells them apart, and numbered from the oldest.
    """
    reader = _Reader()
    planned: list[RunRow] = []
    loose: list[tuple[int, RunRow]] = []
    for path in _places(Path(folder).resolve()):
        if manifest := read(Folder(path).manifest, Manifest):
            planned += (reader.planned(Folder(path), slot, manifest.targets) for slot in manifest.slots())
        elif found := _place_in_experiment(path):
            planned.append(reader.planned(*found))
        else:
            loose.append(reader.loose(path))
    if not planned and not loose:
        raise RecordError(f"{folder} holds no Run's record and no Experiment")
    oldest_first = [row for _, row in sorted(loose, key=lambda pair: pair[0])]
    return kept_apart([*planned, *_numbered(kept_apart(agents_apart(oldest_first)))])


def slot_row(folder: Folder, slot: Slot, targets: Mapping[str, float]) -> RunRow:
    return _Reader().planned(folder, slot, targets)


def has_begun(record: Path) -> bool:
    """A Host that is killed before its first event leaves a folder, but no Run."""
    return (record / journal.NAME).exists() and next(journal.read_events(record), None) is not None


def _places(root: Path) -> Iterator[Path]:
    """Records and Experiments. It never looks inside one, where an Agent may have left a lookalike."""
    for path, folders, files in os.walk(root):
        if journal.NAME in files or Folder(root).manifest.name in files:
            folders.clear()
            yield Path(path)
        folders.sort()


def _place_in_experiment(record: Path) -> tuple[Folder, Slot, Mapping[str, float]] | None:
    """A record that is read alone keeps the labels that its Experiment gave it."""
    for folder in map(Folder, record.parents):
        if record.is_relative_to(folder.runs) and (manifest := read(folder.manifest, Manifest)):
            for slot in manifest.slots():
                if folder.record(slot) == record:
                    return folder, slot, manifest.targets
    return None


def _numbered(rows: Iterable[RunRow]) -> Iterator[RunRow]:
    counts: Counter[tuple[str, str]] = Counter()
    for row in sorted(rows, key=lambda row: (row.agent, row.benchmark)):
        counts[row.agent, row.benchmark] += 1
        yield replace(row, repeat=counts[row.agent, row.benchmark])


def _unreadable(row: RunRow, error: RecordError) -> RunRow:
    return replace(row, status="failed", reason="record_damaged", cause=str(error))

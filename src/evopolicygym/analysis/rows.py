"""Read an Experiment's folder, or any folder of records, into one plain row for each Run."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from .._base.files import StrPath
from ..errors import RecordError
from ..record import Record, journal
from ..record.episodes import evaluations
from ..record.experiment import Folder, Manifest, RandomPlay, Slot, Terms, read
from ..record.state import RunState
from ..results import ScoreDirection
from .terms import agent_terms, contest_terms, telling_apart

type Status = Literal[
    "finished", "host_picked", "no_submission", "unassessed", "failed", "unfinished", "pending"
]


@dataclass(frozen=True, kw_only=True)
class RunRow:
    """One Run. No field holds a seed. Labels and `cause` are untrusted text; `cause` may name local paths."""

    agent: str
    benchmark: str
    repeat: int
    """From 1. In an Experiment, Runs of one Benchmark and repeat met the same Episodes."""
    status: Status
    """With a score: `finished`, `host_picked`, and `no_submission`, which scores as random play where that
    was measured. Without: `unassessed` (it had no Assessment), `failed` (through no fault of the model, and
    it can be resumed), `unfinished` (under way, or interrupted) and `pending` (not begun).
    """
    path: Path | None = None
    """The record, if there is one that `Record` can open."""
    score: float | None = None
    """On the held-out Episodes."""
    direction: ScoreDirection = "maximize"
    episode_scores: tuple[float, ...] = ()
    """Empty unless `score` is their mean."""
    random_score: float | None = None
    """Random play on the same held-out Episodes."""
    target: float | None = None
    """The score that normalises to 1, if the Experiment's file gives one."""
    reason: str | None = None
    """A terminal reason, or the name of the Agent's failure, such as `rate_limited`."""
    cause: str | None = None
    policy_failures: int = 0
    """In the Assessment."""
    budget: int = 0
    episodes_spent: int = 0
    submissions: int = 0
    agent_seconds: float = 0.0
    cost_usd: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    contest_terms: Terms = field(default_factory=dict, repr=False)
    """The Benchmark, limits and sandbox. Runs that differ in these never share a column."""
    agent_terms: Terms = field(default_factory=dict, repr=False)
    """The Agent's name, version, model, settings, skills and grants."""

    @property
    def complete(self) -> bool:
        return self.status not in ("failed", "unfinished", "pending")


def load_runs(folder: StrPath) -> list[RunRow]:
    """A row for each Run, finished or not, of an Experiment's folder, a record, or any folder above those.

    An Experiment gives its own labels and order, and its Runs that have not begun. Other Runs are labelled
    by their Agent and their Benchmark, with whatever tells them apart, and numbered from the oldest.
    """
    planned: list[RunRow] = []
    loose: list[tuple[int, RunRow]] = []
    for path in _places(Path(folder).resolve()):
        if manifest := read(Folder(path).manifest, Manifest):
            planned += (slot_row(Folder(path), slot, manifest.targets) for slot in manifest.slots())
        else:
            loose.append(_loose_row(path))
    if not planned and not loose:
        raise RecordError(f"{folder} holds no Run's record and no Experiment")
    oldest_first = [row for _, row in sorted(loose, key=lambda pair: pair[0])]
    return kept_apart([*planned, *_numbered(kept_apart(_agents_apart(oldest_first)))])


def slot_row(folder: Folder, slot: Slot, targets: Mapping[str, float]) -> RunRow:
    row = RunRow(**slot._asdict(), status="pending", target=targets.get(slot.benchmark))
    if random := read(folder.random_play(slot.benchmark, slot.repeat), RandomPlay):
        row = replace(row, random_score=random.score, direction=random.direction)
    try:
        if has_begun(folder.record(slot)):
            row = _recorded(row, Record(folder.record(slot)))
    except RecordError as error:
        row = _unreadable(row, error)
    if row.status == "no_submission":
        return replace(row, score=row.random_score)
    if not row.complete and (crash := read(folder.crash(slot), str)):
        return replace(row, status="failed", reason="host_failed", cause=crash)
    return row


def has_begun(record: Path) -> bool:
    """A Host that is killed before its first event leaves a folder, but no Run."""
    return (record / journal.NAME).exists() and next(journal.read_events(record), None) is not None


def kept_apart(rows: Sequence[RunRow]) -> list[RunRow]:
    """Give Runs under different terms different Benchmark labels, such as `CartPole-v1 (budget 64)`."""
    labels = _distinct([(row.benchmark, row.contest_terms) for row in rows])
    return [replace(row, benchmark=label) for row, label in zip(rows, labels, strict=True)]


def _agents_apart(rows: Sequence[RunRow]) -> list[RunRow]:
    labels = _distinct([(row.agent, row.agent_terms) for row in rows])
    return [replace(row, agent=label) for row, label in zip(rows, labels, strict=True)]


def _distinct(labelled: Sequence[tuple[str, Terms]]) -> Iterator[str]:
    """Each label, with what tells its terms from others of the same label."""
    variants: dict[str, list[Terms]] = defaultdict(list)
    for label, terms in labelled:
        if terms and terms not in variants[label]:
            variants[label].append(terms)
    notes = {label: telling_apart(found) for label, found in variants.items() if len(found) > 1}
    for label, terms in labelled:
        yield f"{label} ({notes[label][variants[label].index(terms)]})" if terms and label in notes else label


def _places(root: Path) -> Iterator[Path]:
    """Records and Experiments. It never looks inside one, where an Agent may have left a lookalike."""
    for path, folders, files in os.walk(root):
        if journal.NAME in files or Folder(root).manifest.name in files:
            folders.clear()
            yield Path(path)
        folders.sort()


def _loose_row(path: Path) -> tuple[int, RunRow]:
    row = RunRow(agent="unknown", benchmark="unknown", repeat=0, status="pending")
    try:
        row = _recorded(row, record := Record(path))
    except RecordError as error:
        return 0, _unreadable(row, error)
    terms, started = row.agent_terms, record.state.started
    agent = ":".join(terms[key] for key in ("name", "model") if key in terms) or "agent"
    return started.time_unix_ns, replace(row, agent=agent, benchmark=started.benchmark.id)


def _numbered(rows: Iterable[RunRow]) -> Iterator[RunRow]:
    counts: Counter[tuple[str, str]] = Counter()
    for row in sorted(rows, key=lambda row: (row.agent, row.benchmark)):
        counts[row.agent, row.benchmark] += 1
        yield replace(row, repeat=counts[row.agent, row.benchmark])


def _unreadable(row: RunRow, error: RecordError) -> RunRow:
    return replace(row, status="failed", reason="record_damaged", cause=str(error))


def _recorded(row: RunRow, record: Record) -> RunRow:
    state, usage = record.state, record.state.usage
    if state.complete and (held_out := state.assessment):
        scores = list(evaluations(state))[-1].scores(record)
        row = replace(
            row, score=held_out.score, episode_scores=scores, policy_failures=held_out.policy_failures
        )
    return replace(
        row,
        path=record.path,
        status=_status(state),
        direction=state.started.benchmark.score_direction,
        reason=_reason(state),
        cause=state.ended.cause if state.ended else None,
        budget=state.config.episode_budget,
        episodes_spent=state.episodes_spent,
        submissions=len(state.submissions),
        agent_seconds=state.agent_seconds,
        cost_usd=usage.cost_usd,
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        contest_terms=contest_terms(state),
        agent_terms=agent_terms(state),
    )


def _reason(state: RunState) -> str | None:
    if not state.ended:
        return None
    if state.ended.resumable and state.last_exit and state.last_exit.report.failure:
        return state.last_exit.report.failure
    return state.ended.terminal_reason


def _status(state: RunState) -> Status:
    if not state.complete:
        return "failed" if state.ended else "unfinished"
    if not state.candidates:
        return "no_submission"
    if not state.assessment:
        return "unassessed"
    return "host_picked" if state.candidates.host_picked else "finished"

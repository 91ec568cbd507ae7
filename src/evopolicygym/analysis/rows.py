"""Read an Experiment's folder, or any folder of records, into one plain row for each Run."""

import dataclasses
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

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
    rows = _numbered(kept_apart(_relabelled([row for _, row in sorted(loose, key=lambda x: x[0])], "agent")))
    return kept_apart([*planned, *rows])


def slot_row(folder: Folder, slot: Slot, targets: Mapping[str, float]) -> RunRow:
    random = read(folder.random_play(slot.benchmark, slot.repeat), RandomPlay)
    fields: dict[str, Any] = {"status": "pending", "target": targets.get(slot.benchmark)}
    if random:
        fields |= {"random_score": random.score, "direction": random.direction}
    try:
        if has_begun(folder.record(slot)):
            fields |= _recorded(Record(folder.record(slot)))
    except RecordError as error:
        fields |= _unreadable(error)
    if fields["status"] == "no_submission":
        fields["score"] = fields.get("random_score")
    row = RunRow(**slot._asdict(), **fields)
    if not row.complete and (crash := read(folder.crash(slot), str)):
        return dataclasses.replace(row, status="failed", reason="host_failed", cause=crash)
    return row


def has_begun(record: Path) -> bool:
    """A Host that is killed before its first event leaves a folder, but no Run."""
    return (record / journal.NAME).exists() and next(journal.read_events(record), None) is not None


def kept_apart(rows: Sequence[RunRow]) -> list[RunRow]:
    """Give Runs under different terms different Benchmark labels, such as `CartPole-v1 (budget 64)`."""
    return _relabelled(rows, "benchmark")


def _relabelled(rows: Sequence[RunRow], label: Literal["agent", "benchmark"]) -> list[RunRow]:
    def terms(row: RunRow) -> Terms:
        return row.agent_terms if label == "agent" else row.contest_terms

    variants: dict[str, list[Terms]] = defaultdict(list)
    for row in rows:
        if terms(row) and terms(row) not in variants[getattr(row, label)]:
            variants[getattr(row, label)].append(terms(row))
    notes = {name: telling_apart(found) for name, found in variants.items() if len(found) > 1}

    def relabel(row: RunRow) -> RunRow:
        if (name := getattr(row, label)) not in notes or not terms(row):
            return row
        changed: dict[str, Any] = {label: f"{name} ({notes[name][variants[name].index(terms(row))]})"}
        return dataclasses.replace(row, **changed)

    return [relabel(row) for row in rows]


def _places(root: Path) -> Iterator[Path]:
    """Records and Experiments. It never looks inside one, where an Agent may have left a lookalike."""
    for path, folders, files in os.walk(root):
        if journal.NAME in files or Folder(root).manifest.name in files:
            folders.clear()
            yield Path(path)
        folders.sort()


def _loose_row(path: Path) -> tuple[int, RunRow]:
    try:
        record = Record(path)
        fields = _recorded(record)
    except RecordError as error:
        return 0, RunRow(agent="unknown", benchmark="unknown", repeat=0, **_unreadable(error))
    terms, started = fields["agent_terms"], record.state.started
    agent = ":".join(terms[key] for key in ("name", "model") if key in terms) or "agent"
    return started.time_unix_ns, RunRow(agent=agent, benchmark=started.benchmark.id, repeat=0, **fields)


def _numbered(rows: Iterable[RunRow]) -> Iterator[RunRow]:
    counts: Counter[tuple[str, str]] = Counter()
    for row in sorted(rows, key=lambda row: (row.agent, row.benchmark)):
        counts[row.agent, row.benchmark] += 1
        yield dataclasses.replace(row, repeat=counts[row.agent, row.benchmark])


def _unreadable(error: RecordError) -> dict[str, Any]:
    return {"status": "failed", "reason": "record_damaged", "cause": str(error)}


def _recorded(record: Record) -> dict[str, Any]:
    state, usage = record.state, record.state.usage
    status, ended = _status(state), state.ended
    named_failure = state.last_exit and state.last_exit.report.failure
    fields: dict[str, Any] = {
        "path": record.path,
        "status": status,
        "direction": state.started.benchmark.score_direction,
        "reason": ended and ((status == "failed" and named_failure) or ended.terminal_reason),
        "cause": ended and ended.cause,
        "budget": state.config.episode_budget,
        "episodes_spent": state.episodes_spent,
        "submissions": len(state.submissions),
        "agent_seconds": state.agent_seconds,
        "cost_usd": usage.cost_usd,
        "input_tokens": usage.input_tokens,
        "output_tokens": usage.output_tokens,
        "contest_terms": contest_terms(state),
        "agent_terms": agent_terms(state),
    }
    if state.complete and (held_out := state.assessment):
        fields |= {
            "score": held_out.score,
            "episode_scores": list(evaluations(state))[-1].scores(record),
            "policy_failures": held_out.policy_failures,
        }
    return fields


def _status(state: RunState) -> Status:
    if not state.complete:
        return "failed" if state.ended else "unfinished"
    if not state.candidates:
        return "no_submission"
    if not state.assessment:
        return "unassessed"
    return "host_picked" if state.candidates.host_picked else "finished"

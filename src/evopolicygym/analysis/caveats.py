"""What a reader must know beside the numbers of a leaderboard, in sentences."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from ..record.experiment import RANDOM
from .cells import Cells
from .run_row import THEN, RunRow, Status
from .terms import differing
from .wording import counted, listed

_NOTHING_HELD_OUT = "Nothing was held out, as every seed plays the same Episode, so Actions can be memorised"
_UNREPEATABLE = "An Episode came out differently when it was played twice, so no score can be verified"

_WEAKNESSES = {
    "no sandbox": "There was no sandbox, so an Agent could have read the held-out Episodes",
    "caller not confined": "A driven Run's caller was not confined, so it could read the held-out Episodes",
    "files waived": "The promise on files was waived, so an Agent could have read the held-out Episodes",
    "network waived": "The promise on the network was waived, so an Agent could reach any host",
    "signals waived": "The promise on signals was waived, so an Agent could signal the Host",
    "processes waived": "The promise on processes was waived, so a Policy was not held to its limits",
}
_STATUSES: dict[Status, str] = {
    "host_picked": "The Agent crashed or stopped early, so the Host picked among its Submissions",
    "no_submission": "Nothing was submitted, which scores as random play where that was measured",
    "unassessed": "No score, for lack of an Assessment",
    "failed": "No score yet, after a failure that says nothing about the model",
    "unfinished": "No score yet, as the Run is under way or was interrupted",
    "pending": "No score yet, as the Run has not begun",
}


def doubts(row: RunRow) -> list[str]:
    """Why this Run's held-out score may not be what it seems."""
    found = [_WEAKNESSES[weakness] for weakness in row.weaknesses]
    if row.same_episode:
        found.append(_NOTHING_HELD_OUT)
    if not row.reproducible:
        found.append(_UNREPEATABLE)
    return found


def trust_caveats(rows: Sequence[RunRow]) -> Iterator[str]:
    for weakness, text in _WEAKNESSES.items():
        if counts := Counter(row.agent for row in rows if weakness in row.weaknesses):
            parts = [f"{counted(count, 'Run')} of {agent}" for agent, count in counts.items()]
            yield f"{text}: {listed(parts, len(parts))}."
    if fixed := [row.benchmark for row in rows if row.same_episode]:
        yield f"{_NOTHING_HELD_OUT}: {listed(fixed, len(fixed))}."
    if unsteady := [row.benchmark for row in rows if not row.reproducible]:
        yield f"{_UNREPEATABLE}: {listed(unsteady)}."


def run_caveats(rows: Sequence[RunRow]) -> Iterator[str]:
    for status, text in _STATUSES.items():
        if counts := Counter(_whose(row) for row in rows if row.status == status):
            parts = [f"{counted(count, 'Run')} of {whose}" for whose, count in counts.items()]
            yield f"{text}: {listed(parts)}."
    if failing := [f"{row.agent} on {row.benchmark}" for row in rows if row.policy_failures]:
        yield f"The score includes held-out Episodes in which the Policy failed: {listed(failing)}."
    if fallen := [f"{row.agent} on {row.benchmark}" for row in rows if row.setbacks]:
        yield (
            "A final Program did far worse in training or Validation than in any held-out Episode, "
            f"so its score may be too good: {listed(fallen)}."
        )


def _whose(row: RunRow) -> str:
    return f"{row.agent} ({row.reason})" if row.status == "failed" and row.reason else row.agent


def cell_caveats(cells: Cells) -> Iterator[str]:
    samples = {f"{c.agent} on {c.benchmark}": c.scores for c in cells.values() if c.agent != RANDOM}
    if single := [name for name, scores in samples.items() if len(scores) == 1]:
        yield (
            "One Run cannot show how much Runs differ. Its interval covers the choice of held-out Episodes "
            f"only, and another Run may land far outside it: {listed(single)}."
        )
    if equal := [name for name, scores in samples.items() if len(scores) > 1 and len(set(scores)) == 1]:
        yield f"All Runs scored the same, which gives no interval: {listed(equal)}."


def aggregate_caveats(left_out: Sequence[str], unscaled: Sequence[str], cells: Cells) -> Iterator[str]:
    if left_out:
        yield f"No aggregates, for lack of a score on some Benchmark: {listed(left_out)}."
    if unmeasured := [name for name in unscaled if (RANDOM, name) not in cells]:
        yield f"Not normalised nor in the IQM, as random play was not measured: {listed(unmeasured)}."
    if unbeaten := [name for name in unscaled if name not in unmeasured]:
        yield f"Not normalised nor in the IQM, as no Agent or target beats random play: {listed(unbeaten)}."


def terms_caveats(rows: Sequence[RunRow]) -> Iterator[str]:
    scored = [row for row in rows if row.score is not None]
    for agent in dict.fromkeys(row.agent for row in scored):
        if names := differing([row.agent_terms for row in scored if row.agent == agent]):
            yield f"The Runs of {agent} differ in: {listed(names)}."
    if names := [n for n in differing([row.contest_terms for row in scored]) if n in ("budget", "sandbox")]:
        yield f"The aggregates span Benchmarks that differ in: {listed(names)}."

    mixed: dict[str, list[str]] = defaultdict(list)  # the Benchmarks that have each difference
    uneven = []
    for benchmark in dict.fromkeys(row.benchmark for row in scored):
        own = [row for row in scored if row.benchmark == benchmark]
        if found := provenance_differences(own):
            mixed["; ".join(found)].append(benchmark)
        if _met_other_tasks(own):
            uneven.append(benchmark)
    for differences, benchmarks in mixed.items():
        yield f"Runs from different set-ups ({differences}) are compared or pooled: {listed(benchmarks)}."
    if uneven:
        yield f"The Agents did not all meet the same tasks, which may decide a lead: {listed(uneven)}."


def provenance_differences(rows: Sequence[RunRow]) -> list[str]:
    """Such as "numpy 2.5.1 and 2.6.0". A resumed Run can differ from itself."""
    known = [row.provenance for row in rows if row.provenance]
    found = []
    for name in dict.fromkeys(name for provenance in known for name in provenance):
        values = {value for provenance in known for value in provenance.get(name, "unknown").split(THEN)}
        if len(values) > 1:
            found.append(f"{name} {' and '.join(sorted(values))}")
    if known and len(known) < len(rows):
        found.append(f"not recorded for {counted(len(rows) - len(known), 'Run')}")
    return found


def _met_other_tasks(rows: Sequence[RunRow]) -> bool:
    tasks: dict[str, set[int | None]] = defaultdict(set)
    for row in rows:
        tasks[row.agent].add(row.task)
    return len({frozenset(own) for own in tasks.values()}) > 1

"""One Run as a plain row."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from .._base.intervals import Bounds, Estimate
from ..record import Record
from ..record.events import AgentEnded
from ..record.experiment import Terms
from ..record.state import RunState
from ..results import ScoreDirection
from .scores import setbacks, stage_scores
from .terms import agent_terms, contest_terms

type Status = Literal[
    "finished", "host_picked", "no_submission", "unassessed", "failed", "unfinished", "pending"
]

THEN = ", then "
_PROMISES = ("processes", "files", "network", "signals")
_ENDED_BY_THE_AGENT = ("agent_exited", "agent_failed", "budget_exhausted")


@dataclass(frozen=True, kw_only=True)
class RunRow:
    """One Run. Labels are untrusted text. Only `cause` can hold a seed, and no field a private option."""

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
    first_score: float | None = None
    """The first Submission's Program on them."""
    top_score: float | None = None
    """The Benchmark's expert on them, or else its target."""
    gain: Estimate | None = None
    """`score` less `first_score`, paired by Episode. Positive is better."""
    reward: float | None = None
    """From 0 for `random_score` to 1 for `top_score`."""
    score_range: Bounds = (None, None)
    blind: bool = False
    same_episode: bool = False
    """Every seed plays the same Episode, so nothing was held out."""
    reproducible: bool = True
    """False if an Episode came out differently when it was played twice."""
    draw: int | None = None
    """Of the rows that were loaded together, those with the same number met the same Episodes."""
    task: int | None = None
    """Likewise for a Benchmark's private options, if it has any. This is not a World's task number."""
    target: float | None = None
    """The score that normalises to 1, if the Experiment's file gives one."""
    reason: str | None = None
    """A terminal reason, or the name of the Agent's failure, such as `rate_limited`."""
    cause: str | None = None
    """For the operator: it may be an Environment's own words, and name local paths."""
    agent_cause: str | None = None
    """The cause if it is the Agent's own, which may be published."""
    policy_failures: int = 0
    """In the Assessment."""
    setbacks: int = 0
    """Episodes of training and Validation in which the final Program did far worse than in any held out."""
    budget: int = 0
    episodes_spent: int = 0
    submissions: int = 0
    agent_seconds: float = 0.0
    cost_usd: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    weaknesses: tuple[str, ...] = ()
    """How its confinement fell short: `no sandbox`, such as `files waived`, or `caller not confined`."""
    provenance: Terms = field(default_factory=dict, repr=False)
    """The versions of Python and of packages, and the processor. Empty if the record does not say."""
    contest_terms: Terms = field(default_factory=dict, repr=False)
    """The Benchmark, limits and sandbox. Runs that differ in these never share a column."""
    agent_terms: Terms = field(default_factory=dict, repr=False)
    """The Agent's name, version, model, settings, skills and grants."""

    @property
    def complete(self) -> bool:
        return self.status not in ("failed", "unfinished", "pending")


def with_record(row: RunRow, record: Record) -> RunRow:
    """The row with all that its record says."""
    state, usage = record.state, record.state.usage
    row = replace(
        row,
        path=record.path,
        status=_status(state),
        direction=state.started.benchmark.score_direction,
        score_range=state.started.score_range,
        blind=state.config.blind,
        same_episode=state.same_episode,
        reproducible=state.repeats,
        reason=_reason(state),
        cause=state.ended.cause if state.ended else None,
        agent_cause=_agent_cause(state),
        budget=state.config.episode_budget,
        episodes_spent=state.episodes_spent,
        submissions=len(state.submissions),
        agent_seconds=state.agent_seconds,
        cost_usd=usage.cost_usd,
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        weaknesses=_weaknesses(state),
        provenance=_provenance(state),
        contest_terms=contest_terms(state),
        agent_terms=agent_terms(state),
    )
    return _with_scores(_with_figures(row, state), record) if state.complete else row


def _with_figures(row: RunRow, state: RunState) -> RunRow:
    if not (figures := state.figures):
        return row
    return replace(
        row,
        first_score=figures.first_score,
        random_score=row.random_score if figures.random_score is None else figures.random_score,
        top_score=figures.top_score,
        gain=figures.gain,
        reward=figures.reward,
    )


def _with_scores(row: RunRow, record: Record) -> RunRow:
    if row.status == "no_submission":
        return replace(row, score=row.random_score)
    if not (assessment := record.state.assessment):
        return row
    stages = stage_scores(record)
    return replace(
        row,
        score=assessment.score,
        episode_scores=stages["assessment"].values,
        policy_failures=assessment.policy_failures,
        setbacks=sum(map(len, setbacks(stages, record.state.sign).values())),
    )


def _status(state: RunState) -> Status:
    if not state.complete:
        return "failed" if state.ended else "unfinished"
    if not state.candidates:
        return "no_submission"
    if not state.assessment:
        return "unassessed"
    return "host_picked" if state.candidates.host_picked else "finished"


def _ended_by_the_agent(state: RunState) -> AgentEnded | None:
    """Its exit, if that is what ended the Run. After a resume, an exit may be an old story."""
    ended, last = state.ended, state.last_exit
    if ended and last and ended.terminal_reason == last.reason and last.reason in _ENDED_BY_THE_AGENT:
        return last
    return None


def _reason(state: RunState) -> str | None:
    if not state.ended:
        return None
    last = _ended_by_the_agent(state)
    if state.ended.resumable and last and last.report.failure:
        return last.report.failure
    return state.ended.terminal_reason


def _agent_cause(state: RunState) -> str | None:
    last = _ended_by_the_agent(state)
    if not last or last.report.failure == "not_installed":  # which is told by the Host
        return None
    return last.cause


def _weaknesses(state: RunState) -> tuple[str, ...]:
    if any(execution.sandbox is None for execution in state.executions):
        found = ["no sandbox"]
    else:
        found = [f"{promise} waived" for promise in _PROMISES if promise not in state.enforced]
    return (*found, "caller not confined") if state.driven else tuple(found)


def _provenance(state: RunState) -> Terms:
    """A resume may bring other versions. An older record says none."""
    hosts = [provenance.by_name() if provenance else {} for provenance in state.provenances]
    names = dict.fromkeys(name for host in hosts for name in host)
    return {name: THEN.join(dict.fromkeys(host.get(name, "unknown") for host in hosts)) for name in names}

"""The charts of one Run."""

import math
from collections.abc import Mapping, Sequence

from ..analysis import Estimate, RunRow
from ..analysis.scores import (
    Pick,
    StageScore,
    held_out,
    held_out_curve,
    pooled_score,
    spent_by,
    training_curve,
)
from ..analysis.wording import counted, number, signed, words
from ..record import Record
from ..record.events import Stage
from ..record.state import RunState
from .charts import Axis, Forest, Mark, Plot, Tick, Whisker, budget_axis
from .choice import submission_number
from .looks import RANDOM_LOOK, Look
from .submissions import Submission

STAGES: dict[Stage, str] = {"submission": "Training", "validation": "Validation", "assessment": "Held-out"}

_SAME_CODE = "same code", Look("dot", "grey", hollow=True)
_KINDS = {
    "structural": ("structural edit", Look("square", "orange")),
    "numbers_only": ("numbers only", Look("dot", "blue")),
    "cosmetic": _SAME_CODE,
    "unchanged": _SAME_CODE,
}
_FAILED = "with failed Episodes", Look("cross", "red", hollow=True)
_FINAL = Look("halo", "ink", hollow=True)
_HELD_OUT = Look("diamond", "green")
_MOST_TICKS = 256


def budget_plot(state: RunState, row: RunRow, shown: Sequence[Submission]) -> Plot:
    curve, points = held_out_curve(state), _held_out_points(state, row)
    drawn = [*_in_reach(shown), *(point.score for point in points)]
    levels = {
        "random play": (row.random_score, Look("line", "grey", hollow=True)),
        "top of the scale": (_if_near(row.top_score, drawn), Look("line", "violet", hollow=True)),
        "final held-out score": (None if curve else row.score, Look("line", "green", hollow=True)),
    }
    plot = Plot(
        f"{row.agent} on {row.benchmark}: score against budget",
        budget_axis(state.config.episode_budget),
        Axis(
            [*drawn, *(level for level, _ in levels.values())], words(state.started.benchmark.primary_metric)
        ),
        note=f"Each Submission's score is on the training Episodes that it was given. {_direction(row)}",
    )
    for point in points:
        place = submission_number(point.submission_id)
        title = f"Submission {place}, held out: {number(point.score)}"
        plot.marks.append(Mark(point.spent, point.score, _HELD_OUT, title, f"submission-{place}"))
        plot.legend["held-out score"] = _HELD_OUT
    _add_submissions(plot, state, shown)  # on top, where they can be clicked
    if curve:
        label, look, picks = "the Host's pick so far, held out", Look("line", "green"), points
    else:
        label, look, picks = "the Host's pick so far, in training", Look("line", "ink"), training_curve(state)
        plot.note += " The line pools each Program's Episodes. As the best of many, it can still flatter."
    plot.add_steps(look, [(pick.spent, pick.score) for pick in picks])
    plot.legend[label] = look
    for label, (level, look) in levels.items():
        if level is not None:
            plot.add_steps(look, [(0, level), (state.config.episode_budget, level)])
            plot.legend[label] = look
    return plot


def _direction(row: RunRow) -> str:
    return "Higher is better." if row.direction == "maximize" else "Lower is better."


def _if_near(level: float | None, scores: Sequence[float]) -> float | None:
    """An expert may be so far ahead that the whole Run would lie on a line."""
    low, high = min(scores), max(scores)
    reach = 4 * (high - low) or math.inf
    return level if level is not None and low - reach <= level <= high + reach else None


def _held_out_points(state: RunState, row: RunRow) -> list[Pick]:
    """The first Submission, the curve, and the final Program, as far as each was measured."""
    points = held_out_curve(state)
    if not points and state.assessment and state.final_submission_id:
        points = [Pick(state.episodes_spent, state.assessment.score, state.final_submission_id)]
    first = next(iter(state.submissions))
    if points and row.first_score is not None and spent_by(state, first) < points[0].spent:
        return [Pick(spent_by(state, first), row.first_score, first), *points]
    return points


def _in_reach(shown: Sequence[Submission]) -> list[float]:
    """One failure can score so low that all else would lie on a line."""
    scored = [submission.event.evaluation for submission in shown]
    sound = [e.score for e in scored if not e.policy_failures] or [e.score for e in scored]
    low, high = min(sound), max(sound)
    return [*sound, *(e.score for e in scored if 2 * low - high <= e.score <= 2 * high - low)]


def _add_submissions(plot: Plot, state: RunState, shown: Sequence[Submission]) -> None:
    for submission in shown:
        evaluation, own_id = submission.event.evaluation, f"submission-{submission.number}"
        at = spent_by(state, submission.event.submission_id), evaluation.score
        title = f"Submission {submission.number}: {number(evaluation.score)}, {submission.edit}"
        label, look = _FAILED if evaluation.policy_failures else _KINDS[submission.kind]
        plot.legend[label] = look
        if submission.role == "final":
            plot.marks.append(Mark(*at, _FINAL, f"{title}, the final Program", own_id))
        plot.marks.append(
            Mark(*at, look, title, submission.failure_id if evaluation.policy_failures else own_id)
        )
    if state.final_submission_id:
        plot.legend["final Program"] = _FINAL
    if not all(plot.y.low <= mark.y <= plot.y.high for mark in plot.marks):
        plot.note += " A score that is off the scale lies on its edge."


def feedback_forest(record: Record, row: RunRow) -> Forest | None:
    """None unless something but the final Program played the held-out Episodes."""
    state = record.state
    if not state.final_submission_id or row.first_score is None:
        return None
    first, final = next(iter(state.submissions)), state.final_submission_id
    players = {
        "Random play": ("random", row.random_score, RANDOM_LOOK),
        "First Submission": (first, row.first_score, Look("diamond", "green", hollow=True)),
        "Final Program": (final, row.score, _HELD_OUT),
        "Expert" if "expert" in state.references else "Target": (
            "expert",
            row.top_score,
            Look("triangle", "violet"),
        ),
    }
    rows = []
    for label, (name, score, look) in players.items():
        link = f"submission-{submission_number(name)}" if name in state.submissions else ""
        if played := held_out(state, name):
            rows.append(_whisker(label, look, pooled_score(record, [played]), link))
        elif score is not None:
            rows.append(Whisker(label, look, Estimate(score), link=link))
    return Forest(
        f"{row.agent} on {row.benchmark}: what Feedback added",
        ["Played by", "Held-out score"],
        rows,
        "All on the same held-out Episodes. Lines are 95% intervals, and small ticks single Episodes. "
        + _direction(row),
    )


def stage_forest(row: RunRow, stages: Mapping[Stage, StageScore]) -> Forest:
    rows = []
    for name, stage in stages.items():
        gap = None if name == "submission" else stage.score.value - stages["submission"].score.value
        look = _HELD_OUT if name == "assessment" else Look("dot", "ink")
        rows.append(_whisker(STAGES[name], look, stage, extras=[str(stage.episodes), signed(gap, 3)]))
    return Forest(
        f"{row.agent} on {row.benchmark}: the final Program at each stage",
        ["Final Program", "Score", "Episodes", "Gap to training"],
        rows,
        "Lines are 95% intervals over Episodes, which do not show how another Run would differ. "
        f"Small ticks are single Episodes. {_direction(row)}",
    )


def _whisker(
    label: str, look: Look, stage: StageScore, link: str = "", extras: Sequence[str] = ()
) -> Whisker:
    """Of very many Episodes, the ticks show the extremes and an even sample between them."""
    values = sorted(set(stage.values))
    ticks = [Tick(value) for value in [*values[:: len(values) // _MOST_TICKS + 1], *values[-1:]]]
    notes = [f"{counted(stage.failures, 'Episode')} failed"] if stage.failures else []
    return Whisker(label, look, stage.score, ticks, link, notes, extras)

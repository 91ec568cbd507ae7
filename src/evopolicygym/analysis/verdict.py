"""The sentences that open a page: who leads, whether that is real, and how much came from Feedback."""

from collections.abc import Sequence

from .._base.intervals import Estimate
from ..record.experiment import RANDOM
from .run_row import RunRow
from .standings import Leaderboard, Standing
from .wording import counted, interval, number

_UNKNOWN = "How much came from Feedback is unknown, as no first Submission played the held-out Episodes."


def experiment_verdict(board: Leaderboard) -> str:
    if not board.scored:
        return "No Run has a held-out score yet."
    entrants = [s for s in board.standings if s.agent != RANDOM and _has_every_score(board, s.agent)]
    contenders = [s for s in entrants if not s.blind] or entrants
    if not contenders:
        return "Nobody leads yet, as no Agent has a score on every Benchmark."
    leader, *rivals = contenders
    lead = _lead(board, leader, rivals) if rivals else _alone(board, leader)
    return f"{lead} {_from_feedback(board, leader)}"


def run_verdict(row: RunRow) -> str:
    if row.status == "no_submission":
        return "The Agent submitted nothing."
    if row.score is None:
        return "This Run has no held-out score" + ("." if row.complete else " yet.")
    episodes = "the one Episode that it trained on" if row.same_episode else "held-out Episodes"
    score = f"The final Program scores {number(row.score)} on {episodes}"
    scale = [f"random play scores {number(row.random_score)}"] if row.random_score is not None else []
    if row.top_score is not None:
        scale.append(f"the top of the scale is {number(row.top_score)}")
    if scale:
        score += f", where {' and '.join(scale)}"
    if row.direction == "minimize":
        score += " (lower is better)"
    if row.blind:
        return f"{score}. The Run was blind, so none of that came from Feedback."
    if not row.gain:
        return f"{score}. How much came from Feedback is unknown."
    first = f"the first Submission's {number(row.first_score)}"
    return f"{score}. {_added(row.gain, 4, first)}"


def _has_every_score(board: Leaderboard, agent: str) -> bool:
    return all((agent, name) in board.cells and board.cells[agent, name].scores for name in board.scored)


def _lead(board: Leaderboard, leader: Standing, rivals: Sequence[Standing]) -> str:
    """It is real only if it holds against the rival that comes closest."""
    if tied := [rival.agent for rival in rivals if rival.rank_score == leader.rank_score]:
        return f"{' and '.join([leader.agent, *tied])} tie for the lead{_where(board)}."
    closest = min(rivals, key=lambda rival: board.beats[leader.agent, rival.agent].low or 0)
    beats = board.beats[leader.agent, closest.agent]
    real = "and the lead is real" if _is_clear(beats) else "but the lead could be chance"
    return f"{leader.agent} leads{_where(board)}, {real}: {_chance(beats, f'one of {closest.agent}')}."


def _alone(board: Leaderboard, leader: Standing) -> str:
    opening = f"{leader.agent} has no rival{_where(board)}"
    if not (beats := board.beats.get((leader.agent, RANDOM))):
        return f"{opening}."
    real = "and is better than" if _is_clear(beats) else "and is not yet shown to be better than"
    return f"{opening}, {real} random play: {_chance(beats, 'it')}."


def _where(board: Leaderboard) -> str:
    scored = board.scored
    return f" on {scored[0]}" if len(scored) == 1 else f" over {counted(len(scored), 'Benchmark')}"


def _is_clear(beats: Estimate) -> bool:
    return beats.low is not None and beats.low > 0.5


def _chance(beats: Estimate, other: str) -> str:
    return f"one of its Runs beats {other} with probability {interval(beats, None)}"


def _from_feedback(board: Leaderboard, leader: Standing) -> str:
    if leader.blind:
        return "Its Runs were blind, so nothing came from Feedback."
    if len(board.scored) == 1:
        cell = board.cells[leader.agent, board.scored[0]]
        total, over_blind, gain = cell.mean, cell.over_blind, cell.gain
        measure, digits = "score", 4
    else:
        total, over_blind, gain = leader.interquartile_mean, leader.over_blind, leader.gain
        measure, digits = "normalised score", None
    if not total:
        return "How much came from Feedback is unknown, as the Benchmarks have no common scale."
    if not (added := over_blind or gain):
        return _UNKNOWN
    baseline = "its blind twin" if over_blind else "its first Submissions"
    score = f"The {measure} of {leader.agent} is {number(total.value, digits)}."
    return f"{score} {_added(added, digits, baseline)}"


def _added(gain: Estimate, digits: int | None, baseline: str) -> str:
    if gain in (Estimate(0), Estimate(0, 0, 0)):
        return f"Feedback added nothing over {baseline}."
    if gain.low is not None and gain.high is not None and gain.low <= 0 <= gain.high:
        return f"Feedback changed it by {interval(gain, digits)} over {baseline}, which could be chance."
    if gain.value < 0:
        return f"With Feedback it did worse than {baseline}: a gain of {interval(gain, digits)}."
    return f"Feedback improved it by {interval(gain, digits)} over {baseline}."

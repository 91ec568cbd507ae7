"""How the budget is spent: explore, give the model a chance, improve what does better, race the best."""

import statistics
from collections.abc import Sequence

from .learner import Learner
from .model import can_model
from .search import Search
from .trials import Spent, Trial, Trials


def optimize() -> None:
    trials = Trials()
    try:
        best = _evolve(trials)
    except Spent:
        best = []
    trials.finish(best or sorted(trials.played, key=lambda trial: trial.score)[::-1])


def _evolve(trials: Trials) -> list[Trial]:
    """The best trials, best first; none if nothing but their scores tells them apart."""
    search, total = Search(trials), trials.total
    start = trials.play_start(search.random_play)
    search.survey()
    search.run(max(3, total // 6), explore=True)
    if total < 32:  # too few to try anything twice
        search.run(trials.left)
        return []
    search.run(total // 10)
    # A Program that the Run started from may be better than all that can be found.
    scores = [trial.score for trial in trials.played]
    given = [None] if start.score >= statistics.quantiles(scores, n=10)[-1] else []
    if total >= 64 and can_model(trials.traces):
        rule, before = search.leaders(1)[0], len(trials.traces)
        network = _train(trials, Learner(trials.traces), 4, total // 10)[0]
        if _keeps_up(trials, network, rule, statistics.median(scores[: total // 6])):
            networks = _train(trials, Learner(trials.traces[before:]), 14, trials.left - total // 10)
            return _race(trials, [*networks, rule, *given], trials.left)
    search.run(trials.left - total // 4)
    finalists = search.leaders(min(8, trials.left // 3))
    return _race(trials, [*finalists, *given], trials.left)


def _train(trials: Trials, learner: Learner, turns: int, count: int) -> list[str]:
    """Learn from all traces and gather more, in turns, for `count` trials.

    Gives the two newest Policies and, as learning can go astray, those of the two turns that scored best.
    """
    scores: dict[str, float] = {}
    for turn in range(turns):
        trials.check_time()
        learner.learn(trials.traces, 1 if turn else 3)
        exploring = learner.source(trials.writer, noise=0.3)
        played = [trials.play(exploring, trials.new_block()) for _ in range(turn, count, turns)]
        scores[learner.source(trials.writer)] = statistics.fmean(trial.score for trial in played)
    learner.learn(trials.traces, 3)
    newest = [learner.source(trials.writer), scores.popitem()[0]]
    return newest + sorted(scores, key=lambda source: -scores[source])[:2]


def _keeps_up(trials: Trials, network: str, rule: str, poor: float) -> bool:
    """Whether the network has come most of the way from a `poor` score to the Rule's. It has more to gain."""
    blocks = [trials.new_block() for _ in range(trials.total // 60)]
    ours, theirs = (statistics.fmean(trials.play(s, b).score for b in blocks) for s in (network, rule))
    return ours >= theirs - 0.25 * abs(theirs - poor)


def _race(trials: Trials, sources: Sequence[str | None], count: int) -> list[Trial]:
    """Spend `count` trials on shared blocks, dropping the worst after each. A tie goes to the earlier."""
    played: dict[str | None, list[Trial]] = {source: [] for source in sources}
    field = list(played)
    while count >= len(field):
        block, count = trials.new_block(), count - len(field)
        for source in field:
            played[source].append(trials.play(source, block))
        field.sort(key=lambda source: -statistics.fmean(trial.score for trial in played[source]))
        field = field[: max(3, len(field) - 2)]
    for source in field[:count]:
        played[source].append(trials.play(source, trials.new_block()))
    return [played[source][-1] for source in field if played[source]]

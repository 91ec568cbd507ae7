"""How the budget is spent."""

import statistics
from collections.abc import Sequence

from .search import Search
from .trials import Spent, Trial, Trials


def optimize() -> None:
    trials = Trials()
    try:
        ids = _evolve(trials)
    except Spent:
        ids = [trial.id for trial in sorted(reversed(trials.played), key=lambda trial: -trial.score)]
    trials.finish(ids)


def _evolve(trials: Trials) -> list[str]:
    """The ids of the best Submissions, best first."""
    if trials.can_start():
        trials.play(None, 0)
    search = Search(trials)
    search.survey()
    search.run(min(trials.left, max(3, trials.total // 5)), explore=True)
    if trials.total < 32:  # too few to try anything twice
        search.run(trials.left)
        raise Spent
    search.run(trials.left - trials.total // 4)
    return _race(trials, search.leaders(min(8, trials.left // 3)), trials.left)


def _race(trials: Trials, sources: Sequence[str | None], count: int) -> list[str]:
    """Spend `count` trials on shared blocks, dropping the last after each. A tie goes to the earlier."""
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
    return [played[source][-1].id for source in field if played[source]]

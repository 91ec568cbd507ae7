"""An Evaluation under way: the Episodes that are left, and what the others gave."""

import time
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from threading import Event

from .cancelling import raise_if_cancelled
from .episode import Planned, Played
from .spool import Spool

# Loading the Program again takes milliseconds, so a turn with an Evaluator is much longer than that.
_TURN_SECONDS = 0.25

OnEpisode = Callable[[int, int], None]
"""Is told how many Episodes are done, and in how many of those the Policy failed."""


def ignore_episodes(done: int, failures: int) -> None:
    """The OnEpisode of a caller that wants none."""


class Tally:
    def __init__(
        self, plan: Sequence[Planned], progress: OnEpisode, cancel: Event, others_wait: Callable[[], bool]
    ) -> None:
        self._plan = plan
        self.pending = deque(enumerate(plan))
        self.results: dict[int, tuple[Played, Spool]] = {}  # by position in the plan
        self.spools: defaultdict[int, Spool] = defaultdict(Spool)  # for each process that plays at once
        self.cancel = cancel
        self._progress, self._failures = progress, 0
        self._others_wait, self._turn_ends = others_wait, 0.0
        self._done_before_turn = 0

    def begin_turn(self) -> None:
        self._turn_ends = time.monotonic() + _TURN_SECONDS
        self._done_before_turn = len(self.results)

    def wants_more(self) -> bool:
        """Whether another Episode should begin in this turn, which has room for one at least."""
        begun = len(self.results) > self._done_before_turn
        over = begun and self._others_wait() and time.monotonic() > self._turn_ends
        return bool(self.pending) and not over

    def take_back_unplayed(self) -> None:
        """Episodes that were begun and gave no result are pending again."""
        self.pending = deque(entry for entry in enumerate(self._plan) if entry[0] not in self.results)

    def keep(self, position: int, played: Played, spool: Spool) -> None:
        raise_if_cancelled(self.cancel)  # its Policy may have been killed
        self.results[position] = played, spool
        self._failures += played.summary.failure is not None
        self._progress(len(self.results), self._failures)

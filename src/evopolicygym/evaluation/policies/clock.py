"""A Policy's own time: what its threads compute, and the time in which it is blocked while it is awaited.

The Episode loop only adds up the length of the turns, which holds the Host's delays and the waits for a
core too. A watchdog's looks tell how much of that was the Policy's.
"""

import threading
import time

from ..._base.activity import may_wait_on, processor_seconds, threads, wants_a_core

_LONGEST_GUESS_SECONDS = 0.15  # for which one look speaks, however late it comes


class PolicyClock:
    """Make it on the thread that waits for the Policy on `pipes`."""

    def __init__(self, pid: int, pipes: tuple[int, int], limit: float) -> None:
        self.limit = limit
        self.turns: tuple[float, float | None] = (0.0, None)
        """The length of the past turns, and when the present one began."""
        self.expired = False
        self._pid, self._pipes, self._waiter = pid, pipes, threading.get_native_id()
        self._lock = threading.Lock()
        self._looked = time.monotonic()
        self._blocked_at: float | None = None  # the processor time at the last look, if it was blocked then
        self._blocked = self._computed = 0.0
        self._last_processor = self._last_turns = 0.0

    def look(self) -> None:
        """Count the time since the last look as blocked, if the Policy is blocked now."""
        now, processor = time.monotonic(), processor_seconds(self._pid)
        blocked = (
            self.turns[1] is not None
            and may_wait_on(self._waiter, self._pipes)
            and not wants_a_core(self._pid)
            and processor_seconds(self._pid) == processor  # so it slept through both questions
        )
        if blocked:
            passed = now - self._looked
            self._blocked += passed if processor == self._blocked_at else min(passed, _LONGEST_GUESS_SECONDS)
        self._looked, self._blocked_at = now, processor if blocked else None

    def seconds(self) -> float:
        with self._lock:
            processor, (turns, began) = processor_seconds(self._pid), self.turns
            if began is not None:
                turns += time.monotonic() - began
            computed, awaited = max(0, processor - self._last_processor), turns - self._last_turns
            if computed > awaited:  # on several cores, which counts, or in the Environment's time
                computed = min(computed, awaited * max(1, len(threads(self._pid))))
            self._computed += computed
            self._last_processor, self._last_turns = processor, turns
            return max(self._computed, min(self._computed + self._blocked, turns))

    def has_expired(self) -> bool:
        self.expired = self.expired or self.seconds() > self.limit
        return self.expired

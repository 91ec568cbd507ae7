"""The Session as a series of trials: a trial plays one Program on one block of training Episodes.

A restarted optimizer makes the same decisions again, and is given the results of the Submissions that
exist. What it read from traces is kept in `analysis/`, as the Host may have evicted them by then.
"""

import io
import math
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .._base.files import replace_file
from ..session import request
from .source import Writer
from .spaces import Actions, Array, Observations

_MOST_TRIALS = 1024  # a larger budget buys more Episodes for each trial
_KEPT_NUMBERS = 2**25  # of all traces together


class Stopped(Exception):
    """The optimizer cannot go on. The message says why."""


class Spent(Exception):
    """No trial is left, or no time for one."""


@dataclass(frozen=True)
class SeenEpisode:
    features: Array
    actions: Array
    rewards: Array
    """Signed like a trial's score. Empty if observations were left out, so that steps cannot be told."""
    ended: Array
    """For each step, whether it ended the Episode before the step limit."""


@dataclass(frozen=True)
class Trial:
    id: str
    score: float
    """Higher is better, whichever way the Benchmark counts."""
    traces: list[SeenEpisode]


def _ask(command: str, **fields: object) -> Any:
    answer = request(command, **fields)
    if not answer["ok"]:
        raise Stopped(answer["error"]["message"])
    return answer["result"]


class Trials:
    def __init__(self) -> None:
        spec, status = _ask("task")["benchmark"], _ask("status", all=True)
        try:
            self.actions = Actions(spec["action_space"])
        except KeyError, ValueError, TypeError, AttributeError:
            raise Stopped(
                f"cannot read the Action space {spec['action_space']!r:.200}. "
                "Describe it in the format of docs/gymnasium.md, or choose another Agent."
            ) from None
        self.observations = Observations(spec["observation_space"])
        self.writer = Writer(self.observations, self.actions)
        self.step_limit: int = spec["max_episode_steps"]
        self._max_candidates = status["max_candidates"]
        self.played: list[Trial] = []
        self._sign = 1 if spec["score_direction"] == "maximize" else -1
        self._receipts, self._pool = status["submissions"], status["episode_pool_size"]
        seconds = math.inf if status["seconds_remaining"] is None else status["seconds_remaining"]
        self._deadline, self._longest = time.monotonic() + seconds, 0.0
        self._last_trial = time.monotonic()
        budget, limit = status["episode_budget"], status["max_episodes_per_submission"]
        submissions = status["submissions_remaining"] + len(self._receipts)
        self.total: int = min(budget, submissions, max(_MOST_TRIALS, math.ceil(budget / limit)))
        self._episodes = min(budget, self.total * limit)
        self._blocks = 0

    @property
    def left(self) -> int:
        return self.total - len(self.played)

    @property
    def traces(self) -> list[SeenEpisode]:
        return [trace for trial in self.played for trace in trial.traces]

    def new_block(self) -> int:
        """Episodes that no trial has played, for as long as the pool lasts."""
        self._blocks += 1
        return self._blocks - 1

    def play(self, source: str | None, block: int) -> Trial:
        """Submit `source` as the `policy.py`. None stands for the Program that the Run started from."""
        number = len(self.played)
        if number < len(self._receipts):
            receipt = self._receipts[number]
        else:
            self.check_time()
            if source:
                replace_file(Path("program/policy.py"), source.encode())
            elif self.played:
                _ask("restore", id=self.played[0].id)
            receipt = _ask("submit", episodes=self._indices(number, block))
        now = time.monotonic()
        self._longest, self._last_trial = max(self._longest, now - self._last_trial), now
        name = receipt["submission_id"]
        self.played.append(Trial(name, self._sign * receipt["score"], self._traces(name)))
        return self.played[-1]

    def check_time(self) -> None:
        if not self.left or (self.played and self._deadline - time.monotonic() < 1 + 2 * self._longest):
            raise Spent

    def play_start(self, substitute: str) -> Trial:
        """The first trial: the Program that the Run started from, if that loads."""
        # Any other refusal, as from a Host that was just killed, must not cost the starting Program.
        broken = not self._receipts and request("check").get("error", {}).get("code") == "program_invalid"
        return self.play(substitute if broken else None, 0)

    def finish(self, best: list[Trial]) -> None:
        _ask("finish", ids=[trial.id for trial in best[: self._max_candidates]])

    def _indices(self, number: int, block: int) -> str:
        """The budget is spread evenly, so that it is spent exactly and no Submission breaks a limit."""
        width, extra = divmod(self._episodes, self.total)
        first = block * (width + bool(extra))
        return ",".join(str((first + n) % self._pool) for n in range(width + (number < extra)))

    def _traces(self, name: str) -> list[SeenEpisode]:
        kept = Path("analysis", f"{name}.npz")
        if not kept.exists():
            content = io.BytesIO()
            np.savez(content, *(array for trace in self._read(name) for array in vars(trace).values()))
            replace_file(kept, content.getvalue())
        with np.load(kept) as file:
            arrays = list(file.values())
        return [SeenEpisode(*arrays[start : start + 4]) for start in range(0, len(arrays), 4)]

    def _read(self, name: str) -> Iterator[SeenEpisode]:
        room = _KEPT_NUMBERS // self.total // (self.observations.size + self.actions.size + 2)
        for path in sorted(Path("feedback/submissions", name, "artifacts/traces").glob("*.npz")):
            if room < 2:
                return
            # A Benchmark's own traces may have any form.
            with suppress(LookupError, TypeError, ValueError), np.load(path) as file:
                features, rewards = self.observations.features(file), file["rewards"]
                steps = min(len(rewards), room - 1) if len(features) == len(rewards) + 1 else 0
                ended = (np.arange(1, steps + 1) == len(rewards)) & (len(rewards) < self.step_limit)
                if features.shape[1] == self.observations.size and np.isfinite(features).all():
                    actions = self.actions.taken(file)[:steps]
                    yield SeenEpisode(features[:room], actions, self._sign * rewards[:steps], ended)
                    room -= len(features)

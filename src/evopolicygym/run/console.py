"""A Run's progress for people."""

import sys
import time
from collections.abc import Mapping
from typing import Any, TextIO

from .._base.text import plain
from ..record.events import EXPERT, RANDOM_PLAY
from ..results import sign
from .observer import RunEvent

type Fields = Mapping[str, Any]

_QUIET_SECONDS = 1  # a log needs no line for each of the optimizer's hundred quick Submissions
_SILENT_SECONDS = 30  # the longest that a log says nothing of an Evaluation
_REFERENCES = {RANDOM_PLAY: "random play", EXPERT: "the expert"}


class ConsoleProgress:
    """One line that is kept up to date on a terminal, and plain lines elsewhere.

    The best score is a Program's over all its Episodes, as in the Host's own pick.
    """

    def __init__(self, stream: TextIO | None = None) -> None:
        self._stream = stream or sys.stderr
        self._live = self._stream.isatty()
        self._budget, self._spent, self._sign = 0, 0, 1
        self._programs: dict[str, tuple[float, int]] = {}  # the sum of its scores, and its Episodes
        self._agent_began: int | None = None
        self._cost: float | None = None
        self._terse, self._said = False, 0.0
        self.latest = ""
        """The line that a terminal would show now."""

    def on_event(self, event: RunEvent) -> None:
        fields, now = event.fields, event.monotonic_ns
        match event.name:
            case "run_started" | "run_resumed":
                self._begin(fields)
            case "benchmark_checked":
                self._warn(fields)
            case "agent_started":
                self._agent_began, self._terse = now, fields["identity"].get("name") == "optimizer"
            case "agent_working":
                self._cost = fields["cost_usd"]
                self._say(self._standing(now), keep=False, log=False)
            case "evaluation_progressed":
                self._progress(fields, now)
            case "submission_published":
                self._submitted(fields, now)
            case "host_refused":
                self._say(f"the Agent was refused {fields['host']}")
            case "agent_ended":
                self._agent_began = None
                if fields["reason"]:
                    self._say(
                        f"{self._standing(now)}  Agent: {fields['reason']} after {fields['seconds']:.1f} s"
                    )
            case "candidate_validated":
                self._scored("Validation", fields["submission_id"], fields["evaluation"])
            case "candidate_dropped":
                self._say(f"{fields['submission_id']} is left out: {fields['cause'].splitlines()[0]}")
            case "program_assessed":
                self._scored("Assessment", fields["submission_id"], fields["evaluation"])
            case "reference_assessed" if fields["evaluation"]:
                self._scored("Assessment", fields["name"], fields["evaluation"])
            case "reference_assessed":
                self._say(f"no Assessment of {_named(fields['name'])}: {fields['cause'].splitlines()[0]}")
            case "run_ended":
                self._say(f"the Run has ended: {fields['terminal_reason']}")

    def _begin(self, fields: Fields) -> None:
        self._budget = fields["config"]["episode_budget"]
        self._sign = sign(fields["benchmark"]["score_direction"])
        self._spent, self._programs = fields.get("episodes_spent", 0), {}
        self._say(f"{fields.get('label') or fields['benchmark']['id']}: a budget of {self._budget} Episodes")
        for change in fields.get("changes", ()):
            self._say(f"Since the Run was last hosted: {change}")

    def _warn(self, fields: Fields) -> None:
        advice = "`evopolicygym check` says more."
        if not fields["repeats"]:
            self._say(f"Warning: an Episode does not repeat, so `verify` will fail. {advice}")
        if fields["same_episode"]:
            self._say(f"Warning: every seed plays the same Episode, so nothing is held out. {advice}")

    def _progress(self, fields: Fields, now: int) -> None:
        done, total = fields["done"], fields["total"]
        parts = [self._standing(now), f"{fields['stage']} of {_named(fields['submission_id'])}"]
        parts.append(f"Episode {min(done + 1, total)}/{total}{_failed(fields['failures'])}")
        if fields["seconds_left"] is not None:
            parts.append(f"about {clock(fields['seconds_left'])} left")
        self._say("  ".join(parts), keep=False, log=time.monotonic() - self._said > _SILENT_SECONDS)

    def _submitted(self, fields: Fields, now: int) -> None:
        evaluation, digest, best = fields["evaluation"], fields["program"]["digest"], self._best()
        total, episodes = self._programs.get(digest, (0.0, 0))
        count = len(fields["episode_indices"])
        self._programs[digest] = total + count * evaluation["score"], episodes + count
        self._spent = self._budget - fields["episodes_remaining"]
        dull = self._terse and best == self._best() and time.monotonic() - self._said < _QUIET_SECONDS
        score = f"score {evaluation['score']:.6g}{_failed(_failures(evaluation))}"
        line = f"{fields['submission_id']}  {self._standing(now)}  {score}"
        self._say(line, keep=not self._terse, log=not dull)

    def _scored(self, stage: str, name: str, evaluation: Fields) -> None:
        self._say(f"{stage} of {_named(name)}: {evaluation['score']:.6g}{_failed(_failures(evaluation))}")

    def _best(self) -> float | None:
        means = [total / episodes for total, episodes in self._programs.values()]
        return max(means, key=lambda mean: self._sign * mean, default=None)

    def _standing(self, now: int) -> str:
        parts = [f"spent {self._spent}/{self._budget}"]
        if (best := self._best()) is not None:
            parts.append(f"best {best:.6g}")
        if self._agent_began is not None:
            parts.append(clock((now - self._agent_began) / 1e9))
        if self._cost is not None:
            parts.append(f"${self._cost:.2f}")
        return "  ".join(parts)

    def _say(self, line: str, keep: bool = True, log: bool = True) -> None:
        """A terminal writes over a line that it need not `keep`. Other streams get only those to `log`."""
        self.latest = plain(line).strip()
        if self._live:
            print(f"\r\x1b[K{self.latest}", end="\n" if keep else "", file=self._stream, flush=True)
        elif log:
            self._said = time.monotonic()
            print(self.latest, file=self._stream, flush=True)


def clock(seconds: float) -> str:
    return f"{int(seconds) // 60}:{int(seconds) % 60:02}"


def _named(name: str) -> str:
    return _REFERENCES.get(name, name)


def _failures(evaluation: Fields) -> int:
    return sum(episode["failure"] is not None for episode in evaluation["episodes"])


def _failed(count: int) -> str:
    return f" ({count} failed)" if count else ""

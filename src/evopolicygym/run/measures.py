"""What Feedback added: the Programs that meet the held-out Episodes too, and the figures that follow."""

import dataclasses
from contextlib import suppress
from functools import cached_property

from .._base import intervals
from .._base.intervals import Estimate
from ..errors import BenchmarkError, EvaluationError
from ..evaluation.faults import trusted
from ..program import Program
from ..record import Record
from ..record.episodes import episode_scores
from ..record.events import EXPERT, RANDOM_PLAY, CurvePoint, Figures, StoredEvaluation
from ..record.selection import Scored, best_validated, ranked_programs
from ..record.state import RunState
from ..starter import starter_program
from .stages import Stages

_CURVE_PARTS = (16, 8, 4, 2)  # of the budget


class Measures:
    """`state` may grow between calls, as references are played."""

    def __init__(self, record: Record, state: RunState, stages: Stages) -> None:
        assert state.config.assessment
        self._record, self._state, self._stages, self._config = record, state, stages, state.config.assessment
        self._validations: dict[str, Scored | None] = {
            self._digest(name): result for name, result in state.validated.items()
        }

    def wanted(self) -> list[str]:
        """The names of the references."""
        names = [name for _, name in self._picks]
        if self._config.references:
            names += [*self._state.submissions][:1]
            names += [RANDOM_PLAY] if self._random_program else []
            names += [EXPERT] if hasattr(self._stages.benchmark, "expert") else []
        return names

    def program(self, name: str) -> Program | None:
        if name == RANDOM_PLAY:
            return self._random_program
        if name == EXPERT:
            with trusted("Benchmark.expert"):
                expert = self._stages.benchmark.expert()  # type: ignore[attr-defined]
                if not isinstance(expert, Program | None):
                    raise BenchmarkError(f"it returned a {type(expert).__name__}, not a Program")
                return expert
        return self._record.program(name)

    def held_out(self, name: str) -> StoredEvaluation | None:
        """A Program that was submitted several times meets the held-out Episodes once."""
        state = self._state
        if name not in state.submissions:
            return state.references.get(name)
        played = {**state.references, state.final_submission_id or "": state.assessment}
        same = (
            other
            for other in played
            if other in state.submissions and self._digest(other) == self._digest(name)
        )
        return played.get(next(same, ""))

    def figures(self) -> Figures:
        state = self._state
        curve = self._curve() if self._config.curve else None
        if not self._config.references:
            return Figures(curve=curve)
        first = self.held_out(next(iter(state.submissions), ""))
        random, expert = self.held_out(RANDOM_PLAY), self.held_out(EXPERT)
        random_score = random.score if random else None
        top_score = expert.score if expert else state.started.target
        return Figures(
            first_score=first.score if first else None,
            random_score=random_score,
            top_score=top_score,
            gain=self._gain(first, state.assessment) if first and state.assessment else None,
            reward=self._reward(random_score, top_score),
            curve=curve,
        )

    def _gain(self, first: StoredEvaluation, final: StoredEvaluation) -> Estimate:
        if first.trajectories == final.trajectories and first.score == final.score:
            return Estimate(0.0, 0.0, 0.0)  # they played alike
        sign = self._state.sign
        value = sign * (final.score - first.score)
        before, after = (episode_scores(self._record, played) for played in (first, final))
        if not (before and after):  # the score is no mean of Episodes, so they give it no interval
            return Estimate(value)
        low, high = self._state.started.score_range
        bounds = None if low is None or high is None else (low - high, high - low)
        differences = [sign * (new - old) for old, new in zip(before, after, strict=True)]
        return dataclasses.replace(intervals.mean(differences, bounds), value=value)

    def _reward(self, random: float | None, top: float | None) -> float | None:
        if not (assessment := self._state.assessment):
            return 0.0
        if random is None or top is None or self._state.sign * (top - random) <= 0:
            return None
        return min(max(0.0, (assessment.score - random) / (top - random)), 1.0)

    def _curve(self) -> tuple[CurvePoint, ...]:
        state = self._state
        points = [*self._picks, (state.episodes_spent, state.final_submission_id or "")]
        return tuple(
            CurvePoint(spent, name, played.score) for spent, name in points if (played := self.held_out(name))
        )

    @cached_property
    def _picks(self) -> list[tuple[int, str]]:
        """The Host's pick at each mark that the Run passed, if it had a Submission by then."""
        state = self._state
        marks = dict.fromkeys(state.config.episode_budget // parts for parts in _CURVE_PARTS)
        passed = [mark for mark in marks if self._config.curve and mark <= state.episodes_spent]
        return [(mark, name) for mark in passed if (name := self._pick_at(mark))]

    def _pick_at(self, spent: int) -> str | None:
        state, config = self._state, self._state.config
        early = [
            s for s in state.submissions.values() if config.episode_budget - s.episodes_remaining <= spent
        ]
        names = [
            program.submission_id for program in ranked_programs(early, state.sign)[: config.candidate_limit]
        ]
        if len(names) < 2:
            return next(iter(names), None)
        sound = {name: result for name in names if (result := self._validation(name))}
        return best_validated(sound, state.sign) if sound else None

    def _validation(self, name: str) -> Scored | None:
        """None for a Program that breaks the simulator, which the Host would not have picked."""
        if (digest := self._digest(name)) not in self._validations:
            self._validations[digest] = None
            with suppress(EvaluationError):
                self._validations[digest] = self._stages.validate(self._record.program(name)).result
        return self._validations[digest]

    def _digest(self, name: str) -> str:
        return self._state.submissions[name].program.digest

    @cached_property
    def _random_program(self) -> Program | None:
        try:
            return starter_program(self._stages.benchmark.spec)
        except BenchmarkError:  # its Action space cannot be sampled
            return None

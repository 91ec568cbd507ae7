"""The Agent's authority during a Run: what each request does."""

import math
import statistics
import time
from base64 import b64encode
from collections.abc import Sequence
from typing import Any

import msgspec

from ..errors import EvaluationError, ProgramError
from ..evaluation.evaluator import trusted
from ..evaluation.policies.runtime import LoadedProgram
from ..record import events
from ..session import PROTOCOL, refusal
from . import rules
from .recorder import Recorder, store_snapshot
from .rules import Refusal
from .stages import Stages
from .workspace import Workspace, feedback_path


class _Request(msgspec.Struct, tag_field="command", tag=str.lower, forbid_unknown_fields=True):
    pass


class Submit(_Request):
    episodes: str


class Finish(_Request):
    ids: list[str]


class Compare(_Request):
    ids: tuple[str, str]


class Restore(_Request):
    id: str


class Check(_Request):
    pass


class Status(_Request):
    pass


class Task(_Request):
    pass


_decoder = msgspec.json.Decoder(Submit | Finish | Compare | Restore | Check | Status | Task)


class Session:
    def __init__(
        self,
        recorder: Recorder,
        stages: Stages,
        workspace: Workspace,
        instructions: str,
        secrets: Sequence[bytes],
    ) -> None:
        self._recorder, self._state, self._stages, self._workspace = (
            recorder,
            recorder.state,
            stages,
            workspace,
        )
        self._instructions, self._secrets = instructions, secrets
        self._deadline = (
            time.monotonic() + self._state.config.agent_timeout_seconds - self._state.agent_seconds
        )
        self.fault: Exception | None = None
        """A trusted part has failed, which ends the Session. The Agent learns nothing of the cause."""

    def answer(self, line: bytes) -> dict[str, Any]:
        try:
            request = _decoder.decode(line)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            return refusal("invalid_request", f"The request is malformed: {error!s:.200}")
        try:
            if (self.fault or self._state.candidates) and not isinstance(request, Status):
                raise Refusal("session_closed", "The Session is over. Stop now.")
            return {"ok": True, "protocol": PROTOCOL, "result": self._perform(request)}
        except Refusal as refused:
            return refusal(refused.code, str(refused))
        except EvaluationError as error:
            self.fault = error
            return refusal(
                "evaluation_failed", "The Host failed, not your Program. Nothing was charged. Stop now."
            )
        except OSError as error:
            self.fault = error
            self._recorder.discard_uncommitted()
            return refusal("publication_failed", "The Host cannot write its record. Stop now.")

    def _perform(self, request: _Request) -> dict[str, Any]:
        match request:
            case Submit(episodes):
                return self._submit(episodes)
            case Finish(ids):
                rules.check_finish(self._state, ids)
                self._recorder.append(events.CandidatesNamed(tuple(ids), host_picked=False))
                return {"agent_authority_closed": True, "candidate_submission_ids": ids}
            case Compare(ids):
                return _compare(*(rules.known_submission(self._state, name) for name in ids))
            case Restore(name):
                return self._restore(name)
            case Check():
                return self._check()
            case Task():
                benchmark = msgspec.to_builtins(self._state.started.benchmark)
                return {"instructions": self._instructions, "benchmark": benchmark}
        return self._status()

    def _submit(self, episodes: str) -> dict[str, Any]:
        state, recorder = self._state, self._recorder
        ranges = rules.parse_episodes(episodes, state.config.pool_size)
        rules.check_submission(state, sum(map(len, ranges)))
        indices, name = tuple(index for indices in ranges for index in indices), state.next_submission_id
        program = self._load().program
        outcome = self._stages.train(program, indices, recorder.progress("submission", name, len(indices)))
        submission = events.SubmissionPublished(
            name,
            store_snapshot(recorder.record.objects, program),
            indices,
            state.episodes_remaining - len(indices),
            recorder.store_evaluation(outcome),
            recorder.store_artifacts(name, outcome.result.feedback.artifacts),
        )
        recorder.append(submission)
        self._workspace.publish(submission)
        return _receipt(submission)

    def _load(self) -> LoadedProgram:
        try:
            program = self._workspace.capture()
        except ProgramError as error:
            raise Refusal("program_invalid", str(error).replace(f"{self._workspace.path}/", "")) from error
        for path in program.files:
            if any(secret in program.read_bytes(path) or secret in path.encode() for secret in self._secrets):
                raise Refusal("program_invalid", f"{path} holds a key or token. Remove it.")
        with trusted("loading a Program"):
            loaded = self._stages.evaluator.runtime.load(program)
        if loaded.problem:
            raise Refusal("program_invalid", loaded.problem)
        return loaded

    def _check(self) -> dict[str, Any]:
        loaded = self._load()
        with trusted("loading a Program"):
            problem, output = loaded.try_loading(
                self._stages.benchmark.spec, self._state.config.episode_timeout_seconds
            )
        if problem:
            raise Refusal("program_invalid", problem)
        return {"program_digest": loaded.program.digest, "files": loaded.program.files, "output": output}

    def _restore(self, name: str) -> dict[str, Any]:
        rules.known_submission(self._state, name)
        program = self._recorder.record.program(name)
        contents = {path: b64encode(program.read_bytes(path)).decode() for path in program.files}
        return {"submission_id": name, "program_digest": program.digest, "contents": contents}

    def _status(self) -> dict[str, Any]:
        state, config = self._state, self._state.config
        return {
            "episode_budget": config.episode_budget,
            "episodes_remaining": state.episodes_remaining,
            "episode_pool_size": config.pool_size,
            "max_episodes_per_submission": config.episode_limit,
            "submissions_remaining": config.submission_limit - len(state.submissions),
            "max_candidates": config.candidate_limit,
            "finish_budget_policy": config.finish_budget_policy,
            "seconds_remaining": round(max(0, self._deadline - time.monotonic()), 1),
            "submissions": [_receipt(submission) for submission in state.submissions.values()],
        }


def _receipt(submission: events.SubmissionPublished) -> dict[str, Any]:
    return {
        "submission_id": submission.submission_id,
        "program_digest": submission.program.digest,
        "score": submission.evaluation.score,
        "episode_indices": submission.episode_indices,
        "episodes_used": len(submission.episode_indices),
        "episodes_remaining": submission.episodes_remaining,
        "feedback": feedback_path(submission.submission_id),
    }


def _compare(first: events.SubmissionPublished, second: events.SubmissionPublished) -> dict[str, Any]:
    """A failed Episode has no reward to subtract, so failures are counted beside the difference."""
    a, b = (
        {
            index: episode.reward
            for index, episode in zip(s.episode_indices, s.evaluation.episodes, strict=True)
        }
        for s in (first, second)
    )
    if not (shared := sorted(a.keys() & b.keys())):
        raise Refusal(
            "invalid_request", "These Submissions share no index. Submit both on the same Episodes."
        )
    differences = [y - x for index in shared if (x := a[index]) is not None and (y := b[index]) is not None]
    count = len(differences)
    if not math.isfinite(sum(map(abs, differences))):
        raise Refusal("invalid_request", "These returns are too large to subtract.")
    return {
        "first": first.submission_id,
        "second": second.submission_id,
        "episode_indices": shared,
        "first_failures": sum(a[index] is None for index in shared),
        "second_failures": sum(b[index] is None for index in shared),
        "pairs": count,
        "mean_difference": statistics.fmean(differences) if count else None,
        "standard_error": statistics.stdev(differences) / count**0.5 if count > 1 else None,
        "second_higher": sum(difference > 0 for difference in differences),
        "second_lower": sum(difference < 0 for difference in differences),
    }

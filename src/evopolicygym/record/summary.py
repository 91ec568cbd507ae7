"""`run.json`: a Run at a glance, derived from its journal."""

from typing import Any

import msgspec

from .events import FORMAT, Figures, StoredEvaluation
from .state import RunState


def run_document(state: RunState) -> dict[str, Any]:
    started, ended, candidates = state.started, state.ended, state.candidates
    final, execution = state.final_submission_id, state.executions[-1]
    figures = state.figures or Figures()
    document = {
        "schema": FORMAT,
        "version": started.version,
        "terminal_reason": ended and ended.terminal_reason,
        "cause": ended and ended.cause,
        "resumable": not state.complete,
        "final_submission_id": final,
        "final_program": final and "final",
        "candidate_submission_ids": candidates.submission_ids if candidates else [],
        "host_picked": bool(candidates and candidates.host_picked),
        "config": state.config,
        "benchmark": started.benchmark,
        "label": started.label,
        "private_options": started.private_options,
        "same_episode": state.same_episode,
        "agent": _agent(state),
        "execution": {"backend": execution.backend, "sandbox": execution.sandbox, "enforced": state.enforced},
        "provenance": state.provenances,
        "skills": {name: skill.digest for name, skill in started.skills.items()},
        "initial_program_digest": started.initial_program.digest,
        "submissions": [
            {
                "submission_id": name,
                "program_digest": entry.program.digest,
                "episode_indices": entry.episode_indices,
                "episodes_used": len(entry.episode_indices),
                "episodes_remaining": entry.episodes_remaining,
                "score": entry.evaluation.score,
                "policy_failures": entry.evaluation.policy_failures,
            }
            for name, entry in state.submissions.items()
        ],
        "validation": _validation(state) if state.validated else None,
        "assessment": _assessment(state, figures),
        "reward": figures.reward,
        "curve": figures.curve,
    }
    return msgspec.json.decode(msgspec.json.encode(document))  # type: ignore[no-any-return]


def _agent(state: RunState) -> dict[str, Any]:
    last = state.attempts[-1].started if state.attempts else None
    return {
        **(last.identity if last else {}),
        "command": last and last.command,
        "hosts": last.hosts if last else [],
        "paths": last.paths if last else [],
        "refused_hosts": list(dict.fromkeys(state.refused_hosts)),
        "confined": bool(state.enforced) and not state.driven,
        "starts": len(state.attempts),
        "seconds": round(state.agent_seconds, 3),
        "usage": state.usage,
        "models": list(dict.fromkeys(m for a in state.attempts if a.ended for m in a.ended.report.models)),
        "exit_status": state.last_exit and state.last_exit.exit_status,
        "failure": state.last_exit and state.last_exit.report.failure,
        "model_failure": state.last_exit and state.last_exit.report.model_failure,
    }


def _validation(state: RunState) -> dict[str, Any]:
    candidates = [_private(state, *entry) for entry in state.validated.items()]
    return {
        "candidates": candidates,
        "dropped_submission_ids": state.dropped,
        "selected_submission_id": state.final_submission_id,
    }


def _assessment(state: RunState, figures: Figures) -> dict[str, Any] | None:
    if not (state.final_submission_id and state.assessment):
        return None
    return _private(state, state.final_submission_id, state.assessment) | {
        "first_score": figures.first_score,
        "random_score": figures.random_score,
        "top_score": figures.top_score,
        "gain": figures.gain,
    }


def _private(state: RunState, submission_id: str, evaluation: StoredEvaluation) -> dict[str, Any]:
    return {
        "submission_id": submission_id,
        "program_digest": state.submissions[submission_id].program.digest,
        "score": evaluation.score,
        "episodes": len(evaluation.episodes),
        "policy_failures": evaluation.policy_failures,
        "episode_results": [
            {"status": e.status, "reward": e.reward, "steps": e.steps, "failure": e.failure}
            for e in evaluation.episodes
        ],
    }

"""The rules that choose among Submissions."""

from ..record.state import RunState


def host_candidates(state: RunState) -> tuple[str, ...]:
    """For an Agent that named none: the Programs with the best training score over all their Episodes.

    Each is named by its latest Submission, and of two that are equal the later wins.
    """
    programs: dict[str, tuple[float, int, int, str]] = {}
    for order, (name, submission) in enumerate(state.submissions.items()):
        total, episodes, _, _ = programs.get(submission.program.digest, (0.0, 0, 0, ""))
        count = len(submission.episode_indices)
        programs[submission.program.digest] = (
            total + count * submission.evaluation.score,
            episodes + count,
            order,
            name,
        )
    ranked = sorted(
        ((state.sign * total / episodes, order, name) for total, episodes, order, name in programs.values()),
        reverse=True,
    )
    return tuple(name for _, _, name in ranked[: state.config.candidate_limit])


def selected(state: RunState) -> str:
    """The best Validation score, then the fewest failures, then the order in which they were named."""
    assert state.candidates
    if not state.config.validation:
        return state.candidates.submission_ids[0]
    results = state.validated
    return min(
        state.candidates.submission_ids,
        key=lambda name: (-state.sign * results[name].score, results[name].policy_failures),
    )

"""What a Session refuses. These rules read the state and change nothing, so a refusal costs nothing."""

import re
from collections.abc import Sequence
from itertools import pairwise

from ..errors import SessionError
from ..record.events import SubmissionPublished
from ..record.state import RunState

_LONGEST_NOTE = 2000


def parse_episodes(text: str, pool_size: int) -> list[range]:
    """Read "0:2, 4" into sorted ranges that do not overlap."""
    ranges = []
    for part in re.sub(" ?: ?", ":", " ".join(text.replace(",", " ").split())).split() or [""]:
        if not (match := re.fullmatch(r"([0-9]{1,18})(?::([0-9]{1,18}))?", part)):
            raise SessionError(
                "invalid_request", f"{part[:40]!r} is not an index or a half-open range; write 0:2,4:8."
            )
        indices = range(int(match[1]), int(match[2] or int(match[1]) + 1))
        if not indices:
            raise SessionError(
                "invalid_request", f"The range {part} is empty: it stops before its second number."
            )
        if indices.stop > pool_size:
            raise SessionError(
                "invalid_request", f"{part} is outside the pool, whose indices are 0 to {pool_size - 1}."
            )
        ranges.append(indices)
    ranges.sort(key=lambda indices: indices.start)
    for before, after in pairwise(ranges):
        if after.start < before.stop:
            raise SessionError(
                "invalid_request", f"Index {after.start} is named twice; it would give the same result."
            )
    return ranges


def check_submission(state: RunState, count: int) -> None:
    config, remaining = state.config, state.episodes_remaining
    submissions_left = config.submission_limit - len(state.submissions)
    if not remaining:
        raise SessionError("budget_exhausted", "The budget is spent. Call finish.")
    if not submissions_left:
        raise SessionError(
            "submission_limit", f"All {config.submission_limit} Submissions are used. Call finish."
        )
    if count > config.episode_limit:
        raise SessionError(
            "episode_limit", f"A Submission may have {config.episode_limit} Episodes, not {count}."
        )
    if count > remaining:
        raise SessionError("budget_exhausted", f"The budget has {remaining} Episodes left, not {count}.")
    least = remaining - (submissions_left - 1) * config.episode_limit
    if config.must_spend_budget and count < least:
        raise SessionError(
            "budget_allocation", f"The whole budget must be spent, so this needs {least} Episodes or more."
        )


def check_note(note: str) -> None:
    if len(note) > _LONGEST_NOTE:
        raise SessionError("invalid_request", f"A note may have {_LONGEST_NOTE:,} characters.")


def check_feedback(state: RunState) -> None:
    if state.config.blind:
        raise SessionError("invalid_request", "This Run has no Feedback.")


def check_finish(state: RunState, ids: Sequence[str]) -> None:
    if not ids:
        raise SessionError("invalid_request", "Name at least one Submission.")
    if len(set(ids)) < len(ids):
        raise SessionError("duplicate_submission", "Name each Submission once.")
    if len(ids) > (limit := state.config.candidate_limit):
        raise SessionError("candidate_limit", f"Name at most {limit}, not {len(ids)}.")
    for name in ids:
        known_submission(state, name)
    if state.config.must_spend_budget and state.episodes_remaining:
        raise SessionError(
            "budget_remaining", f"Spend the {state.episodes_remaining} remaining Episodes first."
        )


def known_submission(state: RunState, name: str) -> SubmissionPublished:
    if name not in state.submissions:
        latest = next(reversed(state.submissions), None)
        known = f"The ids are submission-000001 to {latest}." if latest else "Nothing has been submitted yet."
        raise SessionError("unknown_submission", f"There is no Submission {name[:40]!r}. {known}")
    return state.submissions[name]

"""Ending an Evaluation from another thread. Whatever waits looks at its event every `POLL_SECONDS`."""

from threading import Event

from ..errors import EvaluationCancelled

POLL_SECONDS = 0.1
NEVER = Event()


def raise_if_cancelled(cancel: Event) -> None:
    if cancel.is_set():
        raise EvaluationCancelled("the Evaluation was cancelled")

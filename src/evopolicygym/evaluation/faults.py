"""A fault of the Benchmark or the Host is an error, and never a score."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import EvaluationError


@contextmanager
def trusted(activity: str) -> Iterator[None]:
    """Turn whatever the block raises into `EvaluationError`."""
    try:
        yield
    except EvaluationError:
        raise
    except (Exception, SystemExit) as error:
        raise EvaluationError(f"{activity} failed: {type(error).__name__}: {error}") from error

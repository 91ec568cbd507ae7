"""The one way in which an Environment is built and played: by the Host, a replay, a picture or a check."""

import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from .._base.numerics import one_thread
from .._base.simulators import ending_forks, playing_an_episode
from .contract import Environment, EpisodeSpec
from .generators import seeded_globals, were_used


@contextmanager
def open_environment[E: Environment](make: Callable[[EpisodeSpec], E], episode: EpisodeSpec) -> Iterator[E]:
    """Yield `make(episode)`, not yet reset, and close it on every path.

    Inside the block the global random generators are seeded from the Episode, and libraries compute on one
    thread. Afterwards the working directory is as it was.
    """
    seed, modules = episode.environment_seed, len(sys.modules)
    try:
        with _opened(make, episode) as environment:
            # An import that draws, or that loads torch, would make a process's first Episode unlike the rest.
            if len(sys.modules) == modules or not were_used(seed):
                yield environment
                return
        with _opened(make, episode) as environment:
            yield environment
    except Exception as error:
        give_words(error)
        raise


@contextmanager
def _opened[E: Environment](make: Callable[[EpisodeSpec], E], episode: EpisodeSpec) -> Iterator[E]:
    with playing_an_episode(), seeded_globals(episode.environment_seed):
        with ending_forks():
            environment = make(episode)
        with closing(environment), one_thread(), ending_forks():  # `make` may have loaded another BLAS
            yield environment


def give_words(error: Exception) -> None:
    """An error with no message, such as that of a bare `assert`, gets the line that raised it."""
    if not error.args and not str(error) and (frames := traceback.extract_tb(error.__traceback__)):
        last = frames[-1]
        error.args = (f"`{last.line}` in {last.name}() at {last.filename}, line {last.lineno}",)

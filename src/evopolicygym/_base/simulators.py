"""What surrounds a Benchmark's code, so that it computes the same everywhere and does the Host no harm."""

import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, Self

from .lifeline import LIFELINE
from .numerics import one_thread

_chosen_folders: dict[str, str] = {}  # where a simulator went as it was loaded, by where the Host is
_visits: list[str] = []  # where the Host is, once for each open block of any thread


@contextmanager
def loading_a_simulator() -> Iterator[None]:
    """If it changes directory in this block, that holds for its own code alone."""
    home = _current_folder()
    try:
        yield
    finally:
        if home and (chosen := _current_folder()) != home:
            _chosen_folders[home] = chosen
            os.chdir(home)


class Surroundings(NamedTuple):
    """What a worker takes over from the Host before it plays."""

    folder: str
    chosen_folders: dict[str, str]
    variables: dict[str, str]
    import_path: list[str]

    @classmethod
    def here(cls) -> Self:
        return cls(_host_folder(), dict(_chosen_folders), dict(os.environ), list(sys.path))

    def adopt(self) -> None:
        os.chdir(self.folder or "/")
        _chosen_folders.update(self.chosen_folders)
        sys.path[:] = self.import_path
        if dict(os.environ) != self.variables:
            os.environ.clear()
            os.environ.update(self.variables)


@contextmanager
def running_a_simulator() -> Iterator[None]:
    """It computes on one thread, and afterwards the directory is the Host's again."""
    home = _host_folder()
    _visits.append(home)
    try:
        if home in _chosen_folders:
            os.chdir(_chosen_folders[home])
        with one_thread():
            yield
    finally:
        _visits.pop()
        if home and _current_folder() != home and not (_visits and home in _chosen_folders):
            os.chdir(home)


@contextmanager
def playing_an_episode() -> Iterator[None]:
    """As `running_a_simulator`, where a supervisor may take a long silence for a hang."""
    with LIFELINE.watched(), running_a_simulator():
        yield


@contextmanager
def ending_forks() -> Iterator[None]:
    """A simulator's fork that returns or raises into our code ends here, before it can act as the Host."""
    pid = os.getpid()
    try:
        yield
    finally:
        if os.getpid() != pid:
            _end_this_fork(sys.exception())


def _end_this_fork(error: BaseException | None) -> None:
    if isinstance(error, SystemExit):
        os._exit(error.code if isinstance(error.code, int) else int(error.code is not None))
    if error:
        traceback.print_exception(error)
    os._exit(int(error is not None))


def _host_folder() -> str:
    return next(iter(_visits), None) or _current_folder()


def _current_folder() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:  # it has been removed
        return ""

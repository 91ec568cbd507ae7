"""Tell a crash or a hang of the application, which is a finding, from a fault of its adapter."""

import linecache
import signal
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from sys import modules
from types import FrameType, ModuleType

from ..._base.fields import finite
from ...errors import ConfigError

HANG = "hang"  # how the text of every hang starts
_AGAIN = 0.1  # seconds between alarms, for an application that swallows one


class Hang(BaseException):
    """Raised into a call that takes too long. An `except Exception` in the application lets it pass."""


class Crashes:
    """As an environment's `crashes`, makes findings of the application's exceptions and hangs.

    `application` names its Python code: packages, modules or classes. `raising` names the exceptions
    that mean a crash wherever they come from, as they do when the application is another process.
    """

    def __init__(
        self,
        *application: str | ModuleType | type,
        raising: type[BaseException] | tuple[type[BaseException], ...] = (),
        hang_seconds: float | None = 5.0,
    ) -> None:
        self.raising = raising if isinstance(raising, tuple) else (raising,)
        if not all(isinstance(kind, type) and issubclass(kind, BaseException) for kind in self.raising):
            raise ConfigError(f"raising takes a class of exception or a tuple of them, not {raising!r:.60}")
        if not application and not self.raising:
            raise ConfigError("name the application, as in Crashes('shop') or Crashes(raising=EOFError)")
        if hang_seconds is not None and not 0 < finite(hang_seconds, "hang_seconds") <= 1e6:
            raise ConfigError(f"hang_seconds must be above 0 and at most 1e6, or None, not {hang_seconds}")
        self.application = tuple(map(_prefix, application))
        self.hang_seconds = hang_seconds

    def blame(self, error: BaseException, adapter: object) -> tuple[str, str] | None:
        """The text and the detail of a finding, or None if the fault is the adapter's."""
        frames = self._application_frames(error, adapter)
        kind = type(error).__name__
        if isinstance(error, Hang) and (frames or self.raising):
            # Where a loop is interrupted is chance, so only its way in identifies it.
            finding = f"{HANG} in {_function(frames[0][0])}" if frames else HANG
        elif isinstance(error, RecursionError) and frames:
            finding = f"{kind} in {_function(frames[0][0])}"
        elif frames:
            frame, number = frames[-1]
            line = linecache.getline(frame.f_code.co_filename, number).strip()
            finding = f"{kind} in {_function(frame)}: {line}".removesuffix(": ")
        elif isinstance(error, self.raising):
            finding = f"crash: {kind}"
        else:
            return None
        shown = traceback.format_exception(error, limit=-(len(frames) or 1), chain=False)
        return finding, "".join(shown).rstrip()

    def _application_frames(self, error: BaseException, adapter: object) -> list[tuple[FrameType, int]]:
        """The application's frames that lie below the last of the adapter's."""
        own = tuple(_prefix(kind) for kind in type(adapter).__mro__)
        frames: list[tuple[FrameType, int]] = []
        for frame, number in traceback.walk_tb(error.__traceback__):
            name = f"{_function(frame)}."
            if name.startswith(self.application) and not name.startswith(own):
                frames.append((frame, number))
            elif name.startswith((*own, f"{type(adapter).__module__}.")):
                frames.clear()
        return frames

    @contextmanager
    def alarm(self) -> Iterator[None]:
        """Within this, `timed` calls can be interrupted."""
        if self.hang_seconds is None:
            yield
            return
        if threading.current_thread() is not threading.main_thread():
            raise ConfigError(
                "only the main thread can interrupt a hang; search there, or set hang_seconds=None"
            )
        handler = signal.signal(signal.SIGALRM, self._ring)
        timer = signal.setitimer(signal.ITIMER_REAL, 0)  # a test runner's time limit, perhaps
        try:
            yield
        finally:
            signal.signal(signal.SIGALRM, handler)
            signal.setitimer(signal.ITIMER_REAL, *timer)

    def timed[**P, R](self, function: Callable[P, R]) -> Callable[P, R]:
        if (seconds := self.hang_seconds) is None:
            return function

        def call(*arguments: P.args, **keywords: P.kwargs) -> R:
            signal.setitimer(signal.ITIMER_REAL, seconds, _AGAIN)
            try:
                return function(*arguments, **keywords)
            finally:
                signal.setitimer(signal.ITIMER_REAL, 0)

        return call

    def _ring(self, number: int, frame: FrameType | None) -> None:
        raise Hang(f"no answer within {self.hang_seconds:g} s")


def _function(frame: FrameType) -> str:
    return f"{frame.f_globals.get('__name__')}.{frame.f_code.co_qualname}"


def _prefix(part: object) -> str:
    """How the full name of each function in a package, module or class starts."""
    if isinstance(part, type):
        return f"{part.__module__}.{part.__qualname__}."
    if isinstance(part, ModuleType):
        return f"{part.__name__}."
    return f"{require_module(part)}."


def require_module(name: object) -> str:
    """A misspelt name would match no code, and nothing else would show that."""
    if not isinstance(name, str) or not all(part.isidentifier() for part in name.split(".")):
        raise ConfigError(f"{name!r:.60} is not the name of a package or module")
    try:
        if name in modules or find_spec(name):
            return name
    except ImportError:
        pass  # its parent is missing
    raise ConfigError(f"there is no package or module {name!r}")

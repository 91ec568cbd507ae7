"""Which lines of some Python packages each step runs."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import CodeType

from ..adapter.arguments import Value
from ..adapter.crashes import require_module
from ..errors import ExploreError

_FREE_TOOLS = (3, 4)  # the ids that Python does not set aside for debuggers, coverage and profilers
_MAX_HINTS, _MAX_HINT_LENGTH = 1024, 40


class Lines:
    def __init__(self, packages: Sequence[str]) -> None:
        self._packages = tuple(f"{require_module(name)}." for name in packages)
        self._ran: set[str] = set()
        self._names: dict[tuple[str, int], str] = {}
        self._functions: set[CodeType] = set()
        self.hints: list[Value] = []  # constants of the code that has run, which it may compare input with

    def take(self) -> frozenset[str]:
        """Each line that ran since the last call, as `module:number`."""
        ran = frozenset(self._ran)
        self._ran.clear()
        return ran

    @contextmanager
    def watching(self) -> Iterator[None]:
        monitoring = sys.monitoring
        tool = next((tool for tool in _FREE_TOOLS if monitoring.get_tool(tool) is None), None)
        if tool is None:
            raise ExploreError("other tools hold sys.monitoring's ids 3 and 4, so lines cannot be covered")
        monitoring.use_tool_id(tool, "evopolicygym")
        try:
            monitoring.register_callback(tool, monitoring.events.LINE, self._see)
            monitoring.set_events(tool, monitoring.events.LINE)
            monitoring.restart_events()  # an earlier search has switched off the lines that it did not want
            yield
        finally:
            monitoring.free_tool_id(tool)

    def _see(self, code: CodeType, number: int) -> object:
        place = code.co_filename, number
        if place not in self._names:
            module = sys._getframe(1).f_globals.get("__name__")
            if not f"{module}.".startswith(self._packages):
                return sys.monitoring.DISABLE
            self._names[place] = f"{module}:{number}"
            if code not in self._functions:
                self._functions.add(code)
                self._learn(code)
        self._ran.add(self._names[place])
        return None

    def _learn(self, code: CodeType) -> None:
        for constant in _flat(code.co_consts):
            short = len(str(constant)) <= _MAX_HINT_LENGTH and str(constant).isprintable()
            if short and constant not in self.hints and len(self.hints) < _MAX_HINTS:
                self.hints.append(constant)


def _flat(constant: object) -> Iterator[Value]:
    if isinstance(constant, tuple | frozenset):
        for item in sorted(constant, key=repr):  # a set's own order changes from one process to the next
            yield from _flat(item)
    elif type(constant) is str or type(constant) is int:
        yield constant

"""Hearing of a Run's events as they happen."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, Protocol, runtime_checkable

import msgspec

from ..record.events import Event, RunResumed
from ..record.state import RunState


@dataclass(frozen=True)
class RunEvent:
    """A line of the journal. It is for the operator: `fields` can hold the seed and held-out results."""

    name: str
    time_unix_ns: int
    monotonic_ns: int
    fields: Mapping[str, Any]


@runtime_checkable
class RunObserver(Protocol):
    def on_event(self, event: RunEvent) -> None:
        """Called on the Host's thread after the event is stored. An exception is logged and ignored."""


def notify(observer: RunObserver, event: Event, state: RunState) -> None:
    fields = msgspec.to_builtins(event)
    if isinstance(event, RunResumed):  # this observer has not heard the start
        fields |= msgspec.to_builtins({"config": state.config, "benchmark": state.started.benchmark})
        fields |= {"label": state.started.label, "episodes_spent": state.episodes_spent}
        before = state.provenances[-2]
        fields["changes"] = before.differences(event.provenance) if before and event.provenance else []
    head = fields.pop("event"), fields.pop("time_unix_ns"), fields.pop("monotonic_ns")
    try:
        observer.on_event(RunEvent(*head, MappingProxyType(fields)))
    except KeyboardInterrupt:
        raise
    except BaseException:
        logging.getLogger("evopolicygym").warning("an observer failed on %s", head[0], exc_info=True)

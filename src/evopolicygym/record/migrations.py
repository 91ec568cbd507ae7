"""Lines that an earlier version wrote, brought up to date as they are read. No file is rewritten."""

from . import events

# The sandbox's defaults before a record said which settings were left alone.
_FIRST_DEFAULTS = {"packages": [], "memory_bytes": 2**31, "file_bytes": 2**28}


def migrated(event: events.AnyEvent) -> events.AnyEvent:
    if isinstance(event, events.RunStarted | events.RunResumed) and not event.execution.backend:
        event.execution = _with_backend(event.execution)
    return event


def _with_backend(old: events.Confined) -> events.Confined:
    if old.sandbox is None:
        return events.Confined(None, old.enforced, "none")
    defaults = tuple(name for name, value in _FIRST_DEFAULTS.items() if old.sandbox.get(name) == value)
    return events.Confined(old.sandbox, old.enforced, "linux", defaults)

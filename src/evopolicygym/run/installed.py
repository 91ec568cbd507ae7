"""A record's Benchmark for those who only look at the Run. The record may come from anyone."""

import re
from collections.abc import Mapping
from typing import Any

from ..authoring import Benchmark
from ..errors import ConfigError
from ..record import Record
from .reopen import recorded_benchmark

_INSTALLED_NAME = re.compile(r"\w[\w./-]*(?<!\.py)", re.ASCII)  # neither a file nor `module:name`
_PLAIN_WORDS = re.compile(r"[\w ,+-]*")  # a simulator may import or open an option that has a dot or a slash


def installed_benchmark(record: Record, options: Mapping[str, Any] | None = None) -> Benchmark:
    """As `recorded_benchmark`, but only a Benchmark of an installed package, with plain options."""
    started = record.state.started
    name = started.origin.benchmark or started.benchmark.id
    recorded = (
        started.origin.options if started.origin.benchmark else started.benchmark.environment_parameters
    )
    if not _INSTALLED_NAME.fullmatch(name):
        raise _refusal(f"names the code {name!r}")
    for option, value in ({} if options else recorded).items():
        if not _is_plain(value):
            raise _refusal(f"gives {name} the option {option!r}, which may name code or a file")
    return recorded_benchmark(record, options=options)


def _is_plain(value: Any) -> bool:
    if isinstance(value, dict):
        return all(map(_is_plain, value.values()))
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return not isinstance(value, str) or bool(_PLAIN_WORDS.fullmatch(value))


def _refusal(what: str) -> ConfigError:
    return ConfigError(
        f"the record {what}. If you trust it, add --trust; or name the Benchmark with --benchmark "
        "(in Python, benchmark_of=)"
    )

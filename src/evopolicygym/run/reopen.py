"""Find a recorded Run's Benchmark and Agent again. This imports and builds what the record names."""

from collections.abc import Mapping
from typing import Any

from ..agents import CodingAgent, ShellCommand, load_agent
from ..authoring import Benchmark
from ..catalog import load_benchmark
from ..errors import BenchmarkError, ConfigError
from ..record import Origin, Record
from ..record.redaction import reveal


def recorded_benchmark(
    record: Record, name: str | None = None, options: Mapping[str, Any] | None = None
) -> Benchmark:
    """`name` overrides the record: for a Benchmark that has moved, or that a script built."""
    started = record.state.started
    origin, spec, private = started.origin, started.benchmark, started.private_options
    if name := name or origin.benchmark:
        return load_benchmark(name, {**(options or origin.options), **private})
    try:
        return load_benchmark(spec.id, {**(options or spec.environment_parameters), **private})
    except BenchmarkError as error:
        raise BenchmarkError(
            f"a script started this Run, so name its Benchmark {spec.id} with --benchmark file.py:name"
        ) from error


def named_agent(origin: Origin) -> CodingAgent:
    options = reveal(origin.agent_options)
    if origin.command:
        return ShellCommand(reveal(origin.command), **options)
    if not origin.agent:
        raise ConfigError(
            "a script started this Run, so name its Agent with --agent or --command, or use --close"
        )
    return load_agent(origin.agent, options)

"""Where a Run is played: the Python, the processor, and the packages behind its Benchmark."""

import importlib.metadata
import platform
import re
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from ..authoring.contract import Benchmark
from ..record.events import Provenance
from .sources import benchmark_modules, top_name


def provenance(benchmark: Benchmark) -> Provenance:
    names = {"numpy", *(top_name(name) for name in benchmark_modules(benchmark))}
    versions = {name: version for name in sorted(names) if (version := _version(name))}
    return Provenance(platform.python_version(), _processor(), versions)


@cache
def _version(package: str) -> str | None:
    """None for the user's own files."""
    with suppress(importlib.metadata.PackageNotFoundError, ValueError):
        return importlib.metadata.version(package)
    version = getattr(sys.modules.get(package), "__version__", None)  # as Box2D, which box2d-py installs
    return version if isinstance(version, str) else None


@cache
def _processor() -> str:
    with suppress(OSError):
        if model := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()):
            return f"{platform.machine()} {model[1]}"
    return platform.machine()

"""Runs as data sets: tables, edit histories, chats, and trajectories for Minari."""

import importlib.util
import sys
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Literal

from .._base.fields import choices
from .._base.files import StrPath
from .._base.outputs import new_folder, require_extra
from ..analysis.privacy import public_runs
from ..authoring.contract import Benchmark
from ..errors import ConfigError, EvoPolicyGymError, suggestion
from ..record import Record
from ..run.installed import installed_benchmark
from .chats import write_chats
from .histories import write_histories
from .source import Source
from .tables import write_csv, write_parquet

__all__ = ["Format", "export"]

type Format = Literal["csv", "parquet", "jsonl", "chat", "minari"]

_WRITERS = {"csv": write_csv, "parquet": write_parquet, "jsonl": write_histories, "chat": write_chats}


def export(
    folder: StrPath,
    out: StrPath,
    formats: Collection[Format] = ("csv", "jsonl"),
    *,
    held_out: bool = True,
    with_seeds: bool = False,
    benchmark_of: Callable[[Record], Benchmark] = installed_benchmark,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> dict[str, int]:
    """Write the Runs under `folder` into the new folder `out`. Return each output's name and count of items.

    Without `held_out`, only training Episodes are written; a Run's held-out score still is.
    Minari's observations come from replays, on the Benchmark that `benchmark_of` builds. By default that
    is an installed one, and never code that a record names.
    """
    formats = dict.fromkeys([formats] if isinstance(formats, str) else formats)  # type: ignore[list-item]
    for name in formats:
        if name not in (known := choices(Format)):
            raise ConfigError(
                f"there is no format {name!r}, only {', '.join(known)}.{suggestion(name, known)}"
            )
    if "parquet" in formats:
        require_extra("export", "pyarrow")
    if "minari" in formats:
        if sys.version_info >= (3, 15) and not importlib.util.find_spec("h5py"):
            raise EvoPolicyGymError("Minari needs h5py, which has no wheel for Python 3.15; export with 3.14")
        require_extra("export", "minari", "h5py", "PIL")
    source = Source(*public_runs(folder), held_out, with_seeds)
    written: dict[str, int] = {}
    with new_folder(Path(out)) as partial:
        if "minari" in formats:  # first, as it is the one that may refuse
            from .trajectories import write_minari

            written |= write_minari(source, partial, benchmark_of, progress)
        for kind, write in _WRITERS.items():
            if kind in formats:
                written |= write(source, partial)
    return written

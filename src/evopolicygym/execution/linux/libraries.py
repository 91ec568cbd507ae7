"""The shared libraries that granted code needs from other prefixes, as on a cluster.

They are found by name, file by file: a folder on `LD_LIBRARY_PATH` may hold a simulator too.
"""

import mmap
import os
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

_ELF_64_LITTLE_ENDIAN = b"\x7fELF\2\1"
_SEGMENT, _TAG = struct.Struct("<I4xQQ8xQ16x"), struct.Struct("<qQ")
_PT_LOAD, _PT_DYNAMIC = 1, 2
_DT_NEEDED, _DT_STRTAB, _DT_RPATH, _DT_RUNPATH = 1, 5, 15, 29


@cache
def shared_objects(root: Path) -> list[str]:
    """Those of a package, which may be a single file."""
    inside = [os.path.join(folder, name) for folder, _, names in os.walk(root) for name in names]
    named = [
        file for file in (str(root), *inside) if file.endswith(".so") or ".so." in os.path.basename(file)
    ]
    return list(filter(os.path.isfile, named))


@cache
def needed_libraries(root: Path, search_path: str) -> set[Path]:
    """What the code at `root` may load through its own run paths, or through `search_path`."""
    waiting = [(file, re.split("[:;]", search_path)) for file in shared_objects(root) or [str(root)]]
    found = set[str]()
    while waiting:
        file, inherited = waiting.pop()
        names, own = _needs(file)
        folders = [folder for folder in dict.fromkeys((*own, *inherited)) if os.path.isabs(folder)]
        for library in {os.path.join(folder, name) for folder in folders for name in names} - found:
            if os.path.isfile(library):
                found.add(library)
                waiting.append((library, folders))
    return {Path(os.path.realpath(library)) for library in found}


def _needs(file: str) -> tuple[list[str], list[str]]:
    """The libraries that it names, and its run path. Neither, if it is no ELF file."""
    texts = []
    with (
        suppress(OSError, ValueError, KeyError, struct.error),
        open(file, "rb") as stream,
        mmap.mmap(stream.fileno(), 0, prot=mmap.PROT_READ) as image,
    ):
        texts = list(_dynamic_texts(image))
    run_path = ":".join(text for tag, text in texts if tag != _DT_NEEDED)
    run_path = run_path.replace("${ORIGIN}", "$ORIGIN").replace("$ORIGIN", os.path.dirname(file))
    return [text for tag, text in texts if tag == _DT_NEEDED], run_path.split(":")


def _dynamic_texts(image: mmap.mmap) -> Iterator[tuple[int, str]]:
    if image[:6] != _ELF_64_LITTLE_ENDIAN:
        return
    table, count = struct.unpack_from("<32xQ16xH", image)
    segments = list(_SEGMENT.iter_unpack(image[table : table + count * _SEGMENT.size]))
    tags = [
        tag
        for kind, offset, _, size in segments
        if kind == _PT_DYNAMIC
        for tag in _TAG.iter_unpack(image[offset : offset + size])
    ]
    strings = dict(tags)[_DT_STRTAB]  # an address, which lies in one of the loaded segments
    for kind, offset, address, size in segments:
        if kind == _PT_LOAD and address <= strings < address + size:
            for tag, value in tags:
                if tag in (_DT_NEEDED, _DT_RPATH, _DT_RUNPATH):
                    start = offset + strings - address + value
                    yield tag, os.fsdecode(image[start : image.find(b"\0", start)])

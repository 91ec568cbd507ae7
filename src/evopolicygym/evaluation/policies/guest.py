"""The inside of a Policy process: load the Program and answer observations."""

import importlib.util
import io
import marshal
import mmap
import os
import traceback
import warnings
from types import MappingProxyType
from typing import Any

from ..._base.wire import decode, encoder
from ...policy import PolicyContext, copy_policy_value
from .frames import HEADER, send
from .importing import PolicyModule
from .seeding import SEEDER

LOG_BYTES = 2**18
_CHECKED_HASH = (3).to_bytes(4, "little")  # PEP 552

_encode = encoder()
_reserve = mmap.mmap(-1, 2**23, flags=mmap.MAP_PRIVATE)  # room to report that memory has run out


class Output(io.RawIOBase):
    """Standard output that drops all but its tail as it grows, so `print` neither blocks nor fills a disk."""

    written = 0

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1

    def write(self, data: Any) -> int:
        if self.written > 2 * LOG_BYTES:
            tail = read_tail(1, LOG_BYTES)
            os.ftruncate(1, 0)
            self.written = os.pwrite(1, tail, 0)
            os.lseek(1, 0, os.SEEK_END)
        self.written += os.write(1, data[-LOG_BYTES:])
        return len(data)


def read_tail(file: int, most: int = 4096) -> bytes:
    size = os.fstat(file).st_size
    return os.pread(file, min(size, most), max(0, size - most))


def serve(requests: int, replies: int, module: PolicyModule) -> None:
    read = io.BufferedReader(io.FileIO(requests, closefd=False)).read

    def receive() -> Any:
        return decode(read(HEADER.unpack(read(HEADER.size))[0]))

    send(replies, b"")
    (task, *arguments), seed = receive(), receive()
    if task == "compile":
        send(replies, _encode(_compile(module.folder, *arguments)))
        return
    code = "exception"
    try:
        act = _load(module, seed, *arguments).act
        if task == "load":
            send(replies, _encode(None))
        while True:
            action = act(receive())
            code = "protocol_error"
            message = _encode(copy_policy_value(action, "action"))
            code = "exception"
            send(replies, message)
    except BaseException as error:
        _reserve.close()
        detail = _describe(error, module.folder) if code == "exception" else f"The Policy's {error}"
        send(replies, _encode([code, detail.encode(errors="replace")[-8000:]]), failure=True)


def rehearse() -> None:
    """Go through a fork's first steps, on data of no Episode.

    Python rewrites code and fills caches as it warms up, and each page that a fork writes is copied.
    """
    space = {"type": "box", "shape": [1], "low": [0.5], "high": None}
    reader, writer = os.pipe()
    for _ in range(64):
        send(writer, _encode(copy_policy_value([space, [0.5], {}, {}])))
        read = io.BufferedReader(io.FileIO(reader, closefd=False)).read
        _context(decode(read(HEADER.unpack(read(HEADER.size))[0])), 0)
    os.close(reader)
    os.close(writer)


def _compile(folder: str, paths: list[str]) -> tuple[dict[str, bytes], str | None]:
    """Compile once for all Episodes. Returns the cache files, and what is wrong with policy.py."""
    warnings.simplefilter("ignore")
    caches, problem = {}, None
    for path in paths:
        with open(path, "rb") as file:
            source = file.read()
        try:
            code = marshal.dumps(compile(source, f"{folder}/{path}", "exec", dont_inherit=True))
        except Exception as error:
            if path == "policy.py":
                problem = _syntax_problem(error, source)
            continue
        header = importlib.util.MAGIC_NUMBER + _CHECKED_HASH + importlib.util.source_hash(source)
        if len(os.fsencode(os.path.basename(cache := importlib.util.cache_from_source(path)))) <= 255:
            caches[cache] = header + code
    return caches, problem


def _syntax_problem(error: Exception, source: bytes) -> str:
    if b"\0" in source:
        return "policy.py holds null bytes, as UTF-16 does; save it as UTF-8"
    if isinstance(error, SyntaxError):
        line = (error.text or "").strip()[:200]
        return f"{type(error).__name__} in policy.py, line {error.lineno or 1}: {error.msg}\n    {line}"
    return f"policy.py does not compile: {type(error).__name__}: {error}"


def _load(
    policy_module: PolicyModule, seed: int, code: bytes | None, modules: list[str], fields: list[Any]
) -> Any:
    SEEDER.seed(seed)
    module = policy_module.run(code, modules)
    if not hasattr(module, "make_policy"):
        raise AttributeError("policy.py must define make_policy(context)")
    policy = module.make_policy(_context(fields, seed))
    if not callable(getattr(policy, "act", None)):
        raise TypeError(
            f"make_policy returned a {type(policy).__name__}, which has no act(observation) method"
        )
    return policy


def _context(fields: list[Any], seed: int) -> PolicyContext:
    """The Host has checked these values, and they are this process's own."""
    context = object.__new__(PolicyContext)
    observations, actions, metadata, parameters = fields
    vars(context).update(
        observation_space=observations,
        action_space=actions,
        metadata=MappingProxyType(metadata),
        environment_parameters=MappingProxyType(parameters),
        policy_seed=seed,
    )
    return context


def _describe(error: BaseException, folder: str) -> str:
    frames = [
        frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.startswith(folder)
    ]
    lines = traceback.format_list(frames[-8:])
    lines.append("".join(traceback.format_exception_only(error))[:1500])
    if isinstance(error, ModuleNotFoundError):
        lines.append("A Policy can import its own files, the standard library, NumPy and allowed packages.")
    elif isinstance(error, PermissionError):
        lines.append("A Policy can use only its working directory, and no chmod, network or process.")
    elif isinstance(error, FileNotFoundError):
        lines.append("Relative paths start in the Program's folder, and only its files come along.")
    elif isinstance(error, MemoryError):
        lines.append("The Policy passed its memory limit.")
    return "".join(lines)

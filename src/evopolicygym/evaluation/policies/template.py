"""The warm process from which every Policy process is forked.

It starts by `exec` with a clean environment, never runs a Program and never sees an Episode's
data, so each fork begins with the same memory and none of the Host's.
"""

import gc
import importlib
import io
import os
import pickle
import signal
import socket
import struct
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple, NoReturn

if TYPE_CHECKING:
    from ...execution.backend import PolicyConfinement

NUMBER = struct.Struct("i")
SPAWN, REAP = b"S", b"R"

# Most Policies import some of these, which would cost more than the rest of an Episode's start.
_COMMON = ("bisect", "heapq", "json", "math")


class Settings(NamedTuple):
    root: str  # removed when the template ends
    scratch: str
    import_path: list[str]
    preload: tuple[str, ...]
    confinement: PolicyConfinement


def main() -> None:
    control = socket.socket(fileno=os.dup(0))
    _import_without_fork_hooks()
    settings: Settings = pickle.load(sys.stdin.buffer)
    if os.fork():
        # This process stays outside the sandbox only to clean up, which a killed Host cannot do.
        control.close()
        os.close(0)
        os.wait()
        from ..._base.files import remove_tree  # late, to keep the template small

        remove_tree(settings.root)
        os._exit(0)
    _prepare(settings)
    control.send(NUMBER.pack(os.getpid()))
    _serve(control, settings)


def _import_without_fork_hooks() -> None:
    """Their hooks would cost each fork many pages, to mend threads that it lacks and to seed it twice."""
    register, os.register_at_fork = os.register_at_fork, lambda **hooks: None
    for name in ("random", "threading"):
        importlib.import_module(name)
    os.register_at_fork = register


def _prepare(settings: Settings) -> None:
    """Do once all that a fork can inherit. Imports come after the limits, so that a refusal shows here."""
    sys.path[:] = settings.import_path
    sys.dont_write_bytecode = True
    settings.confinement.enter()
    for name in (*_COMMON, *settings.preload):
        importlib.import_module(name)
    if "numpy" in sys.modules:
        importlib.import_module("numpy.random")
    settings.confinement.seal()


def _serve(control: socket.socket, settings: Settings) -> NoReturn:
    from . import guest
    from .importing import PolicyModule
    from .seeding import SEEDER

    module = PolicyModule(settings.scratch)
    SEEDER.install()
    guest.rehearse()
    output = io.TextIOWrapper(guest.Output(), "utf-8", "replace", write_through=True)  # type: ignore[type-var]
    gc.freeze()  # or a fork's first collection would copy every page
    child, descriptor = 0, control.fileno()
    try:
        while True:
            command, pipes, _, _ = socket.recv_fds(control, 1, 3)
            if command == SPAWN:
                if not (child := os.fork()):
                    try:
                        os.close(descriptor)
                        _enter(settings, pipes[2])
                        sys.stdout = sys.stderr = output
                        guest.serve(pipes[0], pipes[1], module)
                    finally:
                        os._exit(1)
                for pipe in pipes:
                    os.close(pipe)
                control.send(NUMBER.pack(child))
            elif command == REAP:
                status, child = _end(child), 0
                control.send(NUMBER.pack(status))
            else:
                break  # the Host has closed its end, or died
    finally:
        if child:
            _end(child)
        os._exit(0)


def _enter(settings: Settings, output: int) -> None:
    os.setpgid(0, 0)
    os.chdir(settings.scratch)
    os.close(0)
    os.open(os.devnull, os.O_RDONLY)  # its own: the flags of a shared one would outlast the Episode
    os.dup2(output, 1)
    os.dup2(output, 2)
    settings.confinement.enter_fork()


def _end(child: int) -> int:
    os.kill(child, signal.SIGKILL)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child, signal.SIGKILL)  # without the sandbox, a Policy can start processes
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])

"""The Host's side of a template and of the Policy processes that it forks."""

import fcntl
import io
import os
import pickle
import signal
import socket
import subprocess
import sys
import sysconfig
import tempfile
from contextlib import ExitStack, suppress
from multiprocessing.connection import wait
from pathlib import Path
from threading import Event

from ..._base.activity import Patience
from ..._base.children import python_command
from ..._base.files import remove_tree
from ..._base.forks import keep_from_forks
from ..._base.numerics import THREAD_VARIABLES
from ..._base.text import last_lines
from ..._base.wire import MAX_MESSAGE_BYTES, decode_untrusted
from ...errors import EvaluationCancelled, EvaluationError
from ...execution.backend import Execution, Grants, policy_paths
from ...execution.caps import Meter, policy_caps
from ...execution.linux import syscalls
from ...execution.packages import link_packages
from ...results import PolicyFailureCode
from ..cancelling import POLL_SECONDS, raise_if_cancelled
from .clock import PolicyClock
from .frames import HEADER, send
from .guest import LOG_BYTES, read_tail
from .scratch import Scratch
from .shortages import Shortages
from .template import NUMBER, REAP, SPAWN, Settings

_START_SECONDS = 120
_PIPE_BYTES, _WIDE_PIPE_BYTES = 60_000, 2**20
# Settings of the machine, not secrets: without them Python may not start, or BLAS may compute otherwise.
_INHERITED = ("LD_LIBRARY_PATH", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


class PolicyFailure(Exception):
    """The Policy's fault, as opposed to the Host's. With no detail, its process died."""

    def __init__(self, code: PolicyFailureCode, detail: str | None = None) -> None:
        self.code, self.detail = code, detail


class Template:
    """A warm process that has imported `preload`, and the working directory of its forks."""

    def __init__(self, execution: Execution, preload: tuple[str, ...], cancel: Event) -> None:
        execution.require()
        root = Path(tempfile.mkdtemp(prefix="evopolicygym-")).resolve()
        self.scratch = Scratch(root / "scratch")
        self.shortages = Shortages(root, execution)
        self.caps = policy_caps(execution.settings())
        self._control, theirs = map(keep_from_forks, socket.socketpair())
        with theirs, tempfile.TemporaryFile() as errors:
            self._keeper = subprocess.Popen(
                python_command("evaluation.policies.template", "-S"),
                stdin=theirs.fileno(),
                stdout=errors,
                stderr=errors,
                cwd="/",
                env=_environment(self.scratch.path),
                start_new_session=True,  # Ctrl-C is for the Host
            )
            theirs.close()
            try:
                self._control.sendall(pickle.dumps(_settings(execution, root, preload)))
                self._wait_for_its_start(cancel)
                self.pid = self._answer()
            except BaseException as error:
                os.killpg(self._keeper.pid, signal.SIGKILL)  # it does not listen while it imports
                self.close()
                remove_tree(root)
                if isinstance(error, EvaluationCancelled) or not isinstance(error, Exception):
                    raise
                cause = read_tail(errors.fileno()).decode(errors="replace").strip().rpartition("\n")[2]
                advice = (
                    ". It may be undeclared or a simulator; allow it by name if it is safe"
                    if "No module" in cause
                    else ""
                )
                raise EvaluationError(
                    f"cannot start the process that runs Policies: {cause or error}{advice}"
                ) from error

    def _wait_for_its_start(self, cancel: Event) -> None:
        patience = Patience(self._keeper.pid, _START_SECONDS)
        while not wait([self._control], POLL_SECONDS):
            raise_if_cancelled(cancel)
            if patience.is_over():
                raise TimeoutError(f"it took more than {_START_SECONDS} s")

    def spawn(self, descriptors: list[int]) -> int:
        socket.send_fds(self._control, [SPAWN], descriptors)
        return self._answer()

    def reap(self) -> int:
        """Kill the last fork and return its exit code once it is gone."""
        self._control.send(REAP)
        return self._answer()

    def _answer(self) -> int:
        if not (answer := self._control.recv(NUMBER.size)):
            raise EvaluationError("the process that forks Policies has died")
        return int(NUMBER.unpack(answer)[0])

    @property
    def alive(self) -> bool:
        return self._keeper.poll() is None and self.scratch.path.parent.exists()

    def close(self) -> None:
        with suppress(OSError):
            self._control.shutdown(socket.SHUT_RDWR)  # a fork of the Host may hold a copy
        self._control.close()
        self._keeper.wait()


def _environment(scratch: Path) -> dict[str, str]:
    return {
        **{name: os.environ[name] for name in _INHERITED if name in os.environ},
        **dict.fromkeys(THREAD_VARIABLES, "1"),
        "MALLOC_ARENA_MAX": "2",  # each arena takes 64 MiB of the address space
        # Reuse the memory of one large observation for the next, rather than fault it in again.
        "MALLOC_MMAP_THRESHOLD_": str(2**25),
        "MALLOC_TRIM_THRESHOLD_": str(2**26),
        "PYTHONHASHSEED": "0",
        "PYTHONUTF8": "1",
        "PATH": os.defpath,
        "HOME": str(scratch),
        "TMPDIR": str(scratch),
    }


def _settings(execution: Execution, root: Path, preload: tuple[str, ...]) -> Settings:
    packages, links = policy_paths(execution), str(root / "packages")
    link_packages(Path(links), packages)
    grants = Grants(packages=packages, readable=(links,), writable=(str(root / "scratch"),))
    extensions = [entry for entry in sys.path if entry.endswith("lib-dynload")]
    return Settings(
        root=str(root),
        scratch=str(root / "scratch" / "program"),
        import_path=[sysconfig.get_path("stdlib"), *extensions, *execution.import_path, links],
        preload=preload,
        confinement=execution.confine_policies(grants),
    )


class PolicyProcess:
    """One fresh fork. Calls block without a limit: the caller's watchdog calls `kill`."""

    def __init__(self, template: Template, seconds: float) -> None:
        self._template, self._narrow = template, sys.platform == "linux"
        self._files = ExitStack()
        try:
            with ExitStack() as theirs:
                their_requests, requests = _pipe(theirs, self._files)
                replies, their_replies = _pipe(self._files, theirs)
                self._requests, self._replies = requests.fileno(), io.BufferedReader(replies)
                self._output = _anonymous_file()
                self._files.callback(os.close, self._output)
                self._pid = template.spawn([their_requests.fileno(), their_replies.fileno(), self._output])
            self.clock = PolicyClock(self._pid, (self._requests, replies.fileno()), seconds)
            self._meter = Meter(template.caps, self._pid, [str(template.scratch.path)])
            self._passed: str | None = None
            # No Program code has run yet, so a failure here is the Host's.
            if not self._replies.read(HEADER.size):
                raise EvaluationError(f"a Policy process ended at its start, with status {template.reap()}")
        except BaseException:
            self._files.close()
            raise

    def tell(self, message: bytes) -> None:
        if self._narrow and len(message) > _PIPE_BYTES:
            self._narrow = False
            with suppress(OSError):  # fewer turns for a large observation, if the user's quota allows
                fcntl.fcntl(self._requests, fcntl.F_SETPIPE_SZ, _WIDE_PIPE_BYTES)
        try:  # noqa: SIM105
            send(self._requests, message)
        except BrokenPipeError:
            pass  # its last words say why

    def listen(self) -> bytes:
        """Return the next message, still encoded and unchecked, or raise `PolicyFailure`."""
        read = self._replies.read
        if len(header := read(4)) == 4:
            (size,) = HEADER.unpack(header)
            if not -10_000 < size <= MAX_MESSAGE_BYTES:
                raise PolicyFailure("protocol_error", "The Policy wrote to a descriptor that is not its own.")
            if len(message := read(abs(size))) == size:
                return message
            with suppress(ValueError):
                match decode_untrusted(message):
                    case [("exception" | "protocol_error") as code, bytes(detail)]:
                        raise PolicyFailure(code, detail.decode(errors="replace"))
        if self._passed:
            raise PolicyFailure("exception", f"The Policy {self._passed}.")
        raise PolicyFailure("protocol_error")

    def is_overdue(self) -> bool:
        self.clock.look()
        self._passed = self._passed or self._meter.passed()
        return self.clock.has_expired() or bool(self._passed)

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self._pid, signal.SIGKILL)

    def end(self) -> tuple[int, str]:
        """End the process, and return its exit code and the tail of its output."""
        try:
            status, log = self._template.reap(), read_tail(self._output, LOG_BYTES)
            return status, last_lines(log.decode(errors="replace"), LOG_BYTES - 1)
        finally:
            self._files.close()


def _pipe(reader: ExitStack, writer: ExitStack) -> tuple[io.FileIO, io.FileIO]:
    """Both ends, each of which closes with its owner."""
    read, write = os.pipe()
    return (
        reader.enter_context(keep_from_forks(io.FileIO(read, "r"))),
        writer.enter_context(keep_from_forks(io.FileIO(write, "w"))),
    )


def _anonymous_file() -> int:
    if sys.platform == "linux":
        return syscalls.memory_file()
    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())

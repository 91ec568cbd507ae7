"""The warden process: it starts the Agent, copies its logs, and ends it with all that it started."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection, wait
from typing import IO

import psutil

from ..._base.files import remove_tree
from ...execution.caps import Meter
from ...execution.linux import syscalls
from .logs import copy_log, keep_logs, scrub
from .messages import EndWithin, Exit, FromWarden, Hello, HostDenied, Launch, MoreSecrets, Paused, Started

_TICK_SECONDS = 0.25
_FROZEN_SECONDS = 5  # a tick this late means that all were stopped, as when a cluster suspends a job
_MOST_REFUSALS = 100  # distinct hosts that reach the record
_AFTER_FINAL_OUTPUT_SECONDS = 3
_NOTICE_SECONDS = 3.0  # between the SIGINT for an interruptible Agent and its end
_LAST_NOTICE_SECONDS = 1.2  # the same once the Host is gone, when all must end within two seconds


class Warden:
    def __init__(self, host: Connection, host_process: psutil.Process, launch: Launch) -> None:
        self._host, self._host_process, self._launch = host, host_process, launch
        self._ticked = time.monotonic()
        self._lock, self._refusals = threading.Lock(), set[str]()
        self._time_limit = self._deadline = time.monotonic() + launch.seconds
        self._notice = _NOTICE_SECONDS if launch.interruptible else 0
        self._passed: str | None = None
        self._woken, self._wake = socket.socketpair()
        self._wake.setblocking(False)
        self._listened: list[Connection | socket.socket] = [host, self._woken]

    def guard(self) -> None:
        signal.set_wakeup_fd(self._wake.fileno(), warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: sys.exit(1))
        copiers: list[threading.Thread] = []
        try:
            agent = self._start()
            copiers += map(self._copy, (agent.stdout, agent.stderr), self._launch.logs, strict=False)
            self._tell(Started())
            threading.Thread(target=self._keep_caps, daemon=True).start()
            status = self._wait(agent.pid)
        except (OSError, subprocess.SubprocessError) as error:
            self._tell(Exit(None, obstacle=f"cannot start {self._launch.command[0]}: {error}"))
            return
        finally:
            _end_descendants()
            for copier in copiers:
                copier.join(1)
            if self._launch.kept_logs:
                keep_logs(*self._launch.kept_logs, self._launch.secrets, self._launch.log_bytes)
        if self._passed:
            self._tell(Exit(None, passed=self._passed))
        else:
            self._tell(Exit(status, timed_out=status is None and self._deadline >= self._time_limit))

    def _keep_caps(self) -> None:
        """On a thread of its own, as a look at many files would hold up the Agent's clock."""
        meter = Meter(self._launch.caps, os.getpid(), self._launch.folders)
        while not (passed := meter.passed()):
            time.sleep(_TICK_SECONDS)
        self._passed = passed
        _signal_descendants(signal.SIGKILL)

    def _start(self) -> subprocess.Popen[bytes]:
        if sys.platform == "linux":
            syscalls.adopt_orphans()
        return self._launch.confinement.spawn(
            self._refused,
            self._launch.environment,
            args=self._launch.command,
            bufsize=0,
            cwd=self._launch.workspace,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE if len(self._launch.logs) > 1 else subprocess.STDOUT,
            start_new_session=True,
        )

    def _copy(self, source: IO[bytes] | None, log: str) -> threading.Thread:
        launch = self._launch
        arguments = (
            source,
            log,
            launch.secrets,
            launch.log_bytes,
            launch.final_output,
            self._on_final_output,
        )
        copier = threading.Thread(target=copy_log, args=arguments, daemon=True)
        copier.start()
        return copier

    def _wait(self, agent: int) -> int | None:
        """The Agent's exit status, or None if it must be ended."""
        status = self._wait_until(agent, self._notice)
        if status is None and self._notice:
            os.kill(agent, signal.SIGINT)
            self._wait_until(agent, 0)
        return status

    def _wait_until(self, agent: int, before_deadline: float) -> int | None:
        while True:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:  # adopted orphans too
                if ended[0] == agent:
                    return os.waitstatus_to_exitcode(ended[1])
            self._keep_pace_with_host()
            if (left := self._deadline - before_deadline - time.monotonic()) <= 0:
                return None
            ready = wait(self._listened, min(left, _TICK_SECONDS))
            if self._woken in ready:
                self._woken.recv(4096)
            if self._host in ready:
                self._hear()

    def _keep_pace_with_host(self) -> None:
        """While the Host is stopped, as by Ctrl-Z, so are the Agent and its clock."""
        if stopped := _status(self._host_process) == psutil.STATUS_STOPPED:
            _signal_descendants(signal.SIGSTOP)
            while _status(self._host_process) == psutil.STATUS_STOPPED:
                time.sleep(0.05)
            _signal_descendants(signal.SIGCONT)
        now = time.monotonic()
        gap, self._ticked = now - self._ticked, now
        if stopped or gap > _FROZEN_SECONDS:
            self._time_limit += gap
            self._deadline += gap
            self._tell(Paused(gap))
        if _has_died(self._host_process):
            self._lose_host()

    def _lose_host(self) -> None:
        self._listened = [self._woken]
        self._notice = min(self._notice, _LAST_NOTICE_SECONDS)
        self._end_within(0)

    def _hear(self) -> None:
        try:
            message = self._host.recv()
        except EOFError, ConnectionError:
            self._lose_host()
            return
        match message:
            case MoreSecrets(secrets):
                self._launch.secrets.extend(secrets)
            case EndWithin(seconds):
                self._end_within(seconds)

    def _end_within(self, seconds: float) -> None:
        self._deadline = min(self._deadline, time.monotonic() + seconds + self._notice)

    def _on_final_output(self) -> None:
        self._end_within(_AFTER_FINAL_OUTPUT_SECONDS)

    def _refused(self, host: str) -> None:
        if host not in self._refusals and len(self._refusals) < _MOST_REFUSALS:
            self._refusals.add(host)
            self._tell(HostDenied(host))

    def _tell(self, message: FromWarden) -> None:
        with self._lock, suppress(ConnectionError):
            self._host.send(message)


def _status(process: psutil.Process) -> str:
    with suppress(psutil.NoSuchProcess):
        return process.status()
    return psutil.STATUS_DEAD


def _has_died(host: psutil.Process) -> bool:
    """The end of the connection would not tell: a simulator's fork of the Host may hold it open."""
    return _status(host) in (psutil.STATUS_DEAD, psutil.STATUS_ZOMBIE)


def _signal_descendants(number: int) -> None:
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error, OSError):
            if (group := os.getpgid(process.pid)) != os.getpgrp():
                os.killpg(group, number)  # at one stroke, however fast they fork
            process.send_signal(number)


def _end_descendants() -> None:
    """Kill until no child is left. Every orphan becomes our child, so none is missed."""
    with suppress(ChildProcessError):
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                _signal_descendants(signal.SIGKILL)
                time.sleep(0.002)


def serve(host: Connection) -> None:
    """The whole life of a warden."""
    with suppress(EOFError, ConnectionError, psutil.NoSuchProcess), ExitStack() as afterwards:
        hello: Hello = host.recv()
        if hello.leftovers:
            afterwards.callback(remove_tree, hello.leftovers)
        os.environ.clear()
        os.environ.update(hello.variables)
        host_process = psutil.Process(hello.host_pid)
        launch: Launch = host.recv()
        for name in ("program", "analysis"):
            afterwards.callback(scrub, os.path.join(launch.workspace, name), launch.secrets)
        Warden(host, host_process, launch).guard()
        while not _has_died(host_process):  # the Host may still read the Agent's home
            if host.poll(_TICK_SECONDS):
                host.recv()

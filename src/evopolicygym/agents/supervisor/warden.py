"""The warden process. It reads `Orders`, then any number of ("end within", seconds) and ("secrets", more).

It answers ("refused", host) any number of times, then ("ended", exit status, whether time ran out).
"""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait

import psutil

from ..._base.files import remove_tree
from ...execution.hosts import Hosts
from ...execution.linux import syscalls
from ...execution.linux.broker import Broker
from .logs import copy_log, keep_logs, scrub

_MOST_REFUSALS = 100  # distinct hosts that reach the record
_AFTER_FINAL_OUTPUT_SECONDS = 3
_NOTICE_SECONDS = 3.0  # between the SIGINT for an interruptible Agent and its end
_LAST_NOTICE_SECONDS = 1.2  # the same once the Host is gone, when all must end within two seconds


@dataclass(frozen=True)
class Confinement:
    grants: list[tuple[str, int]] | None
    writable: list[str]
    hosts: list[str] | None  # None: the network is not confined
    signals: bool
    filter: bytes
    seccomp_number: int
    brokered: dict[int, str]


@dataclass(frozen=True)
class Orders:
    command: tuple[str, ...]
    environment: dict[str, str]
    workspace: str
    session: str
    logs: tuple[str, str]
    secrets: list[bytes]
    final_output: bytes | None
    interruptible: bool
    kept_logs: tuple[str, str, str] | None  # the home, a pattern in it, and the file to copy to
    seconds: float
    confinement: Confinement | None


class Warden:
    def __init__(self, host: Connection, orders: Orders) -> None:
        self._host, self._orders = host, orders
        self._lock, self._refusals = threading.Lock(), set[str]()
        self._time_limit = self._deadline = time.monotonic() + orders.seconds
        self._notice = _NOTICE_SECONDS if orders.interruptible else 0
        self._woken, self._wake = socket.socketpair()
        self._wake.setblocking(False)
        self._listened: list[Connection | socket.socket] = [host, self._woken]

    def guard(self) -> None:
        signal.set_wakeup_fd(self._wake.fileno(), warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: sys.exit(1))
        copiers = []
        try:
            agent = self._start()
            for source, log in zip((agent.stdout, agent.stderr), self._orders.logs, strict=True):
                arguments = (
                    source,
                    log,
                    self._orders.secrets,
                    self._orders.final_output,
                    self._on_final_output,
                )
                copiers.append(threading.Thread(target=copy_log, args=arguments, daemon=True))
                copiers[-1].start()
            status = self._wait(agent.pid)
        except (OSError, subprocess.SubprocessError) as error:
            self._tell("failed", f"cannot start {self._orders.command[0]}: {error}")
            return
        finally:
            _end_descendants()
            for copier in copiers:
                copier.join(1)
            if self._orders.kept_logs:
                keep_logs(*self._orders.kept_logs, self._orders.secrets)
        self._tell("ended", (status, status is None and self._deadline >= self._time_limit))

    def _start(self) -> subprocess.Popen[bytes]:
        orders, environment = self._orders, dict(self._orders.environment)
        if sys.platform == "linux":
            syscalls.adopt_orphans()
        if not (confinement := orders.confinement):
            return self._spawn(environment, None)
        hosts, proxy = list(confinement.hosts or ()), None
        if hosts:
            from ...execution.linux.proxy import Proxy

            proxy = Proxy(Hosts(hosts), self._refused)
            hosts.append(proxy.address)
            for name, value in _proxy_variables(proxy.address).items():
                environment[name] = environment[name.upper()] = value
        ours, theirs = socket.socketpair()
        agent = self._spawn(environment, lambda: _confine(confinement, theirs))
        theirs.close()
        os.open(f"/proc/{agent.pid}", os.O_PATH)  # held open, or /proc may forget the entry and its rule
        for listener in socket.recv_fds(ours, 1, 1)[1]:
            Broker(
                confinement.brokered, orders.session, Hosts(hosts), confinement.writable, self._refused
            ).start(listener)
        if proxy:
            proxy.start()
        return agent

    def _spawn(
        self, environment: dict[str, str], confine: Callable[[], None] | None
    ) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            self._orders.command,
            bufsize=0,
            cwd=self._orders.workspace,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
            preexec_fn=confine,  # safe here: no thread has started yet
        )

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
            if (left := self._deadline - before_deadline - time.monotonic()) <= 0:
                return None
            ready = wait(self._listened, min(left, 1))
            if self._woken in ready:
                self._woken.recv(4096)
            if self._host in ready:
                self._hear()

    def _hear(self) -> None:
        try:
            kind, content = self._host.recv()
        except EOFError, ConnectionError:
            self._listened.remove(self._host)
            self._notice = min(self._notice, _LAST_NOTICE_SECONDS)
            self._end_within(0)
            return
        if kind == "secrets":
            self._orders.secrets.extend(content)
        else:
            self._end_within(content)

    def _end_within(self, seconds: float) -> None:
        self._deadline = min(self._deadline, time.monotonic() + seconds + self._notice)

    def _on_final_output(self) -> None:
        self._end_within(_AFTER_FINAL_OUTPUT_SECONDS)

    def _refused(self, host: str) -> None:
        if host not in self._refusals and len(self._refusals) < _MOST_REFUSALS:
            self._refusals.add(host)
            self._tell("refused", host)

    def _tell(self, kind: str, content: object) -> None:
        with self._lock, suppress(ConnectionError):
            self._host.send((kind, content))


def _proxy_variables(address: str) -> dict[str, str]:
    url = f"http://{address}"
    return {"http_proxy": url, "https_proxy": url, "no_proxy": "localhost,127.0.0.1,::1"}


def _confine(confinement: Confinement, warden: socket.socket) -> None:
    syscalls.die_with_parent()
    syscalls.drop_privileges()
    grants = confinement.grants and [*confinement.grants, (f"/proc/{os.getpid()}", syscalls.READ)]
    syscalls.restrict(grants, signals=confinement.signals)
    calls = syscalls.Filter(confinement.filter)
    if grants is None and confinement.hosts is None:
        calls.load()
    else:
        socket.send_fds(warden, [b"."], [calls.load_with_listener(confinement.seccomp_number)])


def _end_descendants() -> None:
    """Kill until no child is left. Every orphan becomes our child, so none is missed."""
    while True:
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error, OSError):
                if (group := os.getpgid(process.pid)) != os.getpgrp():
                    os.killpg(group, signal.SIGKILL)  # at one stroke, however fast they fork
                process.kill()
        try:
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        except ChildProcessError:
            return
        time.sleep(0.002)


def main() -> None:
    host = Connection(0)
    with suppress(EOFError, ConnectionError), ExitStack() as afterwards:
        afterwards.callback(remove_tree, sys.argv[1])  # the private folders
        _, orders = host.recv()
        for name in ("program", "analysis"):
            afterwards.callback(scrub, os.path.join(orders.workspace, name), orders.secrets)
        Warden(host, orders).guard()
        while True:
            host.recv()  # the Host may still read the Agent's home

"""How a warden confines its Agent, and then stays at hand as its broker and proxy."""

import os
import socket
from collections.abc import Callable
from dataclasses import dataclass
from subprocess import Popen
from typing import Any

from ..hosts import Hosts
from . import syscalls
from .broker import Broker
from .paths import Rule


@dataclass(frozen=True)
class ConfinedAgent:
    rules: list[Rule] | None  # None: files are not confined
    writable: tuple[str, ...]
    session: str
    hosts: tuple[str, ...] | None  # None: the network is not confined
    landlock: int  # its version
    scoped: bool  # whether Landlock confines signals
    filter: bytes
    seccomp_number: int
    brokered: dict[int, str]  # empty: there is no broker

    def spawn(self, refused: Callable[[str], None], env: dict[str, str], **options: Any) -> Popen[bytes]:
        env = {"GIT_CONFIG_NOSYSTEM": "1", **env}
        hosts, proxy = list(self.hosts or ()), None
        if hosts:
            from .proxy import Proxy

            proxy = Proxy(Hosts(hosts), refused)
            hosts.append(proxy.address)
            env |= proxy.variables()
        ours, theirs = socket.socketpair()
        with ours:
            with theirs:
                agent = Popen(env=env, preexec_fn=lambda: self._enter(theirs), **options)
            _, listeners, _, _ = socket.recv_fds(ours, 1, 1)
        os.open(f"/proc/{agent.pid}", os.O_PATH)  # held open, or /proc may forget the entry and its rule
        for listener in listeners:
            Broker(self.brokered, self.session, Hosts(hosts), self.writable, refused).start(listener)
        if proxy:
            proxy.start()
        return agent

    def _enter(self, warden: socket.socket) -> None:
        syscalls.die_with_parent()
        syscalls.drop_privileges()
        rules = self.rules and [*self.rules, (f"/proc/{os.getpid()}", syscalls.READ)]
        syscalls.restrict(rules, self.landlock, signals=self.scoped)
        calls = syscalls.Filter(self.filter)
        if not self.brokered:
            calls.load()
        else:
            socket.send_fds(warden, [b"."], [calls.load_with_listener(self.seccomp_number)])

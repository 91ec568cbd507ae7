"""What a Host and its warden tell each other."""

from dataclasses import dataclass

from ...execution.backend import AgentConfinement


@dataclass(frozen=True)
class Launch:
    """The Host's first message. `EndWithin` and `MoreSecrets` may follow."""

    command: tuple[str, ...]
    environment: dict[str, str]
    workspace: str
    logs: tuple[str, str]
    secrets: list[bytes]
    final_output: bytes | None
    interruptible: bool
    kept_logs: tuple[str, str, str] | None  # the home, a pattern in it, and the file to copy to
    seconds: float
    confinement: AgentConfinement


@dataclass(frozen=True)
class EndWithin:
    seconds: float


@dataclass(frozen=True)
class MoreSecrets:
    secrets: list[bytes]


@dataclass(frozen=True)
class HostDenied:
    host: str


@dataclass(frozen=True)
class Exit:
    """The warden's last message. The Agent and all that it started are gone."""

    status: int | None  # None: it was ended, or never began
    timed_out: bool = False
    obstacle: str | None = None  # why it could not be started

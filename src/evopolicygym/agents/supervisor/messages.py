"""What a Host and its warden tell each other."""

from dataclasses import dataclass, field

from ...execution.backend import AgentConfinement
from ...execution.caps import Cap


@dataclass(frozen=True)
class Hello:
    """The Host's first message."""

    host_pid: int
    variables: dict[str, str]
    """The Host's own, which may name a proxy."""
    leftovers: str | None
    """A folder to remove once the Host has let go, or died."""


@dataclass(frozen=True)
class Launch:
    """The Host's second message. `EndWithin` and `MoreSecrets` may follow."""

    command: tuple[str, ...]
    environment: dict[str, str]
    workspace: str
    logs: tuple[str, ...]
    """Files for stdout and stderr, or one for both."""
    seconds: float
    confinement: AgentConfinement
    caps: list[Cap]
    folders: tuple[str, ...]
    """The Agent's own, whose files count toward a cap."""
    secrets: list[bytes] = field(default_factory=list)
    log_bytes: tuple[int, int] = (48 * 2**20, 16 * 2**20)
    """How much of the start and of the end of a flood a log keeps."""
    final_output: bytes | None = None
    interruptible: bool = False
    kept_logs: tuple[str, str, str] | None = None
    """The home, a pattern in it, and the file to copy to."""


@dataclass(frozen=True)
class EndWithin:
    seconds: float


@dataclass(frozen=True)
class MoreSecrets:
    secrets: list[bytes]


@dataclass(frozen=True)
class Started:
    pass


@dataclass(frozen=True)
class HostDenied:
    host: str


@dataclass(frozen=True)
class Paused:
    seconds: float


@dataclass(frozen=True)
class Exit:
    """The warden's last message. The Agent and all that it started are gone."""

    status: int | None  # None: it was ended, or never began
    timed_out: bool = False
    obstacle: str | None = None  # why it could not be started
    passed: str | None = None  # the cap for which it was ended


type FromHost = Hello | Launch | EndWithin | MoreSecrets
type FromWarden = Started | HostDenied | Paused | Exit

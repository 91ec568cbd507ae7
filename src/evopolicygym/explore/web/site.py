"""Which page to search, what it may reach, and what must hold on it."""

import os
import re
from dataclasses import KW_ONLY, dataclass, fields
from ipaddress import ip_address
from typing import Annotated, Any, NamedTuple
from urllib.parse import urlsplit

from ..._base.fields import Checked, Seconds, Text
from ...errors import ConfigError

_PORTS = {"http": 80, "https": 443}
# No user, backslash or wildcard: Chromium must read a host as this module does, in a URL and in a rule.
_AUTHORITY = re.compile(r"([a-z0-9_][a-z0-9_.-]*|\[[0-9a-f:]+\])(:[0-9]{1,5})?", re.IGNORECASE | re.ASCII)


class Origin(NamedTuple):
    scheme: str
    host: str
    port: int

    @property
    def authority(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def socket_scheme(self) -> str:
        return self.scheme.replace("http", "ws")

    def __str__(self) -> str:
        return f"{self.scheme}://{self.authority}".removesuffix(f":{_PORTS[self.scheme]}")


def origin_of(url: str) -> Origin | None:
    """None for what is no plain http or https address."""
    try:
        parts = urlsplit(url)
        if parts.scheme in _PORTS and parts.hostname and _AUTHORITY.fullmatch(parts.netloc):
            return Origin(parts.scheme, parts.hostname, parts.port or _PORTS[parts.scheme])
    except ValueError:
        pass
    return None


def is_loopback(host: str) -> bool:
    """By its spelling alone. Another name may lead to this machine now, and elsewhere in a minute."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


def _file(path: object, name: str) -> str:
    if (
        not isinstance(path, str | os.PathLike)
        or not os.fspath(path).endswith(".py")
        or not os.path.isfile(path)
    ):
        raise ConfigError(f"{name} must be a Python file, and there is none at {path!r:.200}")
    return os.path.abspath(path)


@dataclass(frozen=True)
class Site(Checked):
    url: Text
    _: KW_ONLY
    allow_hosts: tuple[Text, ...] = ()  # that are not loopback, and may be searched or reached all the same
    allow_origins: tuple[Text, ...] = ()  # to which the page may send requests, besides its own
    setup: Annotated[str, _file] | None = None  # with `reset()`, `log_in(page)`, `check_*(page)`
    invariants: tuple[Text, ...] = ()  # JavaScript expressions that must stay true
    ignore: tuple[Text, ...] = ()  # what has one of these in its text is no finding
    hang_seconds: Seconds = 5.0

    def __post_init__(self) -> None:
        super().__post_init__()
        allowed = {host.lower().strip("[]") for host in self.allow_hosts}
        for origin in self.origins:
            if not is_loopback(origin.host) and origin.host not in allowed:
                raise ConfigError(
                    f"{origin.host} is not loopback, and a search clicks everything, 'Delete' and 'Pay' too. "
                    f"If it is yours and holds nothing of value, name it: --allow-host {origin.host}"
                )

    @property
    def settings(self) -> dict[str, Any]:
        """Those that differ from their defaults."""
        given = {field.name: getattr(self, field.name) for field in fields(self)[1:]}
        return {name: value for name, value in given.items() if value != getattr(Site, name)}

    @property
    def origins(self) -> list[Origin]:
        """The page's own, then the others that it may reach."""
        origins = []
        for url in (self.url, *self.allow_origins):
            if not (origin := origin_of(url)):
                raise ConfigError(
                    f"{url!r:.200} is not an address like http://127.0.0.1:8000/, with no user in it"
                )
            origins.append(origin)
        return origins

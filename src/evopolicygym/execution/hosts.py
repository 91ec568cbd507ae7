"""The hosts that an Agent may reach."""

import re
from collections.abc import Iterable
from urllib.parse import urlsplit

from ..errors import ConfigError

_NAME = re.compile(r"(\*\.)?[a-z0-9_.:-]+")
LOOPBACK = {"localhost", "127.0.0.1", "::1"}


def parse_host(text: str) -> tuple[str, int]:
    """Read `host`, `host:port`, `*.domain` or a URL."""
    try:
        url = urlsplit(text.strip() if "://" in text else f"//{text.strip()}")
        if url.hostname and _NAME.fullmatch(url.hostname):
            return url.hostname, url.port or (80 if url.scheme == "http" else 443)
    except ValueError:
        pass
    raise ConfigError(f"{text!r} is not a host; write it as example.org, example.org:8443 or *.example.org")


class Hosts:
    def __init__(self, hosts: Iterable[str]) -> None:
        self._allowed = set(map(parse_host, hosts))

    def allow(self, host: str, port: int) -> bool:
        host = host.lower().removeprefix("::ffff:")
        return any(
            port == allowed_port
            and (host == name or {host, name} <= LOOPBACK or (name[0] == "*" and host.endswith(name[1:])))
            for name, allowed_port in self._allowed
        )

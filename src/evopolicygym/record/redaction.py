"""Keys and tokens stay out of a record."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL|AUTHORIZATION|^ACCESS$|^REFRESH$", re.I)
_SHORTEST_SECRET = 8  # anything shorter would match ordinary text


def secrets_in(settings: Mapping[str, Any]) -> Iterator[str]:
    """The texts, at any depth, that are named like keys."""
    for name, value in settings.items():
        if isinstance(value, Mapping):
            yield from secrets_in(value)
        elif isinstance(value, str) and _SECRET_NAME.search(name):
            yield value.removeprefix("Bearer ")


def encode_secrets(texts: Sequence[str]) -> list[bytes]:
    """The longest first, as one may hold another."""
    secrets = {os.fsencode(text.strip()) for text in texts if len(text.strip()) >= _SHORTEST_SECRET}
    return sorted(secrets, key=len, reverse=True)


def redact(data: bytes, secrets: Iterable[bytes]) -> bytes:
    for secret in secrets:
        data = data.replace(secret, b"[redacted]")
    return data

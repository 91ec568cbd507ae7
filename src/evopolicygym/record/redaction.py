"""Keys and tokens stay out of a record."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from ..errors import ConfigError

_SECRET_NAME = re.compile(
    "KEY|TOKEN|SECRET|PASSW|PASSPHRASE|CREDENTIAL|AUTHORIZATION|^ACCESS$|^REFRESH$", re.I
)
_KEY_LIKE = re.compile(r"[^/\s]*(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]{20}[^/\s]*")
_PLACEHOLDER = re.compile(r"<the value of \$(\w+)>")
_SHORTEST_SECRET = 8  # anything shorter would match ordinary text


def secrets_in(settings: Mapping[str, Any]) -> Iterator[str]:
    """The texts, at any depth, that are named like keys or look like them."""
    for name, value in settings.items():
        if isinstance(value, Mapping):
            yield from secrets_in(value)
        elif isinstance(value, str) and (_SECRET_NAME.search(name) or _KEY_LIKE.fullmatch(value)):
            yield value.removeprefix("Bearer ")


def encode_secrets(texts: Sequence[str]) -> list[bytes]:
    """The longest first, as one may hold another."""
    secrets = {os.fsencode(text.strip()) for text in texts if len(text.strip()) >= _SHORTEST_SECRET}
    return sorted(secrets, key=len, reverse=True)


def redact(data: bytes, secrets: Iterable[bytes]) -> bytes:
    for secret in secrets:
        data = data.replace(secret, b"[redacted]")
    return data


def redact_text(text: str, secrets: Iterable[bytes]) -> str:
    return redact(os.fsencode(text), secrets).decode(errors="replace")


def keys_within(text: str) -> dict[str, str]:
    """The Host's variables that hold a key which stands in `text`, as after a shell expanded one."""
    return {
        name: key
        for name, value in os.environ.items()
        if value.removeprefix("Bearer ") in text and not os.path.exists(value)
        for key in secrets_in({name: value})
        if len(key.strip()) >= _SHORTEST_SECRET
    }


def conceal(value: Any) -> Any:
    """Plain data in which each of the Host's keys has given way to the name of its variable."""
    return _with_texts(value, _conceal)


def reveal(value: Any) -> Any:
    """The reverse of `conceal`."""
    return _with_texts(value, lambda text: _PLACEHOLDER.sub(_variable, text))


def _conceal(text: str) -> str:
    for name, key in sorted(keys_within(text).items(), key=lambda item: -len(item[1])):
        text = text.replace(key, f"<the value of ${name}>")
    return text


def _variable(placeholder: re.Match[str]) -> str:
    if (name := placeholder[1]) not in os.environ:
        raise ConfigError(f"the Agent was given the key in ${name}, which no record keeps; export it again")
    return os.environ[name].removeprefix("Bearer ")


def _with_texts(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _with_texts(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(_with_texts(item, change) for item in value)
    return change(value) if isinstance(value, str) else value

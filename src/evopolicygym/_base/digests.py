"""Digests and derived seeds. The encodings are fixed, so that results compare with EvoPolicyGym 0.3's."""

import hashlib
import struct
from collections.abc import Iterable, Iterator, Mapping

from ..policy import TensorValue


def u64(number: int) -> bytes:
    return number.to_bytes(8, "big")


def sized(data: bytes) -> bytes:
    return u64(len(data)) + data


def digest(tag: str, parts: Iterable[bytes]) -> str:
    sha = hashlib.sha256(f"evopolicygym/{tag}\0".encode())
    for part in parts:
        sha.update(part)
    return f"sha256:{sha.hexdigest()}"


def derive_seed(tag: str, *inputs: int) -> int:
    return int(digest(tag, map(u64, inputs)).removeprefix("sha256:")[:16], 16)


def canonical(value: object) -> Iterator[bytes]:
    """Encode a PolicyValue so that the order of a mapping's keys does not matter."""
    match value:
        case None:
            yield b"N"
        case bool():
            yield b"B1" if value else b"B0"
        case int():
            yield b"I" + sized(b"%d" % value)
        case float():
            yield b"F" + struct.pack(">d", value)
        case str():
            yield b"S" + sized(value.encode())
        case bytes():
            yield b"Y" + sized(value)
        case TensorValue(dtype, shape, data):
            yield b"T" + sized(dtype.encode()) + u64(len(shape))
            yield from (sized(b"%d" % length) for length in shape)
            yield sized(data)
        case list() | tuple():
            yield (b"L" if isinstance(value, list) else b"U") + u64(len(value))
            for item in value:
                yield from canonical(item)
        case Mapping():
            yield b"M" + u64(len(value))
            for key in sorted(value):  # code point order is UTF-8 byte order
                yield sized(key.encode())
                yield from canonical(value[key])

"""PolicyValues as JSON. Bytes, tuples and tensors become objects with a "$type"."""

from base64 import b64encode
from collections.abc import Mapping
from typing import Any

import msgspec

from ..policy import TensorValue


def to_json(value: object) -> Any:
    match value:
        case None | str() | int() | float():
            return value
        case list():
            return [to_json(item) for item in value]
        case Mapping():
            return {key: to_json(item) for key, item in value.items()}
        case tuple():
            return {"$type": "tuple", "items": to_json(list(value))}
        case bytes():
            return {"$type": "bytes", "base64": b64encode(value).decode()}
        case TensorValue(dtype, shape, data):
            return {
                "$type": "tensor",
                "dtype": dtype,
                "shape": list(shape),
                "base64": b64encode(data).decode(),
            }
    raise TypeError(f"a {type(value).__name__} is not a PolicyValue")


def pretty(document: object) -> bytes:
    """An indented JSON file, from plain data, dataclasses and msgspec structs."""
    return msgspec.json.format(msgspec.json.encode(document)) + b"\n"

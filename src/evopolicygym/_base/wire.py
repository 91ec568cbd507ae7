"""PolicyValues as MessagePack, for the Policy's pipes and for storage.

MessagePack has no tuple and no tensor: each travels as an array that starts with a marker. So does a list of
floats that comes packed in an `array`, which saves making an object of each until it is read.
"""

import io
from array import array
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import msgpack

from ..policy import MAX_BYTES, MAX_ITEMS, PolicyValue, TensorValue, copy_policy_value

MAX_MESSAGE_BYTES = MAX_BYTES + 32 * MAX_ITEMS

_TUPLE, _TENSOR, _VECTOR = (msgpack.ExtType(code, b"") for code in (1, 2, 3))
_MARKERS = {marker.code: marker for marker in (_TUPLE, _TENSOR, _VECTOR)}
_ARRAY_HEADS = {*range(0x90, 0xA0), 0xDC, 0xDD}
_MAP_HEADS = {*range(0x80, 0x90), 0xDE, 0xDF}


def _mark(value: Any) -> list[object]:
    if type(value) is tuple:
        return [_TUPLE, *value]
    if type(value) is array:
        return [_VECTOR, value.typecode, value.tobytes()]
    return [_TENSOR, value.dtype, value.data, *value.shape]


def _unmarker(
    tensor: Callable[[str, tuple[int, ...], bytes], TensorValue], vector: Callable[[str, bytes], object]
) -> dict[str, Any]:
    def unmark(items: list[Any]) -> object:
        if items:
            if items[0] is _TENSOR:
                return tensor(items[1], tuple(items[3:]), items[2])
            if items[0] is _TUPLE:
                return tuple(items[1:])
            if items[0] is _VECTOR:
                return vector(items[1], items[2])
        return items

    return {"ext_hook": _MARKERS.get, "list_hook": unmark}  # any other extension reads as its bytes


def _checked_before(dtype: str, shape: tuple[int, ...], data: bytes) -> TensorValue:
    tensor = object.__new__(TensorValue)
    fields = tensor.__dict__
    fields["dtype"], fields["shape"], fields["data"] = dtype, shape, data
    return tensor


def _as_list(typecode: str, data: bytes) -> object:
    return memoryview(data).cast(typecode).tolist()  # type: ignore[call-overload]


def _not_from_outside(typecode: str, data: bytes) -> object:
    raise TypeError("it holds a packed vector")  # whose items nothing would have counted


def encoder() -> Callable[[object], bytes]:
    """Return a function that encodes values which are already checked. It serves one thread."""
    return msgpack.Packer(strict_types=True, default=_mark, buf_size=1024).pack  # type: ignore[no-any-return]


def encode(value: object) -> bytes:
    return encoder()(value)


# For bytes that `encode` made. Bytes from a Policy go through `decode_untrusted`.
decode: Callable[[bytes], Any] = partial(msgpack.unpackb, **_unmarker(_checked_before, _as_list))
_decode_checking_tensors = partial(msgpack.unpackb, **_unmarker(TensorValue, _not_from_outside))
decode_packed: Callable[[bytes], Any] = partial(msgpack.unpackb, **_unmarker(_checked_before, array))


def decode_stream(data: bytes) -> Iterator[Any]:
    """The values of several encodings that were joined."""
    reader = msgpack.Unpacker(
        io.BytesIO(data), read_size=2**14, max_buffer_size=2**31 - 1, **_unmarker(_checked_before, _as_list)
    )
    yield from reader


def decode_untrusted(data: bytes, name: str = "value") -> PolicyValue:
    """Decode and check bytes from anywhere, in bounded memory. Every refusal is a `ValueError`."""
    if len(data) == 1 and data[0] < 0x80:  # the usual Action: a small integer is its own byte
        return data[0]
    try:
        if len(data) > MAX_ITEMS // 16:
            _count_items(data)
        return copy_policy_value(_decode_checking_tensors(data), name)
    except (TypeError, IndexError, msgpack.UnpackException) as error:
        raise ValueError(f"{name} is malformed: {error}") from error


def _count_items(data: bytes) -> None:
    """Refuse a message of too many items before they are built: one byte can stand for a whole dict."""
    reader = msgpack.Unpacker(max_buffer_size=len(data))
    reader.feed(data)
    room = 4 * MAX_ITEMS  # keys, markers and shapes are items here
    while (position := reader.tell()) < len(data):
        if data[position] in _ARRAY_HEADS:
            room -= reader.read_array_header()
        elif data[position] in _MAP_HEADS:
            room -= 2 * reader.read_map_header()
        else:
            reader.skip()
        if room < 0 or not position < reader.tell():
            raise ValueError(f"the value passes the limit of {MAX_ITEMS:,} items")

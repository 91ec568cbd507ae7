import enum
import math
import subprocess
import sys
from collections import OrderedDict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from toys import Till, play

from evopolicygym._base.wire import decode, decode_untrusted, encode
from evopolicygym.policy import MAX_BYTES, MAX_DEPTH, MAX_ITEMS, PolicyContext, TensorValue, copy_policy_value

DTYPES = ["bool", "int8", "uint16", "int32", "uint64", "float16", "float32", "float64"]
tensors = arrays.arrays(
    st.sampled_from(DTYPES),
    arrays.array_shapes(min_dims=0, min_side=0),
    elements={"allow_nan": False, "allow_infinity": False},
).map(TensorValue.from_numpy)
scalars = (
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**64 - 1)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text()
    | st.binary()
)
values = st.recursive(
    scalars | tensors,
    lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(st.text(), inner),
    max_leaves=20,
)


def nested(depth):
    return [nested(depth - 1)] if depth else 0


@given(values)
def test_the_codec_keeps_types_signs_and_order(value):
    assert repr(decode_untrusted(encode(value))) == repr(decode(encode(value))) == repr(value)


@given(values)
@settings(max_examples=30)
def test_a_value_returns_from_a_policy_unchanged(value):
    till = Till([value], steps=1)
    play("return observation", till)
    assert repr(till.seen) == repr([[value]])


@given(
    st.binary(max_size=40) | values.map(encode),
    st.lists(st.tuples(st.integers(0), st.integers(0, 255)), max_size=3),
)
@settings(max_examples=1000)
def test_fuzzed_bytes_are_a_legal_value_or_refused(message, changes):
    data = bytearray(message or b"\0")
    for position, byte in changes:
        data[position % len(data)] = byte
    try:
        value = decode_untrusted(bytes(data))
    except ValueError:
        return
    assert repr(copy_policy_value(value)) == repr(decode(encode(value)))


@pytest.mark.parametrize(
    "message",
    [
        b"\x91" * 200_000,
        b"\xdd\xff\xff\xff\xff",
        b"\xdd" + (10**7).to_bytes(4) + b"\x80" * 10**7,
        b"\xd6\xff\0\0\0\0",
        encode(TensorValue("float32", (1,), bytes(4))).replace(bytes(4), b"\0\0\xc0\x7f"),
        encode((1,))[1:-1],
    ],
    ids=["deep", "claims much", "many dicts", "timestamp", "NaN tensor", "bare marker"],
)
def test_crafted_messages_are_refused(message):
    with pytest.raises(ValueError):
        decode_untrusted(message)


@pytest.mark.parametrize(
    "value", [np.float64(1), enum.IntEnum("E", "a").a, OrderedDict(), bytearray(), {1}, {1: 2}, [(object(),)]]
)
def test_other_types_are_refused(value):
    with pytest.raises(TypeError):
        copy_policy_value(value)


@pytest.mark.parametrize(
    "value", [math.nan, [0.0] * 99 + [-math.inf], [0] * 99 + [2**64], -(2**63) - 1, "\ud800", {"\ud800": 1}]
)
def test_values_out_of_range_are_refused(value):
    with pytest.raises(ValueError):
        copy_policy_value(value)


@pytest.mark.parametrize(
    ("make", "limit"),
    [(nested, MAX_DEPTH), (lambda n: [None] * n, MAX_ITEMS), (lambda n: [bytes(n - 1), ["x"]], MAX_BYTES)],
)
def test_limits_are_exact(make, limit):
    assert copy_policy_value(value := make(limit)) == value
    with pytest.raises(ValueError):
        copy_policy_value(make(limit + 1))


def test_a_refusal_says_where_and_how_to_fix():
    with pytest.raises(
        TypeError, match=r"action\['arm'\]\[1\] is a numpy.ndarray; convert it with .tolist\(\)"
    ):
        copy_policy_value({"arm": (0, np.zeros(2))}, "action")


def test_a_vector_whose_sum_overflows_is_legal():
    assert copy_policy_value([1e308] * 99) == [1e308] * 99


def test_a_copy_shares_no_container():
    original = {"a": ([1],)}
    copy = copy_policy_value(original)
    original["a"][0].append(2)
    assert copy == {"a": ([1],)}


@given(
    st.sampled_from(DTYPES[-3:]),
    st.binary(min_size=16, max_size=16) | st.sampled_from([b"\xff" * 16, b"\x7f" * 16]),
)
def test_a_float_tensor_is_accepted_exactly_when_finite(dtype, data):
    array = np.frombuffer(data, dtype)
    if np.isfinite(array).all():
        assert (np.asarray(TensorValue(dtype, array.shape, data)) == array).all()
    else:
        with pytest.raises(ValueError, match="finite"):
            TensorValue(dtype, array.shape, data)


@pytest.mark.parametrize(
    "fields",
    [
        ("bool", (1,), b"\2"),
        ("uint8", (2,), b"x"),
        ("complex64", (), bytes(8)),
        ("uint8", [1], b"x"),
        ("uint8", (-1, -1), b"x"),
    ],
)
def test_malformed_tensors_are_refused(fields):
    with pytest.raises((TypeError, ValueError)):
        TensorValue(*fields)


def test_numpy_arrays_of_any_layout_convert():
    array = np.arange(6, dtype=">i4").reshape(2, 3).T
    again = np.asarray(TensorValue.from_numpy(array))
    assert again.tolist() == array.tolist() and again.flags.writeable


def test_a_context_is_read_only():
    context = PolicyContext(None, None, {"a": 1}, {}, 2**64 - 1)
    with pytest.raises(TypeError):
        context.metadata["a"] = 2
    with pytest.raises(ValueError):
        PolicyContext(None, None, {}, {}, -1)


def test_the_policy_module_needs_only_the_standard_library():
    code = "import sys, evopolicygym.policy; print({'numpy', 'msgpack', 'msgspec'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"

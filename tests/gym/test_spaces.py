"""Values cross the Policy boundary unchanged, or are refused with the reason."""

import types

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Sequence, Text, Tuple

from evopolicygym.authoring import BenchmarkSpec, InvalidAction
from evopolicygym.errors import BenchmarkError
from evopolicygym.gym import wrap_space
from evopolicygym.policy import TensorValue, copy_policy_value
from evopolicygym.starter import starter_program

PAIR = Box(-0.7, 0.7, (2,))
SPACES = [
    Discrete(3, start=-1),
    PAIR,
    Box(-1, 1, ()),
    Box(-np.inf, np.inf, (3,), np.float64),
    Box(np.array([5, -np.inf, 0]), np.array([np.inf, -5, 1]), dtype=np.float64),
    Box(-np.finfo(float).max, np.finfo(float).max, (1,), np.float64),
    Box(0, 255, (2, 3, 3), np.uint8),
    Box(0, np.arange(1, 5).reshape(2, 2), dtype=np.int64),
    Box(0, 1, (2,), bool),
    Box(0, 1, (5000,)),
    MultiDiscrete([2, 3], start=[1, -1]),
    MultiDiscrete([[2, 3], [4, 5]]),
    MultiBinary(3),
    MultiBinary([2, 2]),
    Text(5, charset="a'\"\\\n{é"),
    Tuple([Discrete(2)]),
    Dict({"b'\n": Tuple([PAIR, Text(2)]), "a": Dict({1: Discrete(2)})}),
]


def starter(description, id="x"):
    return starter_program(BenchmarkSpec(id, "x", description, description, {}, 1, "x", "maximize"))


@pytest.mark.parametrize("space", SPACES, ids=repr)
def test_the_starter_plays_legally_and_values_survive_the_trip(space):
    wrapped, module = wrap_space(space), {}
    exec(starter(wrapped.description).read_bytes("policy.py"), module)
    policy = module["make_policy"](types.SimpleNamespace(policy_seed=0))
    actions = [copy_policy_value(policy.act(None)) for _ in range(20)]
    assert any(action != actions[0] for action in actions)
    for action in actions:
        value = wrapped.to_gymnasium(action)
        assert space.contains(value)
        np.testing.assert_equal(wrapped.to_gymnasium(copy_policy_value(wrapped.to_policy(value))), value)


@pytest.mark.parametrize(
    ("space", "action", "reason"),
    [
        (Discrete(2), 2, "an int from 0 to 1, not the int 2"),
        (Discrete(2), True, "not the bool True"),
        (Discrete(2), 1.0, "not the float 1.0"),
        (PAIR, [0, 0.7000001], "the Action[1] is 0.7000001, outside the bounds -0.7 to 0.7"),
        (PAIR, [True, 0.0], "the Action[0] must be a float"),
        (PAIR, ["0", 0.0], "must be a float"),
        (PAIR, [0.0], "a list of length 2"),
        (PAIR, [[0.0], [0.0]], "must be a float"),
        (PAIR, 0.0, "a list of length 2"),
        (PAIR, TensorValue.from_numpy(np.zeros((1, 2))), "the shape (2,), not (1, 2)"),
        (Box(-np.inf, np.inf, (1,)), [1e39], "outside the bounds"),
        (Box(-1, 1, ()), 2, "the Action is 2, outside"),
        (Box(0, 255, (1,), np.uint8), [256], "outside the bounds 0 to 255"),
        (Box(0, 255, (1, 1), np.uint8), [[2**64 - 1]], "the Action[0][0] is 18446744073709551615"),
        (MultiDiscrete([2, 3]), [1, 3], "outside the bounds 0 to 2"),
        (MultiDiscrete([2]), [0.5], "must be an int"),
        (MultiBinary(1), [2], "outside the bounds 0 to 1"),
        (Text(2), "abc", "1 to 2 characters"),
        (Text(2), "!", "holds '!'"),
        (Tuple([Discrete(2)]), (0, 0), "a tuple of length 1"),
        (Dict(a=PAIR), {"a": [0, 0], "b": 0}, "the keys ['a']"),
        (Dict(a=PAIR), {"a": [0, 1]}, "the Action['a'][1] is 1"),
    ],
)
def test_an_invalid_action_is_refused_with_the_reason(space, action, reason):
    with pytest.raises(InvalidAction) as refusal:
        wrap_space(space).to_gymnasium(action)
    assert reason in str(refusal.value)


@pytest.mark.parametrize("action", [[0.7, -0.7], (0.7, -0.7), TensorValue.from_numpy(np.array([0.7, -0.7]))])
def test_a_float64_on_a_float32_bound_is_legal(action):
    assert wrap_space(PAIR).to_gymnasium(action).tolist() == [PAIR.high[0], PAIR.low[1]]


def test_vectors_are_lists_and_images_are_tensors():
    space = wrap_space(Dict(v=Box(0, np.inf, (2,)), image=Box(0, 255, (1, 1, 3), np.uint8)))
    seen = space.to_policy({"v": np.float32([1, 2]), "image": np.uint8([[[1, 2, 3]]])})
    assert seen == {"v": [1.0, 2.0], "image": TensorValue("uint8", (1, 1, 3), b"\1\2\3")}
    vector, image = (space.description["spaces"][key] for key in ("v", "image"))
    assert (vector["encoding"], vector["low"], vector["high"]) == ("list", [0, 0], [None, None])
    assert (image["encoding"], image["low"], image["high"]) == ("tensor", 0, 255)


def test_another_kind_of_space_can_be_observed():
    space = wrap_space(Sequence(PAIR))
    assert space.to_policy((np.zeros(2), np.ones(2))) == ([0, 0], [1, 1])
    assert not space.can_act


@pytest.mark.parametrize("description", [None, "a move", {"type": "box"}, {"type": "discrete", "n": "two"}])
def test_the_starter_refuses_an_action_space_in_another_format(description):
    with pytest.raises(BenchmarkError, match="not in the format"):
        starter(description)


def test_a_benchmarks_text_stays_in_the_starters_comment():
    module = {}
    exec(
        starter({"type": "discrete", "n": 2}, id="x\rraise SystemExit\n'''\0").read_bytes("policy.py"), module
    )
    assert "make_policy" in module

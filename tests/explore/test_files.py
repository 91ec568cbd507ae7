import dataclasses
import json
from pathlib import Path

import pytest
from explore.games import Economy, Safe

from evopolicygym.errors import ConfigError
from evopolicygym.explore import (
    DivergenceError,
    ExploreConfig,
    FormatError,
    Network,
    Observation,
    Trace,
    explore,
    infer,
    load_environment,
    play,
    replay,
)

TRACE = play(Safe(3), Safe(3).code, seed=2**64 - 1)

RELEASED = Path(__file__).parent / "released"  # written by version 0.3.0


@pytest.fixture(scope="module")
def network():
    return explore(Economy(), ExploreConfig(action_count=6, max_steps=100)).policy


def test_a_trace_survives_its_file_however_an_editor_saves_it(tmp_path):
    TRACE.save(path := tmp_path / "trace.json")
    assert json.loads(path.read_text())["environment_seed"] == "18446744073709551615"
    assert Trace.load(path) == TRACE
    path.write_text(TRACE.to_json(), encoding="utf-8-sig", newline="\r\n")
    assert Trace.load(path) == TRACE
    path.write_text(TRACE.to_json(), encoding="utf-16")
    with pytest.raises(FormatError, match="UTF-8"):
        Trace.load(path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("trace/v2", "trace/v3", "trace/v3"),
        ('"dt"', '"speed": 1, "dt"', "unknown field `speed`"),
        ('"action"', '"note": 1, "action"', "unknown field `note`"),
        ('"reward"', '"score": 1, "reward"', "unknown field `score`"),
        ('"18446744073709551615"', "1", "environment_seed"),
        ("551615", "551616", "environment_seed"),
        ('"action": ', '"action": 9', "not legal at step 1"),
        ('"planted"', '""', "finding text"),
        ("}", "", "truncated"),
    ],
)
def test_a_malformed_trace_is_refused(old, new, message):
    with pytest.raises(FormatError, match=message):
        Trace.from_json(TRACE.to_json().replace(old, new, 1))


def changed_at_step_2(**fields):
    class Changed(Safe):
        def observe(self, reward):
            seen = super().observe(reward)
            return dataclasses.replace(seen, **fields) if self.right == 2 else seen

    return Changed(3)


@pytest.mark.parametrize(
    "fields",
    [
        {"features": (2.001,)},
        {"legal_actions": (0,)},
        {"coverage": ()},
        {"reward": 0.001},
        {"outcome": "success"},
    ],
)
def test_a_divergence_names_the_step_and_the_field(fields):
    (field,) = fields
    with pytest.raises(DivergenceError, match=f"at step 2, {field}") as caught:
        replay(TRACE, changed_at_step_2(**fields))
    assert (caught.value.step, caught.value.field) == (2, field)


def test_features_and_rewards_have_a_tolerance():
    assert replay(TRACE, changed_at_step_2(features=(2 + 1e-7,), reward=1e-7)).finding == "planted"
    assert replay(TRACE, changed_at_step_2(reward=0.1), tolerance=0.2).total_reward == 0.1
    with pytest.raises(ConfigError, match="tolerance"):
        replay(TRACE, Safe(3), float("nan"))


def test_play_stops_at_an_illegal_action_or_the_end():
    assert play(Economy(), [0, 4, 0]).actions == (0,)
    assert play(Safe(3), [*TRACE.actions, 0]).actions == TRACE.actions


def test_illegal_actions_have_no_chance(network):
    chances = infer(network, Observation((1e6, 0, 0, 0, 0), (4, 1)))
    assert [chance > 0 for chance in chances] == [False, True, False, False, True, False]
    assert sum(chances) == pytest.approx(1)


@pytest.mark.parametrize(
    "observation",
    [Observation((0,), (0,)), Observation((0,) * 5, (6,)), Observation((0,) * 5, outcome="success")],
)
def test_an_observation_must_fit_the_network(network, observation):
    with pytest.raises(ConfigError):
        infer(network, observation)


def test_a_network_survives_its_file_and_a_malformed_one_is_refused(network):
    assert Network.from_json(network.to_json()) == network
    document = json.loads(network.to_json())
    first, second, third = document["layers"]
    for change in (
        {"schema": Trace.schema},
        {"extra": 1},
        {"layers": [first, second[1:], third]},
        {"layers": [first, second, [[0.0], *third[1:]]]},
    ):
        with pytest.raises(FormatError):
            Network.from_json(json.dumps(document | change))


def test_a_released_trace_and_network_still_open():
    trace, network = Trace.load(RELEASED / "trace.json"), Network.load(RELEASED / "network.json")
    crates = load_environment(f"{Path(__file__).parents[2]}/examples/explore/crates.py:Crates")
    assert trace.script == (3, 1, 1, 3, 1, 2, 4)
    assert replay(trace, crates) == trace and trace.finding == "two things share a tile"
    assert replay(trace, crates).script[-1] == "undo"
    assert infer(network, trace.initial) == pytest.approx(
        (0.124498, 0.407011, 0.030641, 0.437850, 0), abs=1e-6
    )

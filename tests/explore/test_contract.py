import dataclasses
import enum
import gc
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from explore.games import Safe

from evopolicygym.errors import ConfigError
from evopolicygym.explore import (
    AdapterError,
    DivergenceError,
    EvolutionConfig,
    ExploreConfig,
    ExploreError,
    Observation,
    explore,
    play,
    replay,
    shrink,
)

CONFIG = ExploreConfig(action_count=4, max_steps=400)
FINE = Observation((0.0,), (0, 1))
every_strategy = pytest.mark.parametrize("strategy", ["coverage", "random", "evolution"])


class Scripted:
    def __init__(self, step=lambda: FINE, reset=lambda: FINE):
        self.reset, self.step = lambda seed: reset(), lambda action, dt: step()


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"features": (1.0, float("nan"))}, "item 1 is nan"),
        ({"features": np.array([np.inf])}, "item 0 is inf"),
        ({"features": (10**400,)}, "features"),
        ({"features": ("1",)}, "finite numbers"),
        ({"features": np.zeros((2, 2))}, "flat"),
        ({"features": 1.0}, "sequence"),
        ({"legal_actions": ()}, "needs a legal action"),
        ({"legal_actions": (1, 1)}, "twice"),
        ({"legal_actions": (-1,)}, "item 0 is -1"),
        ({"legal_actions": (1.0,)}, "ints"),
        ({"legal_actions": np.array([True, False])}, "ints"),
        ({"coverage": "room"}, "sequence"),
        ({"coverage": ("",)}, "characters"),
        ({"coverage": ("x" * 257,)}, "characters"),
        ({"coverage": map(str, range(65))}, "at most 64"),
        ({"reward": float("inf")}, "reward"),
        ({"outcome": "won"}, "'won'"),
        ({"outcome": "failure"}, "finding text"),
        ({"finding": "ignored, as it is still running"}, "finding text"),
    ],
)
def test_a_bad_observation_is_refused(fields, message):
    with pytest.raises(ConfigError, match=message):
        Observation(**{"legal_actions": (0,)} | fields)


def test_an_observation_is_a_detached_and_plain_value():
    move = enum.IntEnum("Move", "UP")
    features = [np.float32(0.5), True, 2]
    seen = Observation(features, [np.int64(0), move.UP], {"b", "c", "a"}, np.float64(1))
    features.clear()
    assert repr(seen) == repr(Observation((0.5, 1.0, 2.0), (0, 1), ("a", "b", "c"), 1.0))
    with pytest.raises(dataclasses.FrozenInstanceError):
        seen.reward = 2.0


@pytest.mark.parametrize(
    "fields",
    [
        {"action_count": 0},
        {"action_count": 2**16 + 1},
        {"horizon": 0},
        {"max_steps": True},
        {"dt": 0},
        {"dt": float("nan")},
        {"environment_seed": 2**64},
        {"search_seed": -1},
        {"strategy": "best"},
        {"evolution": {}},
    ],
)
def test_a_bad_config_is_refused(fields):
    with pytest.raises(ConfigError, match=next(iter(fields))):
        dataclasses.replace(CONFIG, **fields)


@pytest.mark.parametrize("fields", [{"elites": 25}, {"random_chance": 0.9}])
def test_evolution_settings_must_fit_together(fields):
    with pytest.raises(ConfigError, match=next(iter(fields))):
        EvolutionConfig(**fields)


@pytest.mark.parametrize(("environment", "message"), [(Safe, "an instance"), (object(), "no reset")])
def test_what_is_not_an_environment_is_refused(environment, message):
    with pytest.raises(ConfigError, match=message):
        explore(environment, CONFIG)


@pytest.mark.parametrize(
    ("environment", "message"),
    [
        (Scripted(reset=lambda: None), r"reset\(1\) returned a NoneType"),
        (Scripted(reset=lambda: Observation((0,), (0,), reward=1)), "must give 0"),
        (Scripted(step=lambda: (FINE, 1.0)), "step 1 returned a tuple"),
        (Scripted(step=lambda: Observation((0, 0), (0, 1))), "2 features after 1"),
        (Scripted(step=lambda: Observation((0,), (4,))), "action_count is 4"),
        (Scripted(step=lambda: Observation((0,), ())), r"test_contract.py:\d+: a running"),
        (Scripted(step=sys.exit), "SystemExit"),
    ],
)
def test_a_broken_contract_aborts(environment, message):
    with pytest.raises(AdapterError, match=message):
        explore(environment, CONFIG)


@every_strategy
def test_an_exception_aborts_even_after_a_finding_and_frees_the_environment(strategy):
    class Crashing(Safe):
        def move(self, action):
            if self.steps_taken == 200:
                raise KeyError("boom")
            super().move(action)

    game, config = Crashing(1), dataclasses.replace(CONFIG, strategy=strategy)
    with pytest.raises(AdapterError, match=r"KeyError.*seed 1, actions \[") as caught:
        explore(game, config)
    assert isinstance(caught.value.__cause__, KeyError)
    assert game.steps_to_bug < 200 == game.steps_taken
    assert explore(game, config).findings


@every_strategy
def test_calls_come_on_the_callers_thread_and_no_reference_is_kept(strategy):
    calls = set()

    class Watching(Safe):
        def step(self, action, dt):
            calls.add((threading.get_ident(), type(action), dt))
            return super().step(action, dt)

    game = Watching(2)
    reference = weakref.ref(game)
    gc.disable()
    try:
        report = explore(game, dataclasses.replace(CONFIG, strategy=strategy, dt=0.25))
        del game
        assert report.findings and reference() is None
    finally:
        gc.enable()
    assert calls == {(threading.get_ident(), int, 0.25)}


def test_the_same_object_cannot_be_entered_twice_but_another_can():
    trace = play(Safe(2), Safe(2).code)
    entries = [lambda g: explore(g, CONFIG), lambda g: replay(trace, g), lambda g: shrink(trace, g)]
    refused = []

    class Nesting(Safe):
        def start(self, seed):
            super().start(seed)
            with ThreadPoolExecutor(1) as other_thread:
                for enter in entries:
                    assert other_thread.submit(enter, Safe(2)).result(timeout=60)
                    refused.append(other_thread.submit(enter, self).exception(timeout=60))
                    with pytest.raises(ExploreError) as caught:
                        enter(self)
                    refused.append(caught.value)

    assert replay(trace, Nesting(2)) == trace
    assert ["already in use" in str(error) for error in refused] == [True] * 6


@every_strategy
def test_stray_randomness_is_reported_without_a_finding(strategy):
    class Drifting(Safe):
        def start(self, seed):
            self.right = self.tick = 0

        def move(self, action):
            self.tick += 1

        features = property(lambda self: [self.steps_taken if self.tick == 3 else 0])

    with pytest.raises(DivergenceError, match=r"not repeat itself: at step 3, features\[0\]") as caught:
        explore(Drifting(), dataclasses.replace(CONFIG, strategy=strategy))
    assert (caught.value.step, caught.value.field) == (3, "features")


def test_a_finding_that_does_not_come_again_is_kept_as_such():
    class Once(Safe):
        broken = property(lambda self: self.steps_taken == 5 and not self.steps_to_bug)

    (trace,) = explore(Once(), dataclasses.replace(CONFIG, max_findings=1)).findings
    assert (trace.finding, len(trace.steps), trace.reproduced) == ("planted", 5, (0, 20))

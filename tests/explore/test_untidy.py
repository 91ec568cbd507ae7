import dataclasses
import random
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from explore.games import Economy, Safe

from evopolicygym.errors import ConfigError
from evopolicygym.explore import (
    AdapterError,
    Crashes,
    ExploreConfig,
    Observation,
    Trace,
    explore,
    play,
    regression_test,
    replay,
)

CONFIG = ExploreConfig(max_steps=1000)


class Stack:
    """The application."""

    def __init__(self):
        self.items = []

    def push(self):
        self.items.append(1)

    def pop(self):
        self.items.pop()

    def sort(self):
        while len(self.items) == 2:
            try:
                self.items.sort()
            except Exception:
                continue

    def each(self, visit):
        visit()


class Adapter:
    action_names = ("push", "pop")
    crashes = Crashes(Stack)

    def reset(self, seed):
        self.stack = Stack()
        return self.observe()

    def step(self, action, dt):
        getattr(self.stack, self.action_names[action])()
        return self.observe()

    def observe(self):
        return Observation([len(self.stack.items)], range(len(self.action_names)))


def test_a_crash_of_the_application_is_a_finding_with_its_traceback():
    (trace,) = explore(Adapter(), CONFIG).findings
    assert trace.finding == f"IndexError in {__name__}.Stack.pop: self.items.pop()"
    assert trace.script == ("pop",) and trace.detail.endswith("IndexError: pop from empty list")
    assert replay(Trace.from_json(trace.to_json()), Adapter()).detail == trace.detail


def test_a_hang_is_a_finding_and_the_alarm_is_put_back():
    class Sorting(Adapter):
        action_names = ("push", "sort")
        crashes = Crashes(Stack, hang_seconds=1)

    handler = signal.getsignal(signal.SIGALRM)
    assert play(Sorting(), ["push", "push", "sort"]).finding == f"hang in {__name__}.Stack.sort"
    assert (signal.getsignal(signal.SIGALRM), signal.getitimer(signal.ITIMER_REAL)) == (handler, (0, 0))
    with ThreadPoolExecutor(1) as thread, pytest.raises(ConfigError, match="main thread"):
        thread.submit(play, Sorting(), []).result()


@pytest.mark.parametrize("application", [Stack, __name__])
@pytest.mark.parametrize("fault", ["typo", "wrong_call", "callback"])
def test_the_adapters_own_faults_stay_errors(application, fault):
    class Faulty(Adapter):
        crashes = Crashes(application)

        def step(self, action, dt):
            if fault == "typo":
                self.stack.psuh()
            self.stack.push(1) if fault == "wrong_call" else self.stack.each(lambda: 1 / 0)

    with pytest.raises(AdapterError):
        explore(Faulty(), CONFIG)


def test_named_exceptions_are_crashes_even_at_reset():
    class Remote(Adapter):
        crashes = Crashes(raising=ConnectionError)

        def reset(self, seed):
            if seed == 1:
                raise ConnectionResetError
            return super().reset(seed)

        action_names = ("push",)

    report = explore(Remote(), dataclasses.replace(CONFIG, environment_seed_count=2))
    assert [(t.finding, t.steps) for t in report.findings] == [("crash: ConnectionResetError", ())]
    assert report.steps == 1000


@pytest.mark.parametrize(
    "build",
    [
        Crashes,
        lambda: Crashes("no_such.package"),
        lambda: Crashes(raising="KeyError"),
        lambda: Crashes(Stack, hang_seconds=0),
    ],
)
def test_a_declaration_that_could_match_nothing_is_refused(build):
    with pytest.raises(ConfigError):
        build()


class Coin(Safe):
    """Its bug shows one time in two."""

    def __init__(self, seed=0):
        super().__init__(4)
        self.coin = random.Random(seed)

    def move(self, action):
        super().move(action)
        if self.right == len(self.code) and self.coin.random() < 0.5:
            self.right = 0


def test_a_bug_that_shows_one_time_in_two_is_kept_shrunk_and_counted():
    traces = [explore(Coin(n), dataclasses.replace(CONFIG, max_steps=2000)).findings[0] for n in range(8)]
    assert {len(trace.steps) for trace in traces} == {4}
    assert all(trace.flaky for trace in traces) and (3, 5) in [trace.reproduced for trace in traces]
    stored = Trace.from_json(traces[0].to_json())
    assert all(replay(stored, Coin(n)).finding for n in range(8))
    assert "for _ in range(20)" in regression_test(stored, "games:Coin")


def test_one_stray_reading_is_a_warning():
    class Glitch(Economy):
        features = property(lambda self: [self.wood + (self.steps_taken == 250)])

    report = explore(Glitch(), CONFIG)
    assert report.steps == 1000 and "features[0]" in report.warnings[0]


def test_an_environment_can_say_that_it_does_not_repeat_itself():
    class Drifting(Safe):
        repeatable = False
        features = property(lambda self: [self.right, self.steps_taken])

    (trace,) = explore(Drifting(4), CONFIG).findings
    assert len(replay(trace, Drifting(4)).steps) == 4


def test_the_detail_does_not_tell_findings_apart_and_an_episode_can_just_end():
    class Doors:
        action_names, calls = ("leave", "break"), 0

        def reset(self, seed):
            return Observation(legal_actions=(0, 1))

        def step(self, action, dt):
            self.calls += 1
            if action:
                return Observation(outcome="failure", finding="broken \ud800", detail=f"at call {self.calls}")
            return Observation(outcome="ended")

    report = explore(Doors(), CONFIG)
    (trace,) = report.findings
    assert replay(Trace.from_json(trace.to_json()), Doors()).detail == "at call 1" != trace.detail
    assert report.best.final.outcome == "ended"

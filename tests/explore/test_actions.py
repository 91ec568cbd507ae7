import dataclasses
import sys
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evopolicygym.errors import ConfigError
from evopolicygym.explore import (
    Choice,
    DivergenceError,
    ExploreBenchmark,
    ExploreConfig,
    Integer,
    Observation,
    Text,
    Trace,
    explore,
    play,
    replay,
    shrink,
)

CONFIG = ExploreConfig(max_steps=20_000, max_findings=1)


class Editor:
    def __init__(self, *names):
        self.action_names = names

    def reset(self, seed):
        self.done = []
        return Observation(legal_actions=range(len(self.action_names)))

    def step(self, action, dt):
        self.done.append(self.action_names[action])
        if self.done[-2:] == ["close", "save"]:
            return Observation(outcome="failure", finding="saved a closed file")
        return Observation(legal_actions=range(len(self.action_names)))


def test_a_trace_goes_by_names_when_actions_are_added_or_moved():
    (trace,) = explore(Editor("open", "save", "close"), CONFIG).findings
    stored = Trace.from_json(trace.to_json())
    assert stored.script == ("close", "save")
    assert replay(stored, Editor("close", "new", "open", "save")).actions == (0, 3)


def test_a_renamed_action_does_not_pass_for_a_fix():
    trace, renamed = play(Editor("save", "close"), ["close", "save"]), Editor("save as", "close")
    with pytest.raises(ConfigError, match=r"no action named 'save'. Did you mean 'save as'"):
        play(renamed, trace.script)
    with pytest.raises(DivergenceError, match="at step 2, 'save' is no longer an action"):
        replay(trace, renamed)


def test_actions_of_one_name_are_told_apart():
    trace = play(Editor("save", "close", "save"), [1, 2])
    assert trace.script == ("close", "save #2")
    assert replay(trace, Editor("new", "save", "close", "save")).actions == (2, 3)


class Form:
    action_names = ("clear", "submit")

    def __init__(self, kind, is_bad):
        self.action_arguments, self.is_bad = {"submit": kind}, is_bad

    def reset(self, seed):
        self.values = []
        return Observation(legal_actions=(0, 1))

    def step(self, action, dt, *argument):
        assert len(argument) == action and all(map(self.action_arguments["submit"].allows, argument))
        self.values = [*self.values, *argument] if action else []
        if action and self.is_bad(self.values):
            return Observation(outcome="failure", finding="bad input")
        return Observation(legal_actions=(0, 1))


@pytest.mark.parametrize("strategy", ["coverage", "random", "evolution"])
@pytest.mark.parametrize(
    ("kind", "is_bad", "simplest"),
    [
        (Integer(), lambda values: values[-1] >= 1000, [1000]),
        (Integer(-50, -5), lambda values: values[-1] < -20, [-21]),
        (Integer(0, 100), lambda values: sum(values) >= 90, [90]),
        (Text(), lambda values: "<" in values[-1], ["<"]),
        (Text(max_length=9, alphabet="xy"), lambda values: len(values[-1]) > 4, ["xxxxx"]),
        (Text(), lambda values: len(values[-1]) > 3 and values.count(values[-1]) == 2, ["aaaa", "aaaa"]),
        (Choice("S", "M", "L", "XL"), lambda values: "L" in values[-1], ["L"]),
    ],
)
def test_arguments_are_drawn_and_shrunk(strategy, kind, is_bad, simplest):
    (trace,) = explore(Form(kind, is_bad), dataclasses.replace(CONFIG, strategy=strategy)).findings
    assert trace.script == tuple(("submit", value) for value in simplest)
    assert replay(Trace.from_json(trace.to_json()), Form(kind, is_bad)) == trace


@given(
    st.sampled_from(
        [Text(), Text(max_length=2, alphabet="01"), Integer(), Integer(3, 3), Integer(-9, -2), Choice(1, "1")]
    ),
    st.integers(),
)
def test_every_kind_draws_what_it_allows_and_never_shrinks_back(kind, seed):
    value = kind.draw(Random(seed))
    assert kind.allows(value) and kind.allows(kind.simplest)
    for simpler in kind.simpler(value):
        assert simpler != value and value not in kind.simpler(simpler)


def test_a_players_arguments_shrink_and_must_fit():
    form = Form(Integer(0, 99), lambda values: values[-1] % 2)
    assert shrink(play(form, [("submit", 8), "clear", ("submit", 1)]), form).script == (("submit", 1),)
    assert not play(form, [("submit", 101)]).steps  # a narrower range is a fix, as an illegal action is
    for script, message in ((["submit"], "takes an argument"), ([("clear", 1)], "takes no argument")):
        with pytest.raises(ConfigError, match=message):
            play(form, script)


def test_bad_declarations_are_refused():
    misspelt = Form(Text(), any)
    misspelt.action_arguments = {"sumbit": Text()}
    for build in (
        lambda: explore(misspelt, CONFIG),
        lambda: explore(Form(str, any), CONFIG),
        lambda: explore(Form(Text(), any), dataclasses.replace(CONFIG, cover=["no_such_package"])),
        lambda: ExploreBenchmark(lambda: Form(Text(), any), id="Form"),
        lambda: Integer(2, 1),
        lambda: Text(examples=["abc"], max_length=2),
        Choice,
    ):
        with pytest.raises(ConfigError):
            build()


PARSER = """
def is_bad(values):
    text = values[-1]
    if text.startswith("GET"):
        if text[3:4] == " ":
            if text[4:].startswith("/admin"):
                return text.endswith("?")
"""


def test_lines_lead_the_search_to_what_it_cannot_see(tmp_path, monkeypatch):
    (tmp_path / "requests_parser.py").write_text(PARSER)
    monkeypatch.syspath_prepend(tmp_path)
    form = Form(Text(), __import__("requests_parser").is_bad)
    assert not explore(form, CONFIG).findings
    guided = dataclasses.replace(CONFIG, cover=["requests_parser"])
    report = explore(form, guided)
    assert report.findings[0].script == (("submit", "GET /admin?"),)
    assert report.code == tuple(f"requests_parser:{line}" for line in range(3, 8))
    assert explore(form, guided) == report
    assert "evopolicygym" not in map(sys.monitoring.get_tool, range(6))

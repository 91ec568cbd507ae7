"""Console's own rules: refusals teach, and give no lock away."""

import io
import json
import re

import numpy as np
import pytest

from evopolicygym import EvaluationConfig, evaluate
from evopolicygym.authoring import EpisodeSpec, InvalidAction
from evopolicygym.catalog import load_benchmark
from evopolicygym_benchmarks.worlds.console.protocol import answer, line


class Operator:
    """Types well-formed lines, with the rules in hand."""

    def __init__(self, level, task=0):
        benchmark = load_benchmark("worlds/Console-v1", {"task": task, "level": level})
        self.rules = json.loads(benchmark.expert().read_bytes("rules.json"))
        self.menus = self.rules["menus"]
        self.device = benchmark.make_environment(EpisodeSpec(0))
        self.screen = self.device.reset()
        self.memory = {"serial": self.screen.split()[1], "challenge": "000000", "code": "000000"}
        self.passed = self.score = 0

    def type(self, text):
        """The kind of the reply, and its details."""
        self.memory["challenge"] = self.screen[-7:-1]
        step = self.device.step(text)
        self.screen, self.score = step.observation, self.score + step.reward
        word, *details = self.screen.splitlines()[0].split()
        return {word: kind for kind, word in self.rules["replies"].items()}[word], *details

    def send(self, verb, code="000000"):
        reply = self.type(line(self.rules["frame"], verb, code, self.passed))
        self.passed += 1
        self.memory["code"] = code
        return reply

    def code(self, menu):
        return answer(menu["cipher"], self.screen[-7:-1], self.memory)


@pytest.mark.parametrize("level", [1, 2, 3])
def test_refusals_lead_from_nonsense_to_the_verbs(level):
    operator = Operator(level)
    kind, example = operator.type("help")
    assert kind == "form"
    unknown = re.sub("[a-z]+", "help", example)
    kind, *details = operator.type(unknown)
    if level > 1:
        assert kind == "check"
        kind, *details = operator.type(re.sub(r"(?<!\d)\d\d(?!\d)", details[0], unknown))
    assert kind == "verb"
    assert operator.menus[1]["lock"] in details


def test_a_code_that_was_given_away_is_already_stale():
    operator = Operator(1)
    menu = operator.menus[1]
    wanted = operator.code(menu)
    assert operator.send(menu["lock"]) == ("wrong", wanted)
    assert operator.send(menu["lock"], wanted)[0] == "wrong"


@pytest.mark.parametrize(("level", "hints", "shown"), [(2, 12, 3), (3, 8, 2)])
def test_hints_are_partial_and_mostly_true_and_run_out(level, hints, shown):
    operator = Operator(level)
    menu, truths = operator.menus[1], []
    for _ in range(hints):
        wanted = operator.code(menu)
        _, hint = operator.send(menu["lock"], "123456")
        truths += [digit == right for digit, right in zip(hint, wanted, strict=True) if digit != "?"]
    assert len(truths) == hints * shown
    assert np.mean(truths) > 0.6
    assert operator.send(menu["lock"], "123456") == ("wrong",)
    assert operator.send(menu["lock"], operator.code(menu)) == ("open",)


def test_a_lock_pays_once():
    operator = Operator(2)
    menu = operator.menus[1]
    for _ in range(2):
        assert operator.send(menu["lock"], operator.code(menu)) == ("open",)
        operator.send(menu["back"])
    assert operator.score == 1


def test_only_the_knock_in_its_order_lifts_a_bar():
    operator = next(o for task in range(20) if (o := Operator(2, task)).menus[5]["knock"])
    menu = operator.menus[5]
    parent = operator.menus[menu["parent"]]
    operator.send(parent["lock"], operator.code(parent))
    for knock, reply in ((menu["knock"][::-1], "barred"), (menu["knock"], "open")):
        assert {operator.send(verb) for verb in knock} == {("done",)}
        assert operator.send(menu["lock"], operator.code(menu)) == (reply,)


def test_a_cipher_is_its_operations_in_order():
    cipher = [("recall", "serial"), ("spin", 0), ("multiply", 11), ("sort", 1), ("accumulate", None)]
    # 234567, 456723, 023953, 023953 with 239 already sorted, and then the running sums
    assert answer(cipher, "123456", {"serial": "111111"}) == "025492"


@pytest.mark.parametrize("text", ["two\nlines", "é", "x" * 41])
def test_text_outside_the_space_is_refused(text):
    with pytest.raises(InvalidAction, match="at most 40 printable ASCII"):
        Operator(1).type(text)


@pytest.mark.parametrize("level", [1, 2, 3])
def test_the_expert_opens_every_lock_and_its_trace_holds_the_dialogue(level):
    benchmark = load_benchmark("worlds/Console-v1", {"task": 2, "level": level})
    feedback = evaluate(
        benchmark.expert(), benchmark, config=EvaluationConfig(episodes=1, workers=1)
    ).feedback
    assert feedback.score == benchmark.score_range[1]
    trace = np.load(io.BytesIO(feedback.artifacts[0].read_bytes()))
    assert all(re.fullmatch(r"[A-Z]{4}.*\n[a-z]{4} \d{6}>", screen) for screen in trace["observations"])
    assert all(re.search(r"\d{6}", sent) for sent in trace["actions"])

"""Duel's own rules: an even-handed game, paid by the bout."""

import itertools
import json

import pytest

from evopolicygym.authoring import EpisodeSpec
from evopolicygym.catalog import load_benchmark
from evopolicygym_benchmarks.worlds.duel.cards import BOUT, CARDS, Trick, taker, worth
from evopolicygym_benchmarks.worlds.duel.expert import Expert


def start(level):
    benchmark = load_benchmark("worlds/Duel-v1", {"task": 4, "level": level})
    return json.loads(benchmark.expert().read_bytes("rules.json")), benchmark.make_environment(EpisodeSpec(0))


@pytest.mark.parametrize("level", [1, 2, 3])
def test_every_trick_has_a_taker_and_the_rules_favour_neither_player(level):
    rules, _ = start(level)
    pairs = itertools.combinations(range(CARDS), 2)
    for table, (one, other), prize in itertools.product(rules["tables"], pairs, (0, 17, 34)):
        tricks = Trick(one, other, prize), Trick(other, one, prize)
        assert {taker(table["clauses"], trick) for trick in tricks} == {-1, 1}
        assert worth(rules, tricks[0]) == worth(rules, tricks[1])


@pytest.mark.parametrize(("level", "told", "grain"), [(1, 6, 1), (2, 2, 3), (3, 1, 5)])
def test_a_bout_pays_at_its_end_and_moves_you_between_tables(level, told, grain):
    rules, match = start(level)
    expert, seen, moves = Expert(rules), match.reset(), set()
    for bout in range(8):
        table, points = seen["table"], []
        for trick in range(BOUT):
            best = expert.act(seen)
            step = match.step(best if bout < 3 else (best + 1) % 4)
            seen = step.observation
            last = Trick(*seen["last"])
            took = taker(rules["tables"][table]["clauses"], last)
            points.append(took * worth(rules, last))
            assert seen["took"] == (took if trick < told else 0)
            pay = min(range(-60, 61, grain), key=lambda pay: abs(pay - sum(points)))
            assert step.reward == (pay * (table + 1) if trick == BOUT - 1 else 0)
        move = (2 * sum(points) > sum(map(abs, points))) - (sum(points) < 0)
        assert seen["table"] == min(max(table + move, 0), len(rules["tables"]) - 1)
        moves.add(seen["table"] - table)
    assert moves == {-1, 0, 1}

"""Workshop's own rules: what tools do, and when a new material arrives."""

import json

import numpy as np

from evopolicygym.authoring import EpisodeSpec
from evopolicygym.catalog import load_benchmark
from evopolicygym_benchmarks.worlds.workshop.expert import Expert
from evopolicygym_benchmarks.worlds.workshop.tools import HEAT, pack, work


def start(level):
    benchmark = load_benchmark("worlds/Workshop-v1", {"task": 4, "level": level})
    return json.loads(benchmark.expert().read_bytes("rules.json")), benchmark.make_environment(EpisodeSpec(0))


def test_the_first_rule_that_holds_acts_and_then_heat_and_grain_change():
    hot = {"tests": [("from", HEAT, 2), ("exceeds", 0, 1)], "effects": [("swap", 0, 1), ("sum", 2, 1)]}
    tool = {"rules": [[hot, {"tests": [], "effects": [("add", 5, 3)]}]], "heats": 1, "flips": True}
    assert work(tool, 0, pack([3, 1, 2, 0, 0, 2, 3, 0])) == pack([1, 3, 1, 0, 0, 2, 3, 1])
    assert work(tool, 0, pack([3, 1, 2, 0, 0, 2, 1, 1])) == pack([3, 1, 2, 0, 0, 1, 2, 0])
    assert work(tool | {"heats": -3}, 0, pack([0, 0, 0, 0, 0, 0, 1, 0])) == pack([0, 0, 0, 0, 0, 3, 0, 1])


def test_tools_do_to_an_array_what_they_do_to_each_piece():
    rules, _ = start(3)
    pieces = np.arange(0, 2**15, 97, dtype=np.int16)
    for tool, row in zip(rules["tools"], Expert(rules).tabulate(1), strict=True):
        assert row[pieces].tolist() == [work(tool, 1, piece) for piece in pieces.tolist()]


def test_a_filled_order_brings_the_next_material_and_a_scrap_does_not():
    rules, bench = start(2)
    expert, seen, materials = Expert(rules), bench.reset(), []
    while len(materials) < 9:
        step = bench.step(expert.act(seen))
        seen = step.observation
        if step.reward:
            materials.append(seen["material"])
    assert materials == [1, 2, 3, 4, 5, 6, 7, 0, 1]
    scrapped = bench.step(len(rules["tools"]))
    assert (scrapped.reward, scrapped.observation["material"]) == (0, 1)
    assert scrapped.observation["order"] != seen["order"]

"""Settings are published, data is not, and no Episode sees what another did to either."""

import dataclasses
import math
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from gym_toys import returns, varied

from evopolicygym.errors import BenchmarkError

MARK = 98765.0


def given(data, **members):
    return varied({"data": data}, __init__=lambda self, data: setattr(self, "data", data), **members)


@dataclasses.dataclass
class Market:
    prices: object


class Table:
    def __init__(self, rows):
        self.rows, self.lock, self.itself = rows, threading.Lock(), self

    def __repr__(self):
        return f"Table({self.rows[-1]})"


def frame(rows):
    return pytest.importorskip("pandas").DataFrame({"close": rows, "name": "x"})


HOLDERS = [list, np.array, Table, Market, frame, lambda rows: frame(rows)["close"], str]
HOLDERS += [lambda rows: dict(enumerate(rows)), lambda rows: {"fee": 1, "prices": np.array(rows)}]
HOLDERS += [lambda rows: lambda day: rows[day], lambda rows: np.array(rows, object).reshape(2, -1)]


@pytest.mark.parametrize("hold", HOLDERS)
def test_data_stays_private_and_the_digest_tells_it_apart(hold):
    one, again, other = (
        given(hold([MARK] * 500 + [middle] + [MARK] * 499)).spec for middle in (1.0, 1.0, 2.0)
    )
    assert "98765" not in repr(one)
    assert again.environment_digest == one.environment_digest != other.environment_digest


def test_the_digest_is_the_same_in_another_process():
    code = """
from evopolicygym.gym.arguments import published
class Table:
    def __init__(self):
        self.names, self.call = set("abcdefgh"), lambda: 0
print(published("a", Table()), published("b", set("abcdefgh")))
"""
    printed = {subprocess.check_output([sys.executable, "-c", code], env={"PYTHONHASHSEED": n}) for n in "12"}
    assert len(printed) == 1


@pytest.mark.parametrize(
    ("setting", "shown"),
    [
        ((0.6, math.inf), (0.6, "Infinity")),
        (np.array([[-math.inf]]), [["-Infinity"]]),
        (np.arange(3), [0, 1, 2]),
        ([[1] * 12] * 12, [[1] * 12] * 12),
        (Path("a.xml"), repr(Path("a.xml"))),
        (Market(3), "Market(prices=3)"),
        (abs, "abs"),
    ],
)
def test_a_setting_is_published(setting, shown):
    assert given(setting).spec.environment_parameters["data"] == shown


def test_settings_stay_public_beside_data_whose_digest_is_no_argument():
    shown = given({"fee": 0.1, "prices": Table([1])}).spec.environment_parameters["data"]
    assert shown["fee"] == 0.1
    with pytest.raises(BenchmarkError, match="data is private data"):
        given(shown)


def test_infinity_reaches_the_environment():
    assert returns(given((0.6, math.inf), pay=lambda self, _: self.data[1] == math.inf)) == [4]


def test_each_episode_gets_the_argument_as_it_was_given():
    field = {"crops": [1, 1, 1, 1], "lock": threading.Lock()}
    benchmark = given(field, pay=lambda self, _: self.data["crops"].pop())
    field["crops"].clear()
    assert returns(benchmark, episodes=3) == [4, 4, 4]

"""The shapes and colours of marks and lines, for the page and for charts that stand alone."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ..record.experiment import RANDOM

SHAPES = {  # SVG paths around the origin
    "dot": "M-3.6 0a3.6 3.6 0 1 0 7.2 0a3.6 3.6 0 1 0-7.2 0z",
    "square": "M-3.4-3.4h6.8v6.8h-6.8z",
    "diamond": "M0-4.8 4.8 0 0 4.8-4.8 0z",
    "triangle": "M0-4.6 4.4 3.4H-4.4z",
    "halo": "M-8.5 0a8.5 8.5 0 1 0 17 0a8.5 8.5 0 1 0-17 0z",
    "cross": "M-4-4 4 4M4-4-4 4",
}
# On white and on a dark page. They follow Okabe and Ito's, which people with colour blindness tell apart.
COLOURS = {
    "blue": ("#0072b2", "#5ab0f0"),
    "orange": ("#c85200", "#ff9550"),
    "green": ("#00805c", "#3fcfa0"),
    "pink": ("#b8578d", "#e9a0c8"),
    "yellow": ("#a87400", "#f0c850"),
    "violet": ("#6a4fc9", "#b3a2ff"),
    "ink": ("#1b1f24", "#e6e9ed"),
    "grey": ("#69727c", "#9aa4af"),
    "red": ("#b3122a", "#ff8591"),
}
_OF_AGENTS = list(COLOURS)[:7]
_AGENT_SHAPES = list(SHAPES)[:4]  # with seven colours, 28 Agents look different


class Look(NamedTuple):
    shape: str
    """One of `SHAPES`, or "line"."""
    colour: str
    hollow: bool = False
    """For a line: dashed."""


RANDOM_LOOK = Look("dot", "grey", hollow=True)


def agent_looks(agents: Iterable[str], twins: Mapping[str, str]) -> dict[str, Look]:
    """A blind twin is its Agent's mark, hollow."""
    sighted = [agent for agent in dict.fromkeys(agents) if agent not in twins.values()]
    looks = {
        agent: Look(_AGENT_SHAPES[n % len(_AGENT_SHAPES)], _OF_AGENTS[n % len(_OF_AGENTS)])
        for n, agent in enumerate(sighted)
    }
    blind = {label: looks[agent]._replace(hollow=True) for agent, label in twins.items()}
    return looks | blind | {RANDOM: RANDOM_LOOK}

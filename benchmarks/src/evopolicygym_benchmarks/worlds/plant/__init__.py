"""Run up a line of unstable units, and hold each at its target. Which lever drives a unit is hidden, as are
its dynamics, its delay, the faults of its valve and what its gauge really shows. A unit starts only once the
one before it is under control, so each must be identified in turn, in closed loop.
"""

from ..world import World
from .environment import Line, terms
from .mechanics import Rules
from .rules import draw, explain


class Plant(World[Rules]):
    terms = staticmethod(terms)
    draw = staticmethod(draw)
    explain = staticmethod(explain)
    environment = Line

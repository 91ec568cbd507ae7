"""Price the goods of a stall, day by day, from small and noisy sales. What a good is worth follows hidden
rules of the news, the seasons and other prices, and a rival starts a price war when provoked. Most goods draw
a crowd only while another is priced well, so their rules show only once that one's are known.
"""

from ..world import World
from .environment import Stall, terms
from .mechanics import Rules
from .rules import draw, explain


class Market(World[Rules]):
    terms = staticmethod(terms)
    draw = staticmethod(draw)
    explain = staticmethod(explain)
    environment = Stall

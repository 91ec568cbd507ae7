"""Depot: choose which waiting orders to load, in which of four bays, and when.

Hidden are each bay's pace with each kind of goods, the set-up times, the wear, the rhythm of arrivals, and
which orders lose money. Each client also has unspoken demands on how an order is handled. Only a pleased
client comes back, with an order of a higher grade that pays more and demands something else.
"""

from ..world import Terms, World
from . import rules
from .environment import RUIN, Shift
from .yard import BAYS, FEES, GOODS, SLOTS, Rules


class Depot(World[Rules]):
    draw = staticmethod(rules.draw)
    explain = staticmethod(rules.explain)
    environment = Shift

    @staticmethod
    def terms(level: int) -> Terms:
        plan = rules.PLANS[level]
        fees = FEES[: len(plan.grades)]
        whole = {"type": "box", "dtype": "int64", "encoding": "list", "low": 0}
        highs = {"size": 3, "goods": GOODS - 1, "client": plan.clients - 1, "grade": len(fees) - 1, "due": 40}
        spaces = {name: whole | {"shape": [SLOTS], "high": [high] * SLOTS} for name, high in highs.items()}
        spaces["busy"] = whole | {"shape": [BAYS], "high": [1] * BAYS}
        spaces["clock"] = {"type": "discrete", "n": plan.steps + 1}
        most = 2 * plan.steps * BAYS * fees[-1]  # no bay loads more than a unit in a tick
        return Terms(
            observation_space={"type": "dict", "spaces": spaces},
            action_space=whole | {"type": "multi_discrete", "shape": [BAYS], "high": [SLOTS] * BAYS},
            steps=plan.steps,
            score_range=(RUIN, most),
            words={
                "clients": plan.clients,
                "fees": ", ".join(map(str, fees)),
                "top": len(fees) - 1,
                "dawdle": plan.dawdle,
                "payday": plan.payday,
                "ruin": RUIN,
            },
        )

"""A small game: push both crates onto the marks. `evopolicygym explore examples/explore/crates.py:Crates`

The invariant is that no two things ever share a tile. One bug is planted, and marked.
"""

from evopolicygym.explore import ExploreBenchmark, Observation

LEVEL = (
    "#########",
    "#@  #  .#",
    "# $   $ #",
    "#   #   #",
    "#.  #   #",
    "#########",
)
MOVES = {"up": -1j, "down": 1j, "left": -1, "right": 1}


def tiles(symbol):
    return [complex(x, y) for y, row in enumerate(LEVEL) for x, tile in enumerate(row) if tile == symbol]


WALLS, MARKS = set(tiles("#")), set(tiles("."))


class Crates:
    action_names = (*MOVES, "undo")

    def reset(self, seed):
        (self.player,), self.crates = tiles("@"), tiles("$")
        self.before_push = None
        return self.observe(0)

    def step(self, action, dt):
        placed = len(MARKS.intersection(self.crates))
        if self.action_names[action] == "undo":
            self.undo()
        else:
            self.move(MOVES[self.action_names[action]])
        return self.observe(len(MARKS.intersection(self.crates)) - placed)

    def move(self, direction):
        ahead, beyond = self.player + direction, self.player + 2 * direction
        if ahead in self.crates and beyond not in WALLS and beyond not in self.crates:
            self.before_push = self.player, self.crates.copy()
            self.crates[self.crates.index(ahead)] = beyond
        if ahead not in WALLS and ahead not in self.crates:
            self.player = ahead

    def undo(self):
        player, crates = self.before_push
        if not MARKS.intersection(self.crates):  # PLANTED BUG: the player should go back in any case
            self.player = player
        self.crates, self.before_push = crates, None

    def observe(self, reward):
        things = [self.player, *self.crates]
        shared = len(set(things) - WALLS) < len(things)
        won = set(self.crates) == MARKS
        return Observation(
            features=[part for thing in things for part in (thing.real, thing.imag)],
            legal_actions=range(5 if self.before_push else 4),
            coverage=[f"player:{self.player}", *(f"crate:{crate}" for crate in self.crates)],
            reward=reward,
            outcome="failure" if shared else "success" if won else "running",
            finding="two things share a tile" if shared else "",
        )


def benchmark():
    """The same game for a coding Agent: `evopolicygym run examples/explore/crates.py:benchmark`."""
    return ExploreBenchmark(
        Crates,
        id="examples/Crates-v1",
        description="Push both crates ($) onto the marks (.), for 1 each. The features are x and y of the "
        "player (@) and of each crate.\n" + "\n".join(LEVEL),
        failure_score=0,
    )

"""Games of different kinds, each with one planted bug. The tests and `perf/explore.py` play them."""

import random

from evopolicygym.explore import Observation

MOVES = ((1, 0), (0, 1), (-1, 0), (0, -1))


class Toy:
    """A subclass gives `start`, `move` and `broken`, and what it shows."""

    action_count, horizon, seed_count = 4, 32, 1
    steps_taken, steps_to_bug = 0, None
    features = labels = ()
    outcome = "running"

    def reset(self, seed):
        self.start(seed)
        return self.observe(0)

    def step(self, action, dt):
        assert action in self.legal and not self.broken and self.outcome == "running"
        self.steps_taken += 1
        return self.observe(self.move(action) or 0)

    @property
    def legal(self):
        return range(self.action_count)

    def observe(self, reward):
        if not self.broken:
            return Observation(self.features, self.legal, self.labels, reward, self.outcome)
        self.steps_to_bug = self.steps_to_bug or self.steps_taken
        return Observation(self.features, (), self.labels, reward, "failure", "planted")


class Safe(Toy):
    """One long sequence, where any slip starts over."""

    def __init__(self, length=12):
        self.code = random.Random("safe").choices(range(4), k=length)

    def start(self, seed):
        self.right = 0

    def move(self, action):
        self.right = (self.right + 1) * (action == self.code[self.right])

    features = property(lambda self: [self.right])
    labels = property(lambda self: [f"right:{self.right}"])
    broken = property(lambda self: self.right == len(self.code))


class UnlabelledSafe(Safe):
    labels = ()


class SeededSafe(Safe):
    """The bug is there under one seed of sixteen, and nothing shows which."""

    seed_count = 16

    def start(self, seed):
        self.right, self.seed = 0, seed

    def move(self, action):
        self.right %= len(self.code)
        super().move(action)

    broken = property(lambda self: self.right == len(self.code) and self.seed == 11)


class Maze(Toy):
    """The key is at the far end from the door, and the way back brings no new label."""

    horizon = 96
    PLAN = (
        "S..#...#k",
        ".#.#.#.#.",
        ".#...#...",
        "D########",
        "...#....X",
        "##...####",
    )

    def start(self, seed):
        self.x, self.y, self.key = 0, 0, False

    def move(self, action):
        x, y = self.x + MOVES[action][0], self.y + MOVES[action][1]
        tile = self.PLAN[y][x] if 0 <= x < 9 and 0 <= y < 6 else "#"
        if tile != "#" and (tile != "D" or self.key):
            self.x, self.y, self.key = x, y, self.key or tile == "k"

    features = property(lambda self: [self.x, self.y, self.key])
    labels = property(lambda self: [f"tile:{self.x},{self.y}", f"key:{self.key}"])
    broken = property(lambda self: self.PLAN[self.y][self.x] == "X")


def noisy(game, values):
    """`game` with a clock, and eight labels and a feature that are a hash of all actions so far."""

    class Noisy(game):
        def start(self, seed):
            super().start(seed)
            self.noise = self.clock = 0

        def move(self, action):
            self.noise, self.clock = hash((self.noise, action)), self.clock + 1
            return super().move(action)

        @property
        def features(self):
            return [*super().features, self.clock, self.noise % 1000]

        @property
        def labels(self):
            noise = [f"{name}:{hash((self.noise, n)) % values}" for n, name in enumerate("abcdefgh")]
            return [*super().labels, f"clock:{self.clock}", *noise]

    return Noisy


class Economy(Toy):
    """Counters: chop, mine, craft, sell, build, or lose it all. The third tower is one too many."""

    action_count, horizon = 6, 96

    def start(self, seed):
        self.wood = self.ore = self.tools = self.gold = self.towers = 0

    @property
    def legal(self):
        allowed = (True, True, self.wood >= 2 and self.ore >= 1, self.tools > 0, self.gold >= 3, True)
        return [action for action in range(6) if allowed[action]]

    def move(self, action):
        self.wood += (action == 0) - 2 * (action == 2)
        self.ore += (action == 1) - (action == 2)
        self.tools += (action == 2) - (action == 3)
        self.gold += (action == 3) - 3 * (action == 4)
        self.towers += action == 4
        if action == 5:
            self.wood = self.ore = self.tools = self.gold = 0

    features = property(lambda self: [self.wood, self.ore, self.tools, self.gold, self.towers])
    labels = property(lambda self: [f"towers:{self.towers}"])
    broken = property(lambda self: self.towers == 3)


class Menus(Toy):
    """A tree of screens with their own buttons. A switch on one leaf breaks another; 0 is "home"."""

    action_count = 25

    def start(self, seed):
        self.screen, self.switch = (), False

    legal = property(lambda self: [0, *range(1 + 6 * len(self.screen), 7 + 6 * len(self.screen))])

    def move(self, action):
        if action and len(self.screen) == 3:
            self.switch ^= (*self.screen, action) == (2, 9, 16, 20)
        else:
            self.screen = (*self.screen, action) if action else ()

    features = property(lambda self: [len(self.screen)])
    labels = property(lambda self: [f"screen:{self.screen}", f"switch:{self.switch}"])
    broken = property(lambda self: self.switch and self.screen == (5, 7, 14))


class Platformer(Toy):
    """A long way, with pits that end the Episode: left, right, jump or wait."""

    horizon = 600

    def start(self, seed):
        self.x = 0

    def move(self, action):
        self.x = max(0, self.x + (-1, 1, 2, 0)[action])

    outcome = property(lambda self: "success" if self.x % 13 == 12 else "running")
    features = property(lambda self: [self.x / 300])
    labels = property(lambda self: [f"zone:{self.x // 25}"])
    broken = property(lambda self: self.x >= 300)


class Cart(Toy):
    """Continuous state that never repeats. It tunnels through the far wall only at speed."""

    action_count, horizon = 3, 200

    def start(self, seed):
        self.x = self.speed = 0.0

    def move(self, action):
        self.speed = 0.98 * self.speed + 0.1 * (action - 1)
        self.x += self.speed
        if abs(self.x) > 40 and self.speed < 2.6:
            self.x, self.speed = max(-40, min(40, self.x)), 0.0

    features = property(lambda self: [self.x, self.speed])
    labels = property(lambda self: [f"zone:{self.x // 10}"])
    broken = property(lambda self: self.x > 40)


class Settings(Toy):
    """Six dials that turn one way. The bug needs four of them set at once, and no label is rare."""

    action_count = 6

    def start(self, seed):
        self.dials = [0] * 6

    def move(self, action):
        self.dials[action] = (self.dials[action] + 1) % 6

    features = property(lambda self: self.dials)
    labels = property(
        lambda self: [f"{name}:{dial}" for name, dial in zip("abcdef", self.dials, strict=True)]
    )
    broken = property(lambda self: self.dials[:4] == [4, 1, 5, 3])


class Blind(Toy):
    """Shows nothing at all, and breaks on five particular actions in a row. Nothing can beat chance here."""

    def start(self, seed):
        self.recent = ()

    def move(self, action):
        self.recent = (*self.recent[-4:], action)

    broken = property(lambda self: self.recent == (2, 0, 3, 1, 0))


class Leak(Toy):
    """A hidden count of dialogs that were opened and closed, which "save" clears."""

    horizon = 64

    def start(self, seed):
        self.open, self.leaked = False, 0

    def move(self, action):
        self.leaked = 0 if action == 3 else self.leaked + (self.open and action == 1)
        self.open = action == 0 or (self.open and action != 1)

    labels = property(lambda self: [f"open:{self.open}"])
    broken = property(lambda self: self.leaked == 10)


GAMES = {
    "safe": Safe,
    "safe, no labels": UnlabelledSafe,
    "safe, noisy": noisy(Safe, 10**9),
    "safe, one seed of 16": SeededSafe,
    "maze": Maze,
    "maze, noisy": noisy(Maze, 50),
    "economy": Economy,
    "menus": Menus,
    "platformer": Platformer,
    "cart": Cart,
    "settings": Settings,
    "leak": Leak,
    "blind": Blind,
}

"""The memory of the default search: the states that it has seen, the rare ones, and the way to each."""

import heapq
from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import chain, compress, count, zip_longest
from math import inf
from operator import ne

from ..adapter.actions import Move, action_of
from ..adapter.contract import Observation, look
from .noise import NoiseFilter, family_of

type Labels = tuple[str, ...]

MAX_CELLS = 2**15  # in each view; past it, the more common half is forgotten
MAX_STATES = 2**16
_NEW_CODE = 0.25  # the gain of a step that runs code for the first time
_NOTHING = Observation(outcome="success")  # what comes before a reset


class State:
    """All that looks the same. An environment may hide more, so what is known of a State is a guess."""

    __slots__ = ("path", "successors", "visits")

    def __init__(self, path: Path) -> None:
        self.path = path  # the shortest known
        self.successors: dict[int, State] = {}
        self.visits = 0


class Path:
    """A seed and moves that were really played, as a list linked from its end."""

    __slots__ = ("before", "length", "move", "seed", "state")
    state: State

    def __init__(self, seed: int, before: Path | None = None, move: Move = 0) -> None:
        self.seed, self.before, self.move = seed, before, move
        self.length: int = before.length + 1 if before else 0

    def links(self) -> list[Path]:
        """Each step, from the first."""
        links, path = [], self
        while path.before:
            links.append(path)
            path = path.before
        return links[::-1]

    def shortcut(self) -> list[Move]:
        """Moves that should lead to the same State, by the shortest known way to each State before it."""
        moves, path = [], self.state.path
        while path.before:
            moves.append(path.move)
            path = path.before.state.path
        return moves[::-1]


class Cell:
    """Something to return to. `family` counts the Cells of its kind."""

    __slots__ = ("family", "path", "uses")

    def __init__(self, path: Path, family: list[int]) -> None:
        self.path, self.family, self.uses = path, family, 1

    def commonness(self) -> int:
        # The size counts as a power of two, or each new Cell would make its family's queue entries stale.
        return self.uses << self.family[0].bit_length()


class View:
    """One way to tell states apart, with a Cell for each key.

    A Cell is rare when it is little used and its family is small. So labels that are all different, such
    as hashes or timestamps, neither count as progress nor crowd out the few that matter.
    """

    def __init__(self) -> None:
        self.cells: dict[Hashable, Cell] = {}
        self._families: dict[str, list[int]] = {}
        self._queue: list[tuple[int, int, Hashable]] = []  # (commonness when queued, newest first, key)
        self._order = count(0, -1)

    def see(self, key: Hashable, family_name: str, path: Path) -> float:
        """Note that `path` leads to `key`, and return the share by which its family grew."""
        if cell := self.cells.get(key):
            cell.uses += 1
            if path.length < cell.path.length:
                cell.path = path
            return 0.0
        if len(self._queue) >= MAX_CELLS:
            self._forget()
        family = self._families.setdefault(family_name, [0])
        family[0] += 1
        cell = self.cells[key] = Cell(path, family)
        heapq.heappush(self._queue, (cell.commonness(), next(self._order), key))
        return 1 / family[0]

    def rarest(self) -> Cell:
        """Use the rarest Cell. Commonness only grows, so the queue can be mended as late as this."""
        while True:
            queued, order, key = self._queue[0]
            cell = self.cells[key]
            if queued == (now := cell.commonness()):
                cell.uses += 1
                return cell
            heapq.heapreplace(self._queue, (now, order, key))

    def rarest_cells(self, number: int) -> list[Cell]:
        return heapq.nsmallest(number, self.cells.values(), key=Cell.commonness)

    def _forget(self) -> None:
        cells = self.cells
        queue = sorted((cells[key].commonness(), order, key) for _, order, key in self._queue)
        self._queue = queue[: MAX_CELLS // 2]
        self.cells = {key: cells[key] for _, _, key in self._queue}


class Archive:
    """Four views of all that was seen, and the records."""

    def __init__(self, noise: NoiseFilter | None = None) -> None:
        self.labels = View()  # each label by itself
        self.contexts = View()  # each label that has just come, with those that stayed: a room, with the key
        self.states = View()  # whole observations
        self.code = View()  # the code that a step ran
        self.records: dict[int, Path] = {}  # where a feature, or the reward so far, was at its most extreme
        self.pairs: dict[
            int, Counter[int]
        ] = {}  # how often an action came after each other one, or at all (-1)
        self.gain = 0.0  # all news so far
        self.noise = noise
        self._known: dict[int, State] = {}
        self._pieces: set[str] = set()  # of code
        self._firsts: set[Hashable] = set()  # the keys of steps that were the first to run some piece
        self._bounds: dict[int, float] = {}  # a lowest value is kept as the highest of its negative
        self._records_set: dict[int, int] = {}

    def add(self, path: Path, observation: Observation, before: Observation = _NOTHING) -> State:
        """Note where `path` has led. `before` is the observation of one step earlier."""
        features, labels, noise = observation.features, observation.coverage, self.noise
        if noise:
            features, labels = noise.features(observation), noise.labels(observation)
        key = hash((path.seed, look(features, labels, observation.legal_actions), observation.outcome))
        state = self._known.get(key)
        if state is None:
            if len(self._known) >= MAX_STATES:
                self._forget()
            state = self._known[key] = State(path)
        elif path.length < state.path.length:
            state.path = path
        path.state = state
        state.visits += 1
        if (state.path is path or noise) and observation.outcome == "running":
            if state.path is path:
                self.gain += self.states.see(key, "", path)
                self._see_records(path, observation.features, before.features)
            self._see_labels(path, observation.coverage, labels, before.coverage)
        return state

    def add_code(self, path: Path, ran: Sequence[frozenset[str]]) -> None:
        """Note the code that the last step of `path` ran. `ran` has that of each step."""
        pieces = ran[-1]
        # To run the same code a second, fourth or eighth time may fill something that nothing shows.
        key = (hash(pieces), ran.count(pieces).bit_length())
        if not pieces <= self._pieces:
            self._pieces |= pieces
            self._firsts.add(key)
            self.gain += _NEW_CODE
        self.gain += self.code.see(key, "first" if key in self._firsts else "again", path)

    def add_pairs(self, moves: Sequence[Move]) -> None:
        """Note which actions came before the last of `moves`."""
        *earlier, last = map(action_of, moves)
        self.pairs.setdefault(last, Counter()).update({-1, *earlier})

    def frontier(self, most: int) -> list[Path]:
        """Paths to the rarest of each view and to the records. None is the start of another."""
        views = (self.code, self.labels, self.contexts, self.states)
        ranked = [[cell.path for cell in view.rarest_cells(most)] for view in views]
        mixed = chain.from_iterable(zip_longest(self.records.values(), *ranked))
        paths = dict.fromkeys(path for path in mixed if path and path.length)
        passed = {link for path in paths for link in path.links()[:-1]}
        return [path for path in paths if path not in passed][:most]

    def _see_labels(self, path: Path, labels: Labels, steady: Labels, before: Labels) -> None:
        if labels == before:
            return
        stayed = frozenset(steady).intersection(before)
        context = hash((path.seed, stayed))
        for label in labels:
            if label not in before and (path.state.path is path or label not in steady):
                family = family_of(label)
                self.gain += self.labels.see(label, family, path)
                if stayed:
                    self.gain += self.contexts.see((context, label), family, path)

    def _see_records(self, path: Path, features: tuple[float, ...], before: tuple[float, ...]) -> None:
        for place in compress(count(), map(ne, features, before, strict=False)):
            rose = features[place] > before[place]
            record, value = 2 * place + rose, features[place] if rose else -features[place]
            bound = self._bounds.get(record, -inf)
            if value > bound:
                self._bounds[record], self.records[record] = value, path
                self._records_set[record] = number = self._records_set.get(record, 0) + 1
                self.gain += 1 / (number + 1)
            elif value == bound and path.length < self.records[record].length:
                self.records[record] = path

    def _forget(self) -> None:
        for state in self._known.values():
            state.successors.clear()
        self._known.clear()

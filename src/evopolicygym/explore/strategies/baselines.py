"""The `"random"` and `"evolution"` strategies, and what all strategies have in common."""

from random import Random

from ..adapter.actions import Move, action_of
from ..config import ExploreConfig
from ..learning.network import Learner, Network
from ..learning.policy import probabilities
from ..playing.runner import Runner
from ..trace import Route, Trace
from .drawing import Drawer

_IMITATION_UPDATES = 100


class Strategy:
    """Uniform legal actions: the `"random"` strategy, and the base of the others."""

    def __init__(self, config: ExploreConfig, runner: Runner, random: Random) -> None:
        self.config, self.runner, self.random = config, runner, random
        self.drawer = Drawer(runner, random)

    def play(self, seed: int) -> None:
        """Play one Episode of one step or more, if the environment allows. A fresh one takes `seed`."""
        runner, with_arguments = self.runner, self.runner.actions.take_arguments
        observation = runner.reset(seed)
        while runner.left:
            action = self.random.choice(observation.legal_actions)
            observation = runner.step(self.drawer.complete(action) if with_arguments else action)

    def adopt(self, route: Route) -> None:
        """Play one Episode along a Route that another worker or an earlier search found."""
        self.runner.follow(route.seed, self.runner.by_id(route.script))

    def routes(self) -> list[Route]:
        """What a later search should adopt to go on from here, the most promising first."""
        return []

    def network(self, best: Trace) -> Network:
        """The report's policy."""
        runner, count = self.runner, self.runner.action_count
        if runner.actions.take_arguments and runner.actions.names:
            # No Benchmark can play it, so it needs no room for the ids that a page has yet to use.
            legal = [action for seen in best.observations for action in seen.legal_actions]
            count = max(len(runner.actions.names), max(legal, default=0) + 1)
        learner = self._learner(count)
        learner.imitate([best], _IMITATION_UPDATES)
        return learner.network()

    def _learner(self, action_count: int) -> Learner:
        return Learner(self.config, max(0, self.runner.feature_count), action_count)


class Evolution(Strategy):
    """Each Episode follows an elite tick by tick, with some actions from chance and some from the network."""

    def __init__(self, config: ExploreConfig, runner: Runner, random: Random) -> None:
        super().__init__(config, runner, random)
        self.elites: list[Trace] = []
        self.generation: list[Trace] = []
        self.learner: Learner | None = None

    def play(self, seed: int) -> None:
        runner, settings = self.runner, self.config.evolution
        script = iter([step.move for step in self.random.choice(self.elites).steps] if self.elites else ())
        observation = runner.reset(seed)
        while runner.left:
            move: Move = next(script, -1)
            legal, draw = observation.legal_actions, self.random.random()
            if draw < settings.network_chance and self.learner:
                chances = probabilities(self.learner.layers, observation.features, legal)
                move = self.random.choices(range(len(chances)), chances)[0]
            elif draw >= 1 - settings.random_chance or action_of(move) not in legal:
                move = self.random.choice(legal)
            observation = runner.step(self.drawer.complete(move) if runner.actions.take_arguments else move)
        self._enter()

    def adopt(self, route: Route) -> None:
        super().adopt(route)
        self._enter()

    def routes(self) -> list[Route]:
        return [elite.route for elite in self.elites]

    def network(self, best: Trace) -> Network:
        return self._select().network()

    def _enter(self) -> None:
        self.generation.append(self.runner.trace())
        if len(self.generation) == self.config.evolution.population:
            self._select()

    def _select(self) -> Learner:
        settings = self.config.evolution
        # The newer Episode wins a tie, so that the elites drift across a plateau.
        self.elites = sorted(self.generation + self.elites, key=self._fitness, reverse=True)[
            : settings.elites
        ]
        self.generation = []
        if not self.learner or len(self.learner.layers[0]) <= self.runner.feature_count:
            self.learner = self._learner(
                self.runner.action_count
            )  # anew, if every reset so far had crashed and shown no features
        self.learner.imitate(self.elites, settings.updates)
        return self.learner

    def _fitness(self, trace: Trace) -> float:
        settings = self.config.evolution
        labels = {label for observation in trace.observations for label in observation.coverage}
        bonus = settings.coverage_weight * len(labels) + settings.failure_weight * bool(trace.finding)
        return trace.total_reward + bonus

"""The `"random"` and `"evolution"` strategies, and what all strategies have in common."""

from random import Random

from ..config import ExploreConfig
from ..learning.network import Learner, Network
from ..learning.policy import probabilities
from ..playing.runner import Runner
from ..trace import Trace

_IMITATION_UPDATES = 100


class Strategy:
    """Uniform legal actions: the `"random"` strategy, and the base of the others."""

    def __init__(self, config: ExploreConfig, runner: Runner) -> None:
        self.config, self.runner, self.random = config, runner, Random(config.search_seed)

    def play(self, seed: int) -> None:
        """Play one Episode of one step or more, if the environment allows. A fresh one takes `seed`."""
        runner = self.runner
        observation = runner.reset(seed)
        while runner.left:
            observation = runner.step(self.random.choice(observation.legal_actions))

    def network(self, best: Trace) -> Network:
        """The report's policy."""
        learner = Learner(self.config, self.runner.feature_count)
        learner.imitate([best], _IMITATION_UPDATES)
        return learner.network()


class Evolution(Strategy):
    """Each Episode follows an elite tick by tick, with some actions from chance and some from the network."""

    def __init__(self, config: ExploreConfig, runner: Runner) -> None:
        super().__init__(config, runner)
        self.elites: list[Trace] = []
        self.generation: list[Trace] = []
        self.learner: Learner | None = None

    def play(self, seed: int) -> None:
        runner, settings = self.runner, self.config.evolution
        script = iter(self.random.choice(self.elites).actions if self.elites else ())
        observation = runner.reset(seed)
        while runner.left:
            action, legal, draw = next(script, -1), observation.legal_actions, self.random.random()
            if draw < settings.network_chance and self.learner:
                chances = probabilities(self.learner.layers, observation.features, legal)
                action = self.random.choices(range(len(chances)), chances)[0]
            elif draw >= 1 - settings.random_chance or action not in legal:
                action = self.random.choice(legal)
            observation = runner.step(action)
        self.generation.append(runner.trace())
        if len(self.generation) == settings.population:
            self._select()

    def network(self, best: Trace) -> Network:
        return self._select().network()

    def _select(self) -> Learner:
        settings = self.config.evolution
        # The newer Episode wins a tie, so that the elites drift across a plateau.
        self.elites = sorted(self.generation + self.elites, key=self._fitness, reverse=True)[
            : settings.elites
        ]
        self.generation = []
        self.learner = self.learner or Learner(self.config, self.runner.feature_count)
        self.learner.imitate(self.elites, settings.updates)
        return self.learner

    def _fitness(self, trace: Trace) -> float:
        settings = self.config.evolution
        labels = {label for observation in trace.observations for label in observation.coverage}
        bonus = settings.coverage_weight * len(labels) + settings.failure_weight * bool(trace.finding)
        return trace.total_reward + bonus

"""The network that a search learns: two tanh layers and a softmax over the legal actions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from itertools import pairwise
from typing import Any, ClassVar, Self

import msgspec
import numpy as np

from ..._base.fields import Checked
from ...errors import ConfigError
from ...program import Program
from ..adapter.contract import Number, Observation
from ..config import ExploreConfig
from ..trace import Trace
from ..versioned import Versioned
from .policy import forward, probabilities

Matrix = tuple[tuple[Number, ...], ...]

_MAX_BATCH, _MAX_BATCH_SCORES = 128, 2**17


@dataclass(frozen=True, repr=False)
class Network(Checked, Versioned):
    """Each layer has a row of weights for each of its inputs, and a last row of biases."""

    schema: ClassVar[str] = "evopolicygym/network/v1"

    layers: tuple[Matrix, Matrix, Matrix]

    def __post_init__(self) -> None:
        super().__post_init__()
        if not all(layer and layer[0] and len(set(map(len, layer))) == 1 for layer in self.layers):
            raise ConfigError("each layer of a Network is a matrix, with rows of one length")
        if any(len(before[0]) + 1 != len(after) for before, after in pairwise(self.layers)):
            raise ConfigError("each layer needs a row for each output of the one before, and one of biases")

    def __repr__(self) -> str:
        return f"<Network of {self.feature_count} features and {self.action_count} actions>"

    @property
    def feature_count(self) -> int:
        return len(self.layers[0]) - 1

    @property
    def action_count(self) -> int:
        return len(self.layers[-1][0])

    def to_program(self) -> Program:
        """A self-contained Program that plays this network on an `ExploreBenchmark`."""
        source = files(__package__).joinpath("policy.py").read_bytes()
        return Program({"policy.py": source, "network.json": self.to_json().encode()})

    @cached_property
    def _arrays(self) -> list[Any]:
        return [np.array(layer) for layer in self.layers]

    def _to_document(self) -> dict[str, Any]:
        return {"layers": self.layers}

    @classmethod
    def _from_document(cls, document: dict[str, Any]) -> Self:
        return cls(msgspec.convert(document, _StoredNetwork).layers)


class _StoredNetwork(msgspec.Struct, forbid_unknown_fields=True):
    layers: tuple[Matrix, Matrix, Matrix]


def infer(policy: Network, observation: Observation) -> tuple[float, ...]:
    """The probability of each action id; zero for those that are not legal."""
    if not isinstance(policy, Network) or not isinstance(observation, Observation):
        raise ConfigError("infer takes a Network, such as report.policy, and an Observation")
    legal, count = observation.legal_actions, len(observation.features)
    if count != policy.feature_count:
        raise ConfigError(f"the network takes {policy.feature_count} features, not {count}")
    if not legal:
        raise ConfigError("the observation has no legal action to choose")
    if max(legal) >= policy.action_count:
        raise ConfigError(f"action {max(legal)} is legal, but the network has {policy.action_count} actions")
    return tuple(probabilities(policy._arrays, observation.features, legal))


class Learner:
    """A network in training. It imitates the actions of Traces: cross-entropy, minimized by Adam."""

    def __init__(self, config: ExploreConfig, feature_count: int, action_count: int) -> None:
        self._rate = config.evolution.learning_rate
        self._random = np.random.default_rng(config.learning_seed)
        sizes = (feature_count, config.evolution.width, config.evolution.width, action_count)
        self.layers = [self._random.normal(0, (a + 1) ** -0.5, (a + 1, b)) for a, b in pairwise(sizes)]
        self.layers[-1][:] = 0  # an untrained network plays uniformly
        self._moments = [np.zeros((2, *layer.shape)) for layer in self.layers]
        self._scale = np.ones((feature_count + 1, 1))
        self._updates = 0

    def network(self) -> Network:
        layers: Any = [layer.tolist() for layer in self.layers]
        return Network(layers)

    def imitate(self, traces: Sequence[Trace], updates: int) -> None:
        before = [observation for trace in traces for observation in trace.observations[:-1]]
        if not before:
            return
        actions = np.array([action for trace in traces for action in trace.actions])
        features = np.array([observation.features for observation in before])
        legal = np.zeros((len(before), self.layers[-1].shape[1]), bool)
        for row, observation in zip(legal, before, strict=True):
            row[list(observation.legal_actions)] = True
        # Large features would saturate tanh: learn on scaled ones, and fold the scale into the weights.
        self.layers[0] *= self._scale
        self._scale[:-1, 0] = np.maximum(self._scale[:-1, 0], np.abs(features).max(axis=0))
        features /= self._scale[:-1, 0]
        batch = min(_MAX_BATCH, _MAX_BATCH_SCORES // legal.shape[1])
        for _ in range(updates):
            rows = self._random.integers(len(before), size=batch) if len(before) > batch else slice(None)
            self._update(features[rows], legal[rows], actions[rows])
        self.layers[0] /= self._scale

    def _update(self, features: Any, legal: Any, actions: Any) -> None:
        *inputs, error = forward(self.layers, features, legal)
        error[np.arange(len(actions)), actions] -= 1
        self._updates += 1
        rate = self._rate * (1 - 0.999**self._updates) ** 0.5 / (1 - 0.9**self._updates)
        for layer, given, (mean, square) in zip(
            self.layers[::-1], inputs[::-1], self._moments[::-1], strict=True
        ):
            gradient = np.vstack([given.T @ error, error.sum(axis=0)]) / len(actions)
            error = error @ layer[:-1].T * (1 - given**2)
            mean += 0.1 * (gradient - mean)
            square += 0.001 * (gradient**2 - square)
            layer -= rate * mean / (np.sqrt(square) + 1e-8)

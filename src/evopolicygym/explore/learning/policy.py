"""A Policy that plays the network in `network.json`. It needs only NumPy."""

import json
import random
from pathlib import Path
from typing import Any

import numpy as np


def forward(layers: Any, features: Any, legal: Any) -> list[Any]:
    """The input of each layer, then the action probabilities, for one observation or a batch.

    A layer is a matrix with a row for each input and a last row of biases. `legal` is a mask.
    """
    values = [features]
    for layer in layers[:-1]:
        values.append(np.tanh(values[-1] @ layer[:-1] + layer[-1]))
    scores = np.where(legal, values[-1] @ layers[-1][:-1] + layers[-1][-1], -np.inf)
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return [*values, odds / odds.sum(axis=-1, keepdims=True)]


def probabilities(layers: Any, features: Any, legal_actions: Any) -> list[float]:
    legal = np.zeros(layers[-1].shape[1], bool)
    legal[list(legal_actions)] = True
    return list(forward(layers, np.array(features, float), legal)[-1].tolist())


class NetworkPolicy:
    """Draws each Action by its probability, so that it cannot be stuck against a wall for good."""

    def __init__(self, seed: int) -> None:
        self.layers = [np.array(layer) for layer in json.loads(Path("network.json").read_bytes())["layers"]]
        self.random = random.Random(seed)

    def act(self, observation: Any) -> int:
        chances = probabilities(self.layers, observation["features"], observation["legal_actions"])
        return self.random.choices(range(len(chances)), chances)[0]


def make_policy(context: Any) -> NetworkPolicy:
    return NetworkPolicy(context.policy_seed)

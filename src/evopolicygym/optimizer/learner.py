"""A network Policy, trained on Episodes that are imagined in a model."""

import numpy as np

from .model import Model
from .network import Perceptron, rates
from .source import Writer, literal
from .spaces import Array
from .trials import SeenEpisode

_HORIZON = 32  # steps of an imagined Episode
_DISCOUNT = 0.98

_RESPOND = """
CENTRE = numpy.array({centre})
SCALE = numpy.array({scale})


def respond(x, step):
    x = numpy.clip((numpy.array(x, float) - CENTRE) / SCALE, -10, 10)
    for layer in LAYERS[:-1]:
        x = x @ layer[:-1] + layer[-1]
        x *= (1 + numpy.tanh(x / 2)) / 2
    return (x @ LAYERS[-1][:-1] + LAYERS[-1][-1]).tolist()
"""
_LAYERS = """

# The last row of each layer is its bias.
LAYERS = [
{}]
"""


class Learner:
    def __init__(self, traces: list[SeenEpisode]) -> None:
        rng = np.random.default_rng(0)
        self._model = Model(rng, traces)
        self._policy = Perceptron(rng, self._model.states, 64, 64, self._model.actions)

    def learn(self, traces: list[SeenEpisode], amount: int) -> None:
        self._model.fit(traces, 1200 * amount)
        for rate in rates(50 * amount):
            self._imagine(self._model.starts(64))
            self._policy.update(rate)

    def source(self, writer: Writer, noise: float = 0) -> str:
        """`noise` is a share of the usual size of an Action."""
        layers = "".join(f"    numpy.array({literal(layer, '    ')}),\n" for layer in self._policy.layers)
        body = _RESPOND.format(centre=literal(self._model.centre), scale=literal(self._model.scale))
        title = "A network trained in a model that was fitted to the traces"
        return writer.policy(title, body, noise=noise * self._model.effort) + _LAYERS.format(layers)

    def _imagine(self, state: Array) -> None:
        """Play on from `state`, and carry the gradient of the return back through the model to the Policy."""
        steps, weight, effort = [], np.ones(len(state), "f"), self._model.effort
        for _ in range(_HORIZON):
            outputs, tape = self._policy.forward(state)
            step = self._model.step(state, np.tanh(outputs) / effort)
            steps.append((outputs, tape, step, weight))
            state, weight = step.state, weight * _DISCOUNT * (1 - step.ends)
        at_state, to_come = np.zeros_like(state), np.zeros_like(weight)
        for outputs, tape, step, weight in reversed(steps):
            at_state *= step.inside
            to_come *= _DISCOUNT * (1 - step.ends)
            via_model, at_action = self._model.backward(step, at_state, weight, -weight * to_come * step.ends)
            slope = 1 / effort - effort * step.action**2
            at_outputs = at_action * slope - 0.002 * outputs  # a saturated output would stop learning
            at_state = _tamed(at_state + (via_model + self._policy.backward(tape, at_outputs)))
            to_come += step.reward


def _tamed(gradients: Array) -> Array:
    """No row stays longer than three times the median, or one chaotic Episode would drown the rest."""
    lengths = np.sqrt((gradients * gradients).sum(axis=1, keepdims=True)) + 1e-9
    return np.asarray(gradients * np.minimum(1, 3 * np.sort(lengths, axis=0)[len(lengths) // 2] / lengths))

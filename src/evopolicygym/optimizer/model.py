"""A model of the Environment fitted to the traces, and a network Policy trained inside that model."""

import numpy as np

from .network import Network
from .source import Writer, literal
from .spaces import Array
from .trials import Trace

_MOST_FEATURES = 128
_HORIZON = 32  # steps of an imagined Episode
_DISCOUNT = 0.98
_RATE = 0.003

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


def can_model(traces: list[Trace]) -> bool:
    """Gradients need float Actions, and a reward that changes gradually with the state."""
    traces = [trace for trace in traces if trace.actions.size]
    if not traces or not 0 < traces[0].features.shape[1] <= _MOST_FEATURES:
        return False
    actions = np.vstack([trace.actions[:-1] for trace in traces]).astype(float)
    rewards = np.concatenate([trace.rewards[:-1] for trace in traces])
    if len(np.unique(rewards)) < 100:
        return False
    effort = np.column_stack([np.ones(len(actions)), actions, actions**2])
    unexplained = rewards - effort @ np.linalg.lstsq(effort, rewards, rcond=None)[0]
    return bool(unexplained.std() > 0.01 * rewards.std())


class Learner:
    """The model maps a state and an Action to the change of state, the reward, and the odds that it ends there."""

    def __init__(self, traces: list[Trace]) -> None:
        """The `traces` set the units, and so where the model is most exact."""
        self._rng = rng = np.random.default_rng(0)
        traces = [trace for trace in traces if trace.actions.size]
        self._effort = max(0.05, float(np.vstack([trace.actions for trace in traces]).std()))
        features = np.vstack([trace.features for trace in traces])
        self._centre, self._scale = features.mean(axis=0), _spread(features)
        changes = np.vstack([np.diff(self._states(trace), axis=0) for trace in traces])
        self._pace = changes.std(axis=0).clip(0.05)
        rewards = np.concatenate([trace.rewards for trace in traces])
        self._usual_reward = float(np.median(rewards))
        self._reward_scale = float(np.abs(rewards - self._usual_reward).mean()) or 1
        states, actions = features.shape[1], traces[0].actions.shape[1]
        self._model = Network(rng, states + 2 * actions, 128, 128, states + 2)
        self._model.layers[-1][-1, -1] = -6
        self._policy = Network(rng, states, 64, 64, actions)

    def fit(self, traces: list[Trace], updates: int) -> None:
        traces = [trace for trace in traces if trace.actions.size]
        states = [self._states(trace) for trace in traces]
        actions = np.vstack([trace.actions for trace in traces]) / self._effort
        inputs = np.hstack([np.vstack([rows[:-1] for rows in states]), actions, actions**2])
        targets = np.column_stack(
            [
                np.vstack([np.diff(rows, axis=0) for rows in states]) / self._pace,
                (np.concatenate([trace.rewards for trace in traces]) - self._usual_reward)
                / self._reward_scale,
                np.concatenate([trace.ended for trace in traces]),
            ]
        ).astype("f")
        lengths = np.array([len(trace.rewards) for trace in traces])
        for rate in _rates(updates):
            rows = self._sample(lengths, 256)
            self._correct(inputs[rows], targets[rows], rate)
        self._seen, self._lengths = inputs[:, : len(self._scale)], lengths
        self._low, self._high = self._seen.min(axis=0), self._seen.max(axis=0)
        rows = self._sample(lengths, 2048)
        self._error = np.abs(self._model.forward(inputs[rows])[0] - targets[rows]).mean(axis=0)[:-2]

    def practise(self, updates: int) -> None:
        """Improve the Policy, from states that real Episodes went through."""
        for rate in _rates(updates):
            self._imagine(self._seen[self._sample(self._lengths, 64, earliness=2)], rate)

    def source(self, writer: Writer, noise: float) -> str:
        layers = "".join(f"    numpy.array({literal(layer, '    ')}),\n" for layer in self._policy.layers)
        body = _RESPOND.format(centre=literal(self._centre), scale=literal(self._scale))
        title = "A network trained in a model that was fitted to the traces"
        return writer.policy(title, body, noise=noise * self._effort) + _LAYERS.format(layers)

    def _states(self, trace: Trace) -> Array:
        return np.asarray(np.clip((trace.features - self._centre) / self._scale, -10, 10))

    def _sample(self, lengths: Array, count: int, earliness: float = 1) -> Array:
        """Rows of the steps. Later Episodes are likelier, as they are nearer to how the Policy plays."""
        episodes = (self._rng.random(count) ** 0.6 * len(lengths)).astype(int)
        steps = (self._rng.random(count) ** earliness * lengths[episodes]).astype(int)
        return np.asarray((lengths.cumsum() - lengths)[episodes] + steps)

    def _correct(self, inputs: Array, targets: Array, rate: float) -> None:
        predicted, tape = self._model.forward(inputs)
        errors = np.clip(targets - predicted, -0.3, 0.3)  # Huber's loss, as impacts are outliers
        errors[:, -2] *= 3  # the reward counts for more than one feature
        errors[:, -1] = targets[:, -1] - _chance(predicted[:, -1])
        self._model.backward(tape, errors)
        self._model.update(rate)

    def _imagine(self, state: Array, rate: float) -> None:
        """Imagine Episodes from `state`, and follow the gradient of their return back through the model."""
        size, steps, alive = state.shape[1], [], np.ones(len(state), "f")
        jolts = 0.5 * self._error * self._rng.standard_normal((_HORIZON, *state.shape), "f")
        for jolt in jolts:
            outputs, policy_tape = self._policy.forward(state)
            action = np.tanh(outputs) / self._effort
            predicted, model_tape = self._model.forward(np.hstack([state, action, action**2]))
            free = state + (predicted[:, :size] + jolt) * self._pace
            state, ends = np.clip(free, self._low, self._high), _chance(predicted[:, -1])
            reward = predicted[:, -2] + self._usual_reward / self._reward_scale
            steps.append((policy_tape, model_tape, outputs, action, reward, ends, alive, state == free))
            alive = alive * _DISCOUNT * (1 - ends)
        pull, value = np.zeros_like(state), np.zeros_like(alive)
        for policy_tape, model_tape, outputs, action, reward, ends, alive, inside in reversed(steps):
            pull *= inside
            value *= _DISCOUNT * (1 - ends)
            at_model = np.column_stack([pull * self._pace, alive, -alive * value * ends])
            at_input = self._model.backward(model_tape, at_model, learn=False)
            at_action, at_square = np.hsplit(at_input[:, size:], 2)
            at_outputs = (at_action + 2 * action * at_square) * (
                1 / self._effort - self._effort * action**2
            ) - 0.002 * outputs
            pull += at_input[:, :size] + self._policy.backward(policy_tape, at_outputs)
            value += reward
            lengths = np.sqrt((pull * pull).sum(axis=1, keepdims=True)) + 1e-9
            pull *= np.minimum(
                1, 3 * np.sort(lengths, axis=0)[len(lengths) // 2] / lengths
            )  # chaos must not outshout the rest
        self._policy.update(rate)


def _rates(updates: int) -> list[float]:
    return list(np.linspace(_RATE, 0, updates, endpoint=False).tolist())


def _spread(rows: Array) -> Array:
    spread = rows.std(axis=0)
    return np.where(spread > 1e-5, spread, 1)


def _chance(odds: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * odds))

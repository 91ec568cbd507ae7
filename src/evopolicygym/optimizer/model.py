"""A model of the Environment, fitted to the traces."""

from typing import NamedTuple

import numpy as np

from .network import Perceptron, Tape, rates, sigmoid
from .spaces import Array
from .trials import SeenEpisode

_MOST_FEATURES = 128


def can_model(traces: list[SeenEpisode]) -> bool:
    """Gradients need float Actions, and a reward that changes gradually with the state."""
    traces = _usable(traces)
    if not traces or not 0 < traces[0].features.shape[1] <= _MOST_FEATURES:
        return False
    actions = np.vstack([trace.actions[:-1] for trace in traces]).astype(float)
    rewards = np.concatenate([trace.rewards[:-1] for trace in traces])
    if len(np.unique(rewards)) < 100:
        return False
    effort = np.column_stack([np.ones(len(actions)), actions, actions**2])
    unexplained = rewards - effort @ np.linalg.lstsq(effort, rewards, rcond=None)[0]
    return bool(unexplained.std() > 0.01 * rewards.std())


def _usable(traces: list[SeenEpisode]) -> list[SeenEpisode]:
    return [trace for trace in traces if trace.actions.size]


class Prediction(NamedTuple):
    state: Array
    reward: Array
    ends: Array
    """The chance that the Episode ends with this step."""
    inside: Array
    """Where the state is within what the traces show. Elsewhere it is held at the edge."""
    action: Array
    tape: Tape


class Model:
    """States are standardised features, and Actions are in units of `effort`."""

    def __init__(self, rng: np.random.Generator, traces: list[SeenEpisode]) -> None:
        """The `traces` set the units, and so where the model is most exact."""
        self._rng, traces = rng, _usable(traces)
        self.effort = max(0.05, float(np.vstack([trace.actions for trace in traces]).std()))
        features = np.vstack([trace.features for trace in traces])
        spread = features.std(axis=0)
        self.centre, self.scale = features.mean(axis=0), np.where(spread > 1e-5, spread, 1)
        changes = np.vstack([np.diff(self._states(trace), axis=0) for trace in traces])
        self._pace = changes.std(axis=0).clip(0.05)
        rewards = np.concatenate([trace.rewards for trace in traces])
        self._usual_reward = float(np.median(rewards))
        self._reward_scale = float(np.abs(rewards - self._usual_reward).mean()) or 1
        self.states, self.actions = features.shape[1], traces[0].actions.shape[1]
        # From the state, the Action and its square to the change of state, the reward and the odds of an end.
        self._network = Perceptron(rng, self.states + 2 * self.actions, 128, 128, self.states + 2)
        self._network.layers[-1][-1, -1] = -6

    def fit(self, traces: list[SeenEpisode], updates: int) -> None:
        inputs, targets = self._examples(traces := _usable(traces))
        self._seen, self._lengths = inputs[:, : self.states], np.array([len(t.rewards) for t in traces])
        self._low, self._high = self._seen.min(axis=0), self._seen.max(axis=0)
        for rate in rates(updates):
            rows = self._sample(256)
            predicted, tape = self._network.forward(inputs[rows])
            errors = np.clip(targets[rows] - predicted, -0.3, 0.3)  # Huber's loss, as impacts are outliers
            errors[:, -2] *= 3  # the reward counts for more than one feature
            errors[:, -1] = targets[rows, -1] - sigmoid(predicted[:, -1])
            self._network.backward(tape, errors)
            self._network.update(rate)
        rows = self._sample(2048)
        self._error = np.abs(self._network.forward(inputs[rows])[0] - targets[rows]).mean(axis=0)[:-2]

    def starts(self, count: int) -> Array:
        """States that real Episodes went through, early ones more often."""
        return np.asarray(self._seen[self._sample(count, earliness=2)])

    def step(self, state: Array, action: Array) -> Prediction:
        """Each step is jolted in proportion to the model's error, so that no Policy relies on its details."""
        predicted, tape = self._network.forward(np.hstack([state, action, action**2]))
        jolt = 0.5 * self._error * self._rng.standard_normal(state.shape, "f")
        free = state + (predicted[:, :-2] + jolt) * self._pace
        held = np.clip(free, self._low, self._high)
        reward = predicted[:, -2] + self._usual_reward / self._reward_scale
        return Prediction(held, reward, sigmoid(predicted[:, -1]), held == free, action, tape)

    def backward(self, step: Prediction, at_state: Array, at_reward: Array, at_odds: Array) -> list[Array]:
        """From gradients at a step's results to those at the state and the Action that changed it."""
        at_output = np.column_stack([at_state * self._pace, at_reward, at_odds])
        at_input = self._network.backward(step.tape, at_output, learn=False)
        at_action, at_square = np.hsplit(at_input[:, self.states :], 2)
        return [at_input[:, : self.states], at_action + 2 * step.action * at_square]

    def _states(self, trace: SeenEpisode) -> Array:
        return np.asarray(np.clip((trace.features - self.centre) / self.scale, -10, 10))

    def _examples(self, traces: list[SeenEpisode]) -> tuple[Array, Array]:
        states = [self._states(trace) for trace in traces]
        actions = np.vstack([trace.actions for trace in traces]) / self.effort
        rewards = np.concatenate([trace.rewards for trace in traces])
        targets = [
            np.vstack([np.diff(rows, axis=0) for rows in states]) / self._pace,
            (rewards - self._usual_reward) / self._reward_scale,
            np.concatenate([trace.ended for trace in traces]),
        ]
        inputs = np.hstack([np.vstack([rows[:-1] for rows in states]), actions, actions**2])
        return inputs, np.column_stack(targets).astype("f")

    def _sample(self, count: int, earliness: float = 1) -> Array:
        """Rows of the examples. Later Episodes are likelier, as they are nearer to how the Policy plays."""
        lengths = self._lengths
        episodes = (self._rng.random(count) ** 0.6 * len(lengths)).astype(int)
        steps = (self._rng.random(count) ** earliness * lengths[episodes]).astype(int)
        return np.asarray((lengths.cumsum() - lengths)[episodes] + steps)

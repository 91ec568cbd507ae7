"""Rules: small Policies whose outputs are a weighted sum of a constant, a wave and the features.

With only some of its weights, a Rule is a constant Action, an oscillator, a linear controller or a table.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from .source import Writer
from .spaces import Array

CLOCK = 3  # the inputs before the features: 1, and the wave's sine and cosine

_RESPOND = """

def respond(x, step):
{wave}    return [
{sums}    ]
"""
_WAVE = "    sin, cos = math.sin(math.tau * step / {0:.4g}), math.cos(math.tau * step / {0:.4g})\n"


@dataclass(frozen=True, eq=False)
class Rule:
    weights: Array
    """A row for each input and a column for each output. They apply to standardised features."""
    gain: float = 1
    period: float = 20
    noise: float = 0

    @property
    def oscillates(self) -> bool:
        return bool(self.weights[1:CLOCK].any())

    def source(self, writer: Writer, centre: Array, scale: Array) -> str:
        slopes = self.weights[CLOCK:] / scale[:, None]
        weights = np.vstack([self.weights[0] - centre @ slopes, self.weights[1:CLOCK], slopes])
        names = ["sin", "cos", *(f"x[{place}]" for place in range(len(slopes)))]
        sums = "".join(f"        {_sum(column, names)},\n" for column in weights.T.tolist())
        body = _RESPOND.format(wave=_WAVE.format(self.period) * self.oscillates, sums=sums)
        return writer.policy("Each output is a weighted sum", body, self.gain, self.noise)


def _sum(weights: list[float], names: list[str]) -> str:
    terms = [f"{weights[0]:.6g}"]
    terms += [f"{'+-'[w < 0]} {abs(w):.6g} * {name}" for w, name in zip(weights[1:], names, strict=True) if w]
    return "\n        ".join(" ".join(terms[start : start + 4]) for start in range(0, len(terms), 4))


class Breeder:
    """Draws new Rules, and variations of good ones."""

    def __init__(self, rng: np.random.Generator, varying: Array, outputs: int, step_limit: int) -> None:
        self._rng, self._shape = rng, (CLOCK + len(varying), outputs)
        self._features = CLOCK + np.flatnonzero(varying)
        self._longest_period = min(200, max(8, 2 * step_limit))

    def fresh(self) -> Rule:
        rng, kind = self._rng, self._rng.random()
        if kind < 0.1:
            inputs = [0]
        elif kind < 0.3 or not len(self._features):
            inputs = [0, 1, 2]
        else:
            inputs = rng.permutation(self._features)[: (1, 1, 2, 64)[rng.integers(4)]].tolist()
        weights = np.zeros(self._shape)
        strength = self._between(1.5, 10) / math.sqrt(len(inputs))
        weights[inputs] = strength * rng.standard_normal((len(inputs), self._shape[1]))
        return Rule(weights, 1, self._between(4, self._longest_period))

    def vary(self, rule: Rule, other: Rule) -> Rule:
        rng, kind, weights = self._rng, self._rng.random(), rule.weights.copy()
        used = np.flatnonzero(weights.any(axis=1))
        if not len(used):
            return replace(self.fresh(), gain=self._between(0.03, 0.5), noise=rule.noise)
        size = self._between(0.1, 1)
        step = size * np.linalg.norm(weights) / math.sqrt(self._shape[1])
        if kind < 0.3:
            weights[used] += step / math.sqrt(len(used)) * rng.standard_normal(weights[used].shape)
        elif kind < 0.6:
            inputs = self._features if len(self._features) and rng.random() < 0.85 else range(CLOCK)
            weights[inputs[rng.integers(len(inputs))]] += step * rng.standard_normal(self._shape[1])
        elif kind < 0.7:
            weights[used[rng.integers(len(used))]] = 0
        elif kind < 0.85:
            ratio = np.linalg.norm(weights) / (np.linalg.norm(other.weights) or 1)
            weights += size * ratio * other.weights
        largest = np.abs(weights).max() or 1
        weights *= np.clip(largest * math.exp(size * rng.standard_normal()), 1, 30) / largest
        gain = min(1, rule.gain * math.exp(size * rng.standard_normal()))
        period = max(2, rule.period * math.exp(0.2 * size * rng.standard_normal()))
        return Rule(weights, gain, period, rule.noise * (rng.random() < 0.5))

    def _between(self, low: float, high: float) -> float:
        return float(low * (high / low) ** self._rng.random())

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

    @property
    def complexity(self) -> float:
        return math.log1p(np.count_nonzero(self.weights.any(axis=1)))

    def gentler(self, share: float) -> Rule:
        """A lower ceiling on the Actions, with the same response to small inputs."""
        return replace(self, weights=self.weights / share, gain=self.gain * share)

    def source(self, writer: Writer, centre: Array, scale: Array) -> str:
        slopes = self.weights[CLOCK:] / scale[:, None]
        weights = np.vstack([self.weights[0] - centre @ slopes, self.weights[1:CLOCK], slopes])
        names = ["sin", "cos", *(f"x[{place}]" for place in range(len(slopes)))]
        sums = "".join(f"        {_sum(column, names)},\n" for column in weights.T.tolist())
        body = _RESPOND.format(wave=_WAVE.format(self.period) if self.oscillates else "", sums=sums)
        return writer.policy("Each output is a weighted sum", body, self.gain, self.noise)


def _sum(weights: list[float], names: list[str]) -> str:
    terms = [f"{weights[0]:.6g}"]
    for weight, name in zip(weights[1:], names, strict=True):
        if weight:
            terms.append(f"{'-' if weight < 0 else '+'} {abs(weight):.6g} * {name}")
    return "\n        ".join(" ".join(terms[start : start + 4]) for start in range(0, len(terms), 4))


class Breeder:
    """Draws new Rules, and variations of good ones, in steps that suit the `inputs` that good Rules meet."""

    def __init__(self, rng: np.random.Generator, inputs: Array, outputs: int, step_limit: int) -> None:
        self._rng, self._shape = rng, (inputs.shape[1], outputs)
        self._features = CLOCK + np.flatnonzero(inputs[:, CLOCK:].std(axis=0) > 1e-6)
        self._units = np.sqrt((inputs**2).mean(axis=0))[:, None].clip(0.5)
        self._longest_period = min(100, max(8, 2 * step_limit))

    def fresh(self) -> Rule:
        rng, kind = self._rng, self._rng.random()
        if kind < 0.08:
            inputs = [0]
        elif kind < 0.25 or not len(self._features):
            inputs = [0, 1, 2]
        else:
            inputs = rng.permutation(self._features)[: (1, 1, 2, 64)[rng.integers(4)]].tolist()
        weights = np.zeros(self._shape)
        weights[inputs] = rng.standard_normal((len(inputs), self._shape[1]))
        weights *= self._between(2, 15) / np.linalg.norm(weights)
        return Rule(weights / self._units, 1, self._between(4, self._longest_period))

    def vary(self, rule: Rule, other: Rule) -> Rule:
        rng, kind, weights = self._rng, self._rng.random(), rule.weights * self._units
        used = np.flatnonzero(weights.any(axis=1))
        if not len(used):
            return replace(self.fresh(), gain=self._between(0.03, 0.5), noise=rule.noise)
        if kind > 0.92:
            return rule.gentler(self._between(0.3, 0.9))
        size = self._between(0.1, 1)
        step = size * np.linalg.norm(weights) / math.sqrt(self._shape[1])
        if kind < 0.3:
            weights[used] += step / math.sqrt(len(used)) * rng.standard_normal(weights[used].shape)
        elif kind < 0.55:
            inputs = self._features if len(self._features) and rng.random() < 0.85 else range(CLOCK)
            weights[inputs[rng.integers(len(inputs))]] += step * rng.standard_normal(self._shape[1])
        elif kind < 0.7:
            weights[used[rng.integers(len(used))]] = 0
        elif kind < 0.85:
            added = other.weights * self._units
            weights += size * np.linalg.norm(weights) / (np.linalg.norm(added) or 1) * added
        strength = np.linalg.norm(weights) or 1  # kept well above zero, since gentle play is up to the gain
        weights *= min(40, max(2, strength * math.exp(size * rng.standard_normal()))) / strength
        gain = min(1, rule.gain * math.exp(size * rng.standard_normal()))
        period = max(2, rule.period * math.exp(0.2 * size * rng.standard_normal()))
        return Rule(weights / self._units, gain, period, rule.noise if rng.random() < 0.5 else 0)

    def _between(self, low: float, high: float) -> float:
        return float(low * (high / low) ** self._rng.random())

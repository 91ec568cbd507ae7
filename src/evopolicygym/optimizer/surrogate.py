"""A Gaussian process that predicts the merit of a Rule from the trials of Rules that behave like it."""

import itertools
from statistics import NormalDist

import numpy as np

from .spaces import Array

_LENGTHS = (0.4, 0.8, 1.6)
_NOISES = (0.03, 0.15, 0.6)
_BLOCK_EFFECTS = (0.02, 0.3)


class Surrogate:
    """Some Episodes are easier than others, so trials on the same block share an offset."""

    def __init__(self, points: Array, blocks: Array, scores: Array) -> None:
        self.points, merits = points, _merits(scores)
        same_block, apart = np.equal.outer(blocks, blocks), _distances(points, points)

        def covariance(length: float, noise: float, effect: float) -> Array:
            return np.asarray(_similarity(apart / length) + effect * same_block + noise * np.eye(len(points)))

        def misfit(settings: tuple[float, float, float]) -> float:
            matrix = covariance(*settings)
            spread = merits @ np.linalg.solve(matrix, merits) + 1e-9
            return float(len(merits) * np.log(spread) + np.linalg.slogdet(matrix)[1])

        settings = min(itertools.product(_LENGTHS, _NOISES, _BLOCK_EFFECTS), key=misfit)
        self._length, self._inverse = settings[0], np.linalg.inv(covariance(*settings))
        self._weights = self._inverse @ merits
        self._variance = merits @ self._weights / len(merits) + 1e-9

    def predict(self, points: Array) -> tuple[Array, Array]:
        """The expected merit of each point, and its standard deviation."""
        similar = _similarity(_distances(points, self.points) / self._length)
        unexplained = 1 - ((similar @ self._inverse) * similar).sum(axis=1)
        return similar @ self._weights, np.sqrt(self._variance * np.maximum(unexplained, 0))


def distinct(points: Array, values: Array, count: int, radius: float) -> list[int]:
    """The places of the highest values, passing over points within `radius` of a better one."""
    chosen, values = [], values.copy()
    for _ in range(count):
        chosen.append(best := int(values.argmax()))
        values[np.linalg.norm(points - points[best], axis=1) <= radius] -= 100
        values[best] -= 100
    return chosen


def _distances(a: Array, b: Array) -> Array:
    squares = (a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T
    return np.asarray(np.sqrt(np.maximum(squares, 0)))


def _merits(scores: Array) -> Array:
    """Ranks keep small differences at the top visible; the scores themselves make a rare disaster count."""
    below, ties = np.greater.outer(scores, scores).sum(axis=1), np.equal.outer(scores, scores).sum(axis=1)
    ranks = np.array([NormalDist().inv_cdf(share) for share in (below + ties / 2) / len(scores)])
    floored = np.maximum(scores, np.quantile(scores, 0.1))  # a failure score would dwarf the rest
    return np.asarray(ranks + 0.3 * (floored - floored.mean()) / (floored.std() or 1))


def _similarity(distances: Array) -> Array:
    """The Matérn 3/2 kernel."""
    return np.asarray((1 + 3**0.5 * distances) * np.exp(-(3**0.5) * distances))

"""A small neural network with backpropagation and Adam."""

from itertools import pairwise

import numpy as np

from .spaces import Array

Tape = list[tuple[Array, Array]]
"""For each layer, its input and the slope of the activation that made it."""


def sigmoid(x: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * x))


def rates(updates: int) -> list[float]:
    """Learning rates that fall to nothing."""
    return list(np.linspace(0.003, 0, updates, endpoint=False).tolist())


class Perceptron:
    """Each layer is a matrix whose last row is the bias. Hidden units are SiLU."""

    def __init__(self, rng: np.random.Generator, *sizes: int) -> None:
        self.layers = [
            np.vstack([rng.standard_normal((inputs, outputs)) / inputs**0.5, np.zeros(outputs)], dtype="f")
            for inputs, outputs in pairwise(sizes)
        ]
        self.layers[-1] *= 0.05
        self._gradients, self._means, self._squares = ([0 * layer for layer in self.layers] for _ in range(3))
        self._updates = 0

    def forward(self, x: Array) -> tuple[Array, Tape]:
        tape = [(x, x)]
        for layer in self.layers[:-1]:
            z = x @ layer[:-1] + layer[-1]
            gate = sigmoid(z)
            x = z * gate
            tape.append((x, gate + x * (1 - gate)))
        return x @ self.layers[-1][:-1] + self.layers[-1][-1], tape

    def backward(self, tape: Tape, gradient: Array, *, learn: bool = True) -> Array:
        """From the gradient at the output to that at the input. With `learn`, keep the weights' too."""
        for depth, (x, slope) in reversed(list(enumerate(tape))):
            if learn:
                self._gradients[depth][:-1] += x.T @ gradient
                self._gradients[depth][-1] += gradient.sum(axis=0)
            gradient = gradient @ self.layers[depth][:-1].T
            if depth:
                gradient *= slope
        return gradient

    def update(self, rate: float) -> None:
        """Take a step up the gradients that were kept."""
        self._updates += 1
        rate *= (1 - 0.99**self._updates) ** 0.5 / (1 - 0.9**self._updates)
        for layer, gradient, mean, square in zip(
            self.layers, self._gradients, self._means, self._squares, strict=True
        ):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient + 1e-12 - square)
            layer += rate * mean / np.sqrt(square)
            gradient[:] = 0

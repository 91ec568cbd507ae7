"""Any Gymnasium environment as a Benchmark."""

from .benchmark import GymBenchmark
from .spaces import Space, plain_value, wrap_space

__all__ = ["GymBenchmark", "Space", "plain_value", "wrap_space"]

"""Any Gymnasium environment as a Benchmark."""

from .benchmark import GymBenchmark
from .environment import GymEnv, SuccessTest, prepare_drawing
from .spaces import Space, plain_value, wrap_space

__all__ = ["GymBenchmark", "GymEnv", "Space", "SuccessTest", "plain_value", "prepare_drawing", "wrap_space"]

"""Reinforcement learning on Runs: rollouts for TRL, and tasks to train and test on. See docs/training.md."""

from .rollout import Rollout
from .tasks import world_tasks

__all__ = ["Rollout", "world_tasks"]

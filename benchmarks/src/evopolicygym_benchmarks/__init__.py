"""Core16 and the simulator families. Tasks go by their Gymnasium ids."""

from .families import FAMILIES
from .family import Catalog

__all__ = ["CATALOG", "CORE16"]

CATALOG = Catalog(FAMILIES)

# The suite of the EvoPolicyGym paper (Wang et al., arXiv:2607.02440), in its order.
CORE16 = (
    "Acrobot-v1",
    "MountainCarContinuous-v0",
    "BipedalWalker-v3",
    "CarRacing-v3",
    "Reacher-v5",
    "HalfCheetah-v5",
    "Ant-v5",
    "Pusher-v5",
    "MiniGrid-DoorKey-16x16-v0",
    "MiniGrid-KeyCorridorS4R3-v0",
    "MiniGrid-FourRooms-v0",
    "MiniGrid-ObstructedMaze-1Q-v1",
    "parking-v0",
    "roundabout-v0",
    "FetchPush-v4",
    "FetchPickAndPlace-v4",
)

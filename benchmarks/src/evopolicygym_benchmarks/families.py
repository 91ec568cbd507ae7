"""The rows. A task's own row comes before that of its family."""

import sys
from dataclasses import replace
from math import inf
from typing import Any

from . import hooks
from .family import Family


def _ended(reward: float, terminated: bool, info: dict[str, Any]) -> bool:
    return terminated


def _ended_with_a_gain(reward: float, terminated: bool, info: dict[str, Any]) -> bool:
    return terminated and reward > 0


def _not_crashed(reward: float, terminated: bool, info: dict[str, Any]) -> bool:
    return not info["crashed"]


def _without_a_wheel(package: str, advice: str) -> str | None:
    """The remedy for a package that has wheels only up to Python 3.14."""
    return f"{package} has no wheel for Python 3.15. {advice}" if sys.version_info >= (3, 15) else None


# Gymnasium's own environments have good docstrings, and failure scores in the adapter.
CLASSIC = Family("classic-control", r"(CartPole|MountainCar(Continuous)?|Pendulum|Acrobot)-v\d+")
TOY_TEXT = Family("toy-text", r"(Blackjack|FrozenLake(8x8)?|CliffWalking(Slippery)?|Taxi)-v\d+")
BOX2D = Family(
    "box2d",
    r"(LunarLander(Continuous)?|BipedalWalker(Hardcore)?|CarRacing)-v\d+",
    ("Box2D", "pygame"),
    remedy=_without_a_wheel("Box2D", "With SWIG and a C++ compiler, run: pip install box2d-py pygame-ce"),
)
MUJOCO = Family(
    "mujoco",
    r"(Ant|HalfCheetah|Hopper|Humanoid(Standup)?|Inverted(Double)?Pendulum|Pusher|Reacher|Swimmer|Walker2d)-v5",
    ("mujoco",),
    registers=".simulators.mujoco",
)
MINIGRID = Family(
    "minigrid",
    r"MiniGrid-(?!WFC).+",
    ("minigrid",),
    registers="minigrid",
    texts=("minigrid",),
    step_limit=lambda env: env.max_steps,
    losses=(0, 0),
    success="The mission is completed.",
    succeeded=_ended_with_a_gain,
)
HIGHWAY = Family(
    "highway",
    r"(exit|highway|intersection|lane-keeping|merge|parking|racetrack|roundabout|two-way|u-turn)"
    r"(?!-multi-agent)-.+",
    ("highway_env",),
    registers="highway_env",
    texts=("highway",),
    facts=hooks.highway_facts,
    step_limit=hooks.highway_limit,
    losses=(-1, -5),
)
PARKING = replace(HIGHWAY, ids="parking-.+", losses=(-0.9, -5), success="The car reaches the goal pose.")
ROBOTICS = Family(
    "robotics",
    r"FrankaKitchen-v1",
    ("gymnasium_robotics", "mujoco"),
    registers=".simulators.robotics",
    losses=(0, 0),
)
REACHED = replace(ROBOTICS, success="The goal is met on the last step.")
FETCH = replace(REACHED, ids=r"Fetch[A-Za-z]+(?<!Dense)-v4", losses=(-1, 0))
ALE = Family(
    "ale",
    r"ALE/.+",
    ("ale_py",),
    remedy=_without_a_wheel("ale-py", "Use Python 3.14."),
    registers="ale_py",
    own_texts=("ale",),
    facts=hooks.ale_facts,
    step_limit=lambda env: 27_000,  # the emulator's 108,000 frames, four to a step
    make=hooks.make_ale,
)
# Of the usual 57 games, those in which the score cannot fall below zero.
_ATARI_GAINS = (
    "Alien|Amidar|Assault|Asterix|Asteroids|Atlantis|BankHeist|BattleZone|BeamRider|Berzerk|Bowling|Breakout|"
    "Centipede|ChopperCommand|CrazyClimber|Defender|DemonAttack|Enduro|Freeway|Frostbite|Gopher|Gravitar|Hero|"
    "Jamesbond|Kangaroo|Krull|KungFuMaster|MontezumaRevenge|MsPacman|NameThisGame|Phoenix|Qbert|Riverraid|"
    "RoadRunner|Robotank|Seaquest|Solaris|SpaceInvaders|StarGunner|TimePilot|Tutankham|UpNDown|Venture|"
    "VideoPinball|WizardOfWor|YarsRevenge|Zaxxon"
)
_ATARI_LOSSES = {
    _ATARI_GAINS: 0,
    "Surround": -10,
    "Pong": -21,
    "DoubleDunk|Tennis": -26,
    "Boxing|FishingDerby|IceHockey": -100,
    "PrivateEye": -1000,
    "Pitfall": -2000,
}
VIZDOOM = Family(
    "vizdoom",
    r"Vizdoom(?!Doom).+",  # the original game's levels need files that are for sale
    ("vizdoom",),
    registers="vizdoom.gymnasium_wrapper",
    own_texts=("vizdoom",),
    facts=hooks.vizdoom_facts,
    step_limit=lambda env: -(-env.game.get_episode_timeout() // env.frame_skip),
    make=hooks.make_vizdoom,
)
_VIZDOOM_LOSSES = {
    "Basic(Audio|Notifications)?": (-6, 0),
    "DeadlyCorridor": (0, -200),
    "Defend(Center|Line)": (0, -1),
    "HealthGathering(Supreme)?": (0, -100),
    "MyWayHome|PredictPosition": (-0.001, 0),
    "TakeCover": (0, 0),
}
NETHACK = Family(
    "nethack",
    r"NetHack(?!Challenge)\w*-v0",  # the Challenge forbids seeding
    ("nle",),
    remedy="It has no wheel for Python 3.14 or later, and its release asks for an older Gymnasium.",
    registers="nle",
    texts=("nethack",),
    facts=hooks.nethack_facts,
    step_limit=lambda env: env._max_episode_steps,
    losses=(-0.01, 0),
    make=hooks.make_nethack,
)


def _task(family: Family, id: str, *texts: str, **differences: Any) -> Family:
    """A Core16 task, which is described in full by texts/ID.md and then `texts`."""
    return replace(family, ids=id, own_texts=(id, *texts), texts=(), facts=None, **differences)


def _minigrid(id: str, **differences: Any) -> Family:
    return _task(MINIGRID, id, "minigrid", score_range=(0, 1), **differences)


# The targets of Gymnasium's own tasks are the `reward_threshold` of its registry.
_CORE16 = (
    _task(
        CLASSIC,
        "Acrobot-v1",
        success="The tip passes the line.",
        succeeded=_ended,
        target=-100,
        score_range=(-501, 0),
    ),
    _task(
        CLASSIC,
        "MountainCarContinuous-v0",
        success="The car reaches the flag.",
        succeeded=_ended,
        target=90,
        score_range=(-100, 100),
    ),
    _task(
        BOX2D,
        "BipedalWalker-v3",
        success="The walker reaches the end of the course.",
        succeeded=lambda reward, terminated, info: terminated and reward != -100,
        target=300,
        score_range=(-inf, 375),  # each somersault costs; the course and a last step of 2 m earn 373
    ),
    _task(
        BOX2D,
        "CarRacing-v3",
        success="The lap is finished.",
        succeeded=lambda reward, terminated, info: info.get("lap_finished"),
        target=900,
        score_range=(-201, 1000),
    ),
    _task(MUJOCO, "Reacher-v5", target=-3.75, score_range=(-122, 0)),
    _task(MUJOCO, "HalfCheetah-v5", target=4800),
    _task(MUJOCO, "Ant-v5", target=6000),
    _task(MUJOCO, "Pusher-v5", target=0, score_range=(-3101, 0)),
    # These five targets are the paper's best scores. It stops DoorKey at 1,000 steps, short of its own 2,560.
    _minigrid("MiniGrid-DoorKey-16x16-v0", target=0.986, step_limit=lambda env: 1000),
    _minigrid("MiniGrid-KeyCorridorS4R3-v0", target=0.93),
    _minigrid("MiniGrid-FourRooms-v0", target=0.701),
    _minigrid("MiniGrid-ObstructedMaze-1Q-v1", target=0.911),
    _task(
        HIGHWAY,
        "roundabout-v0",
        losses=(0, -0.05),
        success="No collision.",
        succeeded=_not_crashed,
        target=10.2,
        score_range=(-1, 11),
    ),
    # Simple Policies beat the paper's best scores on these, so the target is the bound: no step costs.
    _task(PARKING, "parking-v0", target=0, score_range=(-456, 0)),
    _task(FETCH, "FetchPush-v4", "fetch", target=0, score_range=(-51, 0)),
    _task(FETCH, "FetchPickAndPlace-v4", "fetch", target=0, score_range=(-51, 0)),
)

FAMILIES = (
    *_CORE16,
    CLASSIC,
    TOY_TEXT,
    BOX2D,
    MUJOCO,
    replace(MINIGRID, ids="MiniGrid-Dynamic-Obstacles.+", losses=(0, -1)),
    MINIGRID,
    replace(MINIGRID, ids="BabyAI-.+", step_limit=hooks.babyai_limit),
    PARKING,
    # Its car drives on off the road, to 200 m from the lane, and a step costs (distance / 10 m) squared.
    replace(HIGHWAY, ids="lane-keeping-.+", losses=(-400, 0)),
    HIGHWAY,
    FETCH,
    replace(REACHED, ids=r"Fetch\w+Dense-v4", losses=(-5, 0)),
    replace(REACHED, ids=r"Hand(Reach(?=-v3)|Manipulate\w+(?<!Dense)(?=-v1))-v\d", losses=(-1, 0)),
    replace(REACHED, ids=r"HandReachDense-v3|HandManipulate\w+Dense-v1", losses=(-50, 0)),
    replace(REACHED, ids=r"AdroitHand\w+Sparse-v1", losses=(-0.1, 0)),
    replace(REACHED, ids=r"AdroitHand\w+-v1", losses=(-10, 0)),
    replace(REACHED, ids=r"PointMaze\w+-v3|AntMaze\w+-v5", make=hooks.make_maze),
    ROBOTICS,
    *(replace(ALE, ids=f"ALE/({games})-v5", losses=(0, loss)) for games, loss in _ATARI_LOSSES.items()),
    ALE,
    Family(
        "dm-control",
        r"dm_control/(?!lqr|compatibility)[a-z].+",
        ("dm_control", "shimmy"),
        remedy='In a clone of evopolicygym, run: pip install "./benchmarks[dm-control]" '
        "&& pip install --no-deps dm-control",
        registers=".simulators.dm_control",
        own_texts=("dm_control",),
        facts=hooks.dm_control_facts,
        losses=(0, 0),
        seed_bits=32,
    ),
    Family(
        "metaworld",
        r"Meta-World/[a-z-]+-v3",
        ("metaworld",),
        registers=".simulators.metaworld",
        own_texts=("metaworld",),
        facts=lambda env: {"task": env.task},
        losses=(0, 0),
        success="The task is solved at some step of the Episode.",
    ),
    Family(
        "crafter",
        r"Crafter.*",
        ("crafter",),
        registers=".simulators.crafter",
        own_texts=("crafter",),
        losses=(0, -0.9),
    ),
    *(
        replace(VIZDOOM, ids=rf"Vizdoom({names})(-MultiBinary)?-v\d", losses=losses)
        for names, losses in _VIZDOOM_LOSSES.items()
    ),
    VIZDOOM,
    NETHACK,
)

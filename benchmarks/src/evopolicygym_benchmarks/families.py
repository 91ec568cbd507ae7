"""The rows. A task's own row comes before that of its family."""

from dataclasses import replace
from typing import Any

from . import hooks
from .family import Family


def _ended(reward: float, terminated: bool, info: dict[str, Any]) -> bool:
    return terminated


def _ended_with_a_gain(reward: float, terminated: bool, info: dict[str, Any]) -> bool:
    return terminated and reward > 0


def _not_crashed(reward: float, terminated: bool, info: dict[str, Any]) -> bool:
    return not info["crashed"]


# Gymnasium's own environments have good docstrings, and failure scores in the adapter.
CLASSIC = Family("classic-control", r"(CartPole|MountainCar(Continuous)?|Pendulum|Acrobot)-v\d+")
TOY_TEXT = Family("toy-text", r"(Blackjack|FrozenLake(8x8)?|CliffWalking(Slippery)?|Taxi)-v\d+")
BOX2D = Family(
    "box2d", r"(LunarLander(Continuous)?|BipedalWalker(Hardcore)?|CarRacing)-v\d+", ("Box2D", "pygame")
)
MUJOCO = Family(
    "mujoco",
    r"(Ant|HalfCheetah|Hopper|Humanoid(Standup)?|Inverted(Double)?Pendulum|Pusher|Reacher|Swimmer|Walker2d)-v5",
    ("mujoco",),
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
    registers="gymnasium_robotics",
    losses=(0, 0),
)
REACHED = replace(ROBOTICS, success="The goal is met on the last step.")
FETCH = replace(REACHED, ids=r"Fetch[A-Za-z]+(?<!Dense)-v4", losses=(-1, 0))
ALE = Family(
    "ale",
    r"ALE/.+",
    ("ale_py",),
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


FAMILIES = (
    _task(CLASSIC, "Acrobot-v1", success="The tip passes the line.", succeeded=_ended),
    _task(CLASSIC, "MountainCarContinuous-v0", success="The car reaches the flag.", succeeded=_ended),
    _task(
        BOX2D,
        "BipedalWalker-v3",
        success="The walker reaches the end of the course.",
        succeeded=lambda reward, terminated, info: terminated and reward != -100,
    ),
    _task(
        BOX2D,
        "CarRacing-v3",
        success="The lap is finished.",
        succeeded=lambda reward, terminated, info: info.get("lap_finished"),
    ),
    _task(MUJOCO, "Reacher-v5"),
    _task(MUJOCO, "HalfCheetah-v5"),
    _task(MUJOCO, "Ant-v5"),
    _task(MUJOCO, "Pusher-v5"),
    # The paper stops this one at 1,000 steps, short of its own 2,560.
    _task(MINIGRID, "MiniGrid-DoorKey-16x16-v0", "minigrid", step_limit=lambda env: 1000),
    _task(MINIGRID, "MiniGrid-KeyCorridorS4R3-v0", "minigrid"),
    _task(MINIGRID, "MiniGrid-FourRooms-v0", "minigrid"),
    _task(MINIGRID, "MiniGrid-ObstructedMaze-1Q-v1", "minigrid"),
    _task(PARKING, "parking-v0"),
    _task(HIGHWAY, "roundabout-v0", losses=(0, -0.05), success="No collision.", succeeded=_not_crashed),
    _task(FETCH, "FetchPush-v4", "fetch"),
    _task(FETCH, "FetchPickAndPlace-v4", "fetch"),
    CLASSIC,
    TOY_TEXT,
    BOX2D,
    MUJOCO,
    replace(MINIGRID, ids="MiniGrid-Dynamic-Obstacles.+", losses=(0, -1)),
    MINIGRID,
    replace(MINIGRID, ids="BabyAI-.+", step_limit=hooks.babyai_limit),
    PARKING,
    HIGHWAY,
    FETCH,
    replace(REACHED, ids=r"Fetch\w+Dense-v4", losses=(-5, 0)),
    replace(REACHED, ids=r"Hand(Reach(?=-v3)|Manipulate\w+(?<!Dense)(?=-v1))-v\d", losses=(-1, 0)),
    replace(REACHED, ids=r"HandReachDense-v3|HandManipulate\w+Dense-v1", losses=(-50, 0)),
    replace(REACHED, ids=r"AdroitHand\w+Sparse-v1", losses=(-0.1, 0)),
    replace(REACHED, ids=r"AdroitHand\w+-v1", losses=(-10, 0)),
    replace(REACHED, ids=r"PointMaze\w+-v3|AntMaze\w+-v5"),
    ROBOTICS,
    *(replace(ALE, ids=f"ALE/({games})-v5", losses=(0, loss)) for games, loss in _ATARI_LOSSES.items()),
    ALE,
    Family(
        "dm-control",
        r"dm_control/(?!lqr|compatibility)[a-z].+",
        ("dm_control", "shimmy"),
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

"""A game that others wrote: MiniGrid's key-and-door maze, by the Farama Foundation. It needs `minigrid`.

    evopolicygym explore examples/explore/minigrid_maze.py:Maze --horizon 100 --steps 20000

Nothing is planted. The search checks two invariants, and its best Trace is a way through the maze.
"""

import gymnasium

from evopolicygym.explore import Observation


class Maze:
    action_names = ("left", "right", "forward", "pick up", "drop", "toggle")

    def __init__(self, name="MiniGrid-DoorKey-8x8-v0"):
        self.game = gymnasium.make(f"minigrid:{name}").unwrapped

    def reset(self, seed):
        self.game.reset(seed=seed)
        return self.observe(0.0, False)

    def step(self, action, dt):
        _, reward, terminated, _, _ = self.game.step(action)
        return self.observe(reward, terminated)

    def observe(self, reward, terminated):
        game = self.game
        (x, y), things = game.agent_pos, [thing for thing in (*game.grid.grid, game.carrying) if thing]
        door = next(thing for thing in things if thing.type == "door")
        underfoot, holding = game.grid.get(x, y), game.carrying is not None
        finding = ""
        if underfoot and not underfoot.can_overlap():
            finding = f"the agent stands inside a {underfoot.type}"
        elif sum(thing.type == "key" for thing in things) != 1:
            finding = "the key was lost or copied"
        return Observation(
            features=(x, y, game.agent_dir, holding, door.is_locked, door.is_open),
            legal_actions=range(len(self.action_names)),
            coverage=(f"tile:{x},{y}", f"key:{holding}", f"locked:{door.is_locked}", f"open:{door.is_open}"),
            reward=reward,
            outcome="failure" if finding else "success" if terminated else "running",
            finding=finding,
        )

    def close(self):
        self.game.close()

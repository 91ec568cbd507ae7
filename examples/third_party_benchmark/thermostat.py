import random

from evopolicygym.authoring import InvalidAction, SimpleBenchmark, Step


class Room:
    def __init__(self, seed):
        self.random = random.Random(seed)

    def reset(self):
        self.inside, self.outside = self.random.uniform(10, 30), self.random.uniform(0, 15)
        return [self.inside, self.outside]

    def step(self, action):
        if type(action) is not int or action not in (0, 1):
            raise InvalidAction("the Action is 0 (heater off) or 1 (heater on)")
        self.inside += 0.1 * (self.outside - self.inside) + 2.5 * action
        return Step([self.inside, self.outside], -abs(self.inside - 20), terminated=False)


benchmark = SimpleBenchmark(
    Room,
    id="Thermostat-v1",
    description="Hold a room at 20 °C. See [inside, outside]; heat (1) or not (0). Each degree off costs 1.",
    observation_space={"type": "box", "shape": [2], "low": 0, "high": 40},
    action_space={"type": "discrete", "n": 2},
    max_episode_steps=50,
    failure_score=-20 * 50,
)

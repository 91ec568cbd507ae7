from evopolicygym.authoring import SimpleBenchmark, Step


class Tally:
    def __init__(self, seed):
        self.seed = seed

    def reset(self):
        return self.seed % 3

    def step(self, action):
        return Step(0, action - self.seed % 3, terminated=False)


three = {"type": "discrete", "n": 3}
benchmark = SimpleBenchmark(
    Tally, id="Tally-v1", description="Pays.", observation_space=three, action_space=three, max_episode_steps=2
)

# A Policy for Tally-v1 that plays uniformly random legal Actions.
# An Episode has at most 2 steps.
#
# Observation: an int from 0 to 2.
# Action: an int from 0 to 2.
#
# An Action outside its space fails the Episode; it is never clipped.

import random


class Policy:
    def __init__(self, context):
        self.random = random.Random(context.policy_seed)

    def act(self, observation):
        # Return plain Python values; convert NumPy's with .tolist() or .item().
        rng = self.random
        return rng.randint(0, 2)


def make_policy(context):
    """Called once for each Episode. What the Policy keeps on `self` lasts until that Episode ends."""
    return Policy(context)

"""A Policy for CartPole-v1, written by hand: evopolicygym evaluate examples/balance CartPole-v1"""


class Balance:
    def act(self, observation):
        position, velocity, angle, spin = observation
        lean = angle + 0.3 * spin + 0.01 * position + 0.05 * velocity
        return int(lean > 0)  # push toward the side that the pole falls to


def make_policy(context):
    return Balance()

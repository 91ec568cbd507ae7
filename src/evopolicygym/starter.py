"""The Program that a Run starts from: uniformly random legal Actions, with the spaces explained."""

import textwrap

from .authoring import BenchmarkSpec
from .errors import BenchmarkError
from .program import Program
from .spaces import parse, sample_source

_SOURCE = '''\
{header}

import random


class Policy:
    def __init__(self, context):
        self.random = random.Random(context.policy_seed)

    def act(self, observation):
        # Return plain Python values; convert NumPy's with .tolist() or .item().
        rng = self.random
        return {action}


def make_policy(context):
    """Called once for each Episode. What the Policy keeps on `self` lasts until that Episode ends."""
    return Policy(context)
'''


def starter_program(spec: BenchmarkSpec) -> Program:
    actions, action = parse(spec.action_space), sample_source(spec.action_space)
    if actions.legal is not None:
        action = f"rng.choice(observation[{actions.legal!r}])"
    if action is None:
        raise BenchmarkError(
            f"cannot play {spec.id} at random: its Action space, {spec.action_space!r:.120}, is not in the "
            "format of docs/gymnasium.md. Write a policy.py, and give its directory as the Program."
        )
    lines = [
        f"A Policy for {spec.id} that plays uniformly random legal Actions.",
        f"An Episode has at most {spec.max_episode_steps} steps.",
        "",
        *parse(spec.observation_space).explain("Observation"),
        *actions.explain("Action"),
        "",
        "An Action outside its space fails the Episode; it is never clipped.",
    ]
    # A Benchmark's text stays in the comment, whatever characters it holds.
    printable = ("".join(c if c.isprintable() else " " for c in line) for line in lines)
    wrapped = (
        textwrap.fill(line, 100, initial_indent="# ", subsequent_indent="#     ") for line in printable
    )
    header = "\n".join(line or "#" for line in wrapped)
    return Program({"policy.py": _SOURCE.format(header=header, action=action).encode()})

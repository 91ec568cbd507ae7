"""The text of a `policy.py`."""

import textwrap
from dataclasses import dataclass

from ..spaces import block
from .spaces import Actions, Array, Observations

_POLICY = '''\
"""{title}. Written by the optimizer."""

import math
import random
{imports}
GAIN = {gain:.4g}  # the share of its range that a float Action uses
NOISE = {noise:.4g}  # the standard deviation of what is added to each output
{body}

def features(observation):
    return {features}


def action(outputs):
    return {action}

{helpers}
class Policy:
    def __init__(self, context):
        self.random = random.Random(context.policy_seed)
        self.step = 0

    def act(self, observation):
        outputs = respond(features(observation), self.step)
        self.step += 1
        if NOISE:
            outputs = [self.random.gauss(output, NOISE) for output in outputs]
        return {choice}


def make_policy(context):
    return Policy(context)
'''

_HELPERS = {
    "real": """
def real(output, low, high):
    return min(high, max(low, (low + high + GAIN * math.tanh(output) * (high - low)) / 2))
""",
    "whole": """
def whole(output, low, high):
    return low + int(min(high - low, (math.tanh(output) + 1) / 2 * (high - low + 1)))
""",
    "strongest": """
def strongest(outputs):
    return outputs.index(max(outputs))
""",
}


@dataclass(frozen=True)
class Writer:
    observations: Observations
    actions: Actions

    def policy(self, title: str, body: str, gain: float = 1, noise: float = 0) -> str:
        """`body` defines `respond(x, step)`, which gives the outputs for the features `x`."""
        action, choice = self.actions.source, "action(outputs)"
        if self.actions.legal:
            choice = f"min(observation[{self.actions.legal!r}], key=lambda legal: abs(legal - {choice}))"
        return _POLICY.format(
            title=title,
            imports="\nimport numpy\n" if self.observations.needs_numpy or "numpy." in body else "",
            gain=gain,
            noise=noise,
            body=body,
            features=self.observations.source,
            action=action,
            choice=choice,
            helpers="".join(f"{text}\n" for name, text in _HELPERS.items() if f"{name}(" in action),
        )


def literal(numbers: Array, indent: str = "") -> str:
    """A vector or a matrix as nested lists."""
    if numbers.ndim == 1:
        text = f"[{', '.join(f'{number:.6g}' for number in numbers.tolist())}]"
        return textwrap.fill(text, 100, subsequent_indent=indent + " ", break_on_hyphens=False)
    return block("[]", [literal(row, indent + "    ") for row in numbers], indent)

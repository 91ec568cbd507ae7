"""The random generators that a simulator draws from without having seeded them."""

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .._base.digests import derive_seed
from .sharing import GENERATORS

# The states that open blocks have replaced. The last block to end restores the first, on any thread.
_replaced: list[tuple[Any, Any, Any]] = []

_PAST_ANY_SEED = 2**64  # NumPy's own entropy has 128 bits, and the seeds of `seed_spaces` have 65


@contextmanager
def seeded_globals(environment_seed: int) -> Iterator[None]:
    """Seed `random`, `numpy.random` and, where it is loaded, torch. Afterwards they are as they were."""
    import numpy.random

    # A seed of their own, or they would repeat the draws of a `random.Random(environment_seed)`.
    seed, torch = derive_seed("global-generators/v1", environment_seed), _torch()
    with GENERATORS.entering():
        _replaced.append(
            (random.getstate(), numpy.random.get_state(legacy=False), torch and torch.get_state())
        )
        random.seed(seed)
        numpy.random.seed(divmod(derive_seed("numpy-generator/v1", environment_seed), 2**32))
        if torch:
            torch.manual_seed(seed)
    try:
        yield
    finally:
        with GENERATORS.leaving():
            python_state, numpy_state, torch_state = _replaced.pop()
            random.setstate(python_state)
            numpy.random.set_state(numpy_state)
            if torch_state is not None:
                _torch().set_state(torch_state)


def _torch() -> Any:
    return getattr(sys.modules.get("torch"), "default_generator", None)


def were_used(environment_seed: int) -> bool:
    """Whether the global generators may have left the state that `seeded_globals` gave them."""
    import numpy.random

    def state() -> str:
        return repr((random.getstate(), numpy.random.get_state(legacy=False)))

    now = state()
    with seeded_globals(environment_seed):
        return now != state() or _torch() is not None


def seed_spaces(holders: list[object], environment_seed: int) -> None:
    """Seed the Gymnasium spaces and environments among the holders and their attributes.

    One that its author has seeded stays as it is.
    """
    if not (gymnasium := sys.modules.get("gymnasium")):
        return
    scopes = [scope for holder in holders for scope in (holder, *type(holder).__mro__)]
    values = [*holders, *(value for scope in scopes for value in getattr(scope, "__dict__", {}).values())]
    owners = {id(value): value for value in values if isinstance(value, (gymnasium.Space, gymnasium.Env))}
    for number, owner in enumerate(owners.values()):
        if isinstance(owner, gymnasium.Wrapper) or _seeded_by_its_author(owner):
            continue
        seed = _PAST_ANY_SEED + derive_seed("spaces/v1", environment_seed, number)
        if isinstance(owner, gymnasium.Space):
            owner.seed(seed)
        else:  # its `reset` may forget to call that of `gymnasium.Env`
            owner._np_random, _ = gymnasium.utils.seeding.np_random(seed)


def _seeded_by_its_author(owner: object) -> bool:
    if (generator := getattr(owner, "_np_random", None)) is None:
        return False
    sequence = getattr(getattr(generator, "bit_generator", None), "seed_seq", None)
    entropy = getattr(sequence, "entropy", None)
    return not isinstance(entropy, int) or entropy < _PAST_ANY_SEED

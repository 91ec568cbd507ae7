"""A Policy's random generators follow from its seed. Templates import this, so it stays small."""

import importlib.util
import random
import sys
from collections.abc import Callable
from typing import Any


def seed_generators(seed: int) -> None:
    """Seed the global generators, and those that the Policy creates with no seed."""
    random.seed(seed)
    entropy, reseed = random.Random(2**64 + seed).getrandbits, random.Random.seed

    def seed_from_entropy(self: random.Random, a: Any = None, version: int = 2) -> None:
        reseed(self, entropy(128) if a is None else a, version)

    def seed_numpy(generators: Any) -> None:
        generators.seed([seed & 0xFFFFFFFF, seed >> 32])
        generators.bit_generator.randbits = entropy

    def seed_torch(torch: Any) -> None:
        torch.default_generator.manual_seed(seed)

    random.Random.seed = seed_from_entropy  # type: ignore[method-assign]
    seeders = {"numpy.random": seed_numpy, "torch": seed_torch}
    for name in seeders.keys() & sys.modules.keys():
        seeders.pop(name)(sys.modules[name])
    sys.meta_path.insert(0, _OnImport(seeders))


class _OnImport:
    """Seeds a library that the template has not imported, as when a Program unpickles a model."""

    def __init__(self, seeders: dict[str, Callable[[Any], None]]) -> None:
        self._seeders = seeders

    def find_spec(self, name: str, path: object = None, target: object = None) -> Any:
        if not (seed := self._seeders.pop(name, None)):
            return None
        spec: Any = importlib.util.find_spec(name)
        self._seeders[name] = seed  # the caller may only be asking whether it is there
        if spec and spec.submodule_search_locations and spec.origin:
            execute = spec.loader.exec_module

            def execute_and_seed(module: Any) -> None:
                execute(module)
                if name != "torch" or hasattr(module, "default_generator"):  # not a Program's own
                    seed(module)

            spec.loader.exec_module = execute_and_seed
        return spec

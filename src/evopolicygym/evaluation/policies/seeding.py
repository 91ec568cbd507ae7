"""A Policy's random generators follow from its seed. Templates import this, so it stays small."""

import importlib.util
import random
import sys
from typing import Any


class Seeder:
    """Seeds the global generators, and those that the Policy creates with no seed.

    A template installs it, so that a fork has little left to do. It is also a finder of modules, to
    seed a library that the template has not imported, as when a Program unpickles a model.
    """

    def __init__(self) -> None:
        self._seed = 0
        self._entropy: random.Random | None = None
        self._libraries = {"numpy.random": self._seed_numpy, "torch": self._seed_torch}

    def install(self) -> None:
        reseed = random.Random.seed

        def seed_from_entropy(generator: random.Random, a: Any = None, version: int = 2) -> None:
            reseed(generator, self._draw(128) if a is None else a, version)

        random.Random.seed = seed_from_entropy  # type: ignore[method-assign,assignment]
        sys.meta_path.insert(0, self)

    def seed(self, seed: int) -> None:
        self._seed = seed
        random.seed(seed)
        for name, seed_library in self._libraries.items():
            if name in sys.modules:
                seed_library(sys.modules[name])

    def find_spec(self, name: str, path: object = None, target: object = None) -> Any:
        if not (seed_library := self._libraries.pop(name, None)):
            return None
        spec: Any = importlib.util.find_spec(name)
        self._libraries[name] = seed_library  # the caller may only be asking whether it is there
        if spec and spec.submodule_search_locations and spec.origin:
            execute = spec.loader.exec_module

            def execute_and_seed(module: Any) -> None:
                execute(module)
                seed_library(module)

            spec.loader.exec_module = execute_and_seed
        return spec

    def _draw(self, bits: int) -> int:
        self._entropy = self._entropy or random.Random(2**64 + self._seed)
        return self._entropy.getrandbits(bits)

    def _seed_numpy(self, generators: Any) -> None:
        generators.seed([self._seed & 0xFFFFFFFF, self._seed >> 32])
        generators.bit_generator.randbits = self._draw

    def _seed_torch(self, torch: Any) -> None:
        if hasattr(torch, "default_generator"):  # a Program may have a package of that name
            torch.default_generator.manual_seed(self._seed)


SEEDER = Seeder()

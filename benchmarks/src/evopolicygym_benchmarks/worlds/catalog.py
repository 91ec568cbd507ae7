"""The Worlds by id. One is imported only when it is built."""

import importlib
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from .world import World, world_id

NAMES = ("Plant", "Workshop", "Cavern", "Arcade", "Depot", "Market", "Duel", "Console")


def _build(name: str, /, **options: Any) -> World[Any]:
    kind: type[World[Any]] = getattr(importlib.import_module(f".{name.lower()}", __package__), name)
    return kind(**options)


WORLDS: Mapping[str, Callable[..., World[Any]]] = {world_id(name): partial(_build, name) for name in NAMES}
SUITE = tuple(WORLDS)

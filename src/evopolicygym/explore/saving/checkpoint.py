"""What a later search needs in order to go on from an earlier one."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import msgspec

from ..._base.fields import Count
from ..trace import Route
from ..versioned import SeedText, Versioned


@dataclass(frozen=True)
class Checkpoint(Versioned):
    """It holds ways to states and not the states, so that it outlasts a change to the application."""

    schema: ClassVar[str] = "evopolicygym/search/v1"

    episodes: int = 0
    steps: int = 0
    labels: tuple[str, ...] = ()
    code: tuple[str, ...] = ()
    routes: tuple[Route, ...] = ()

    def _to_document(self) -> dict[str, Any]:
        return vars(self) | {
            "routes": [{"seed": str(seed), "script": script} for seed, script in self.routes]
        }

    @classmethod
    def _from_document(cls, document: dict[str, Any]) -> Self:
        stored = msgspec.convert(document, _StoredCheckpoint)
        routes = tuple(Route(int(route.seed), route.script) for route in stored.routes)
        return cls(stored.episodes, stored.steps, stored.labels, stored.code, routes)


class _StoredRoute(msgspec.Struct, forbid_unknown_fields=True):
    seed: SeedText
    script: tuple[int | str | tuple[int | str, int | str], ...]


class _StoredCheckpoint(msgspec.Struct, forbid_unknown_fields=True):
    episodes: Count
    steps: Count
    labels: tuple[str, ...]
    code: tuple[str, ...]
    routes: list[_StoredRoute]

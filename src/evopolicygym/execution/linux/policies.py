"""How a template confines itself and its forks. Templates import this, so it stays small."""

import resource

from . import syscalls


class ConfinedPolicies:
    def __init__(
        self,
        rules: list[tuple[str, int]] | None,
        landlock: int,
        limits: dict[str, int],
        shared: bytes,
        own: bytes,
    ) -> None:
        """`rules` of None leave files open. `shared` is the template's filter, and `own` each fork's."""
        self._rules, self._limits, self._filters = rules, limits, (shared, own)
        self._landlock = landlock

    def enter(self) -> None:
        syscalls.drop_privileges()
        syscalls.restrict(self._rules, self._landlock)
        for name, most in self._limits.items():
            limit = getattr(resource, f"RLIMIT_{name}")
            _, hard = resource.getrlimit(limit)
            if hard != resource.RLIM_INFINITY:
                most = min(most, hard)
            resource.setrlimit(limit, (most, most))

    def seal(self) -> None:
        shared, self._own = map(syscalls.Filter, self._filters)
        shared.load()

    def enter_fork(self) -> None:
        syscalls.die_with_parent()
        self._own.load()

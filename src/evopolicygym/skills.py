"""Skills: read-only guidance that a Run puts in its Agent's workspace. Policies never see them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Self

from ._base.files import StrPath
from ._base.snapshot import ProgramLimits, Snapshot, capture, is_safe_path
from .errors import AgentSkillError, ProgramError

__all__ = ["AgentSkill"]


class AgentSkill(Snapshot):
    name: str
    _tag = "agent-skill/v1"

    def __init__(self, name: str, contents: Mapping[str, bytes | str]) -> None:
        if "/" in name or not is_safe_path(name):
            raise AgentSkillError(f"{name!r} cannot be the name of a skill's folder")
        if "SKILL.md" not in contents:
            raise AgentSkillError(f"the skill {name!r} needs a SKILL.md at the top of its directory")
        super().__init__(contents)
        self.__dict__.update(name=name, _header=(name,))

    @classmethod
    def from_directory(cls, path: StrPath) -> Self:
        """Capture a folder with a `SKILL.md`, by the rules for Programs. The folder gives the name."""
        try:
            return cls(Path(path).resolve().name, capture(path, ProgramLimits()))
        except ProgramError as error:
            raise AgentSkillError(f"cannot read the skill: {error}") from error

"""Files that a Benchmark publishes with its Feedback."""

from dataclasses import dataclass, field
from typing import Literal

from ._base.fields import Checked, Text
from ._base.snapshot import is_safe_path
from .errors import ConfigError

__all__ = [
    "ARTIFACT_MAX_BYTES",
    "FEEDBACK_MAX_ARTIFACTS",
    "FEEDBACK_MAX_ARTIFACT_BYTES",
    "Artifact",
    "ArtifactRetention",
]

ARTIFACT_MAX_BYTES = 16 * 2**20
FEEDBACK_MAX_ARTIFACTS = 1024
FEEDBACK_MAX_ARTIFACT_BYTES = 2**30

type ArtifactRetention = Literal["permanent", "bulk"]


@dataclass(frozen=True)
class Artifact(Checked):
    """One file. A Run deletes its oldest "bulk" artifacts when they pass its byte limit."""

    name: Text
    media_type: Text
    content: bytes = field(repr=False)
    retention: ArtifactRetention = "permanent"

    def __post_init__(self) -> None:
        super().__post_init__()
        if not is_safe_path(self.name):
            raise ConfigError(f"the artifact name {self.name!r:.80} is not a safe, relative POSIX path")
        if self.size > ARTIFACT_MAX_BYTES:
            raise ConfigError(f"{self.name!r} has {self.size:,} bytes; the limit is {ARTIFACT_MAX_BYTES:,}")

    @property
    def size(self) -> int:
        return len(self.content)

    def read_bytes(self) -> bytes:
        return self.content

"""The Agent's folder. The Host's part of it is derived from the record, and nothing in it is trusted."""

import os
import shutil
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from .._base.files import remove_tree
from .._base.json_values import pretty, to_json
from .._base.snapshot import ProgramLimits, capture
from .._base.text import last_lines
from ..program import Program
from ..record.events import StoredArtifact, SubmissionPublished
from ..record.reader import Record

FEEDBACK_SCHEMA = "evopolicygym/feedback/v2"
_OUTPUT_CHARACTERS = 400
_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


def feedback_path(submission_id: str) -> str:
    return f"feedback/submissions/{submission_id}/feedback.json"


def log_path(episode_index: int) -> str:
    return f"logs/episode-{episode_index}.log"


class Workspace:
    """Opening one lays it out anew, keeping `program/` and `analysis/`. No Agent may be running then."""

    def __init__(self, record: Record) -> None:
        self._record, self.path = record, record.path / "workspace"
        self._staging = record.path / ".staging"
        self._bulk: deque[tuple[SubmissionPublished, int]] = deque()
        self._bulk_bytes = 0
        for path in (self._staging, *([] if _is_folder(self.path) else [self.path])):
            remove_tree(path)
            path.mkdir()
        self._lay_out()
        with self.held():
            for submission in record.state.submissions.values():
                self.publish(submission)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Around all publishing. Meanwhile, a folder that the Agent replaces with a link leads nowhere."""
        with ExitStack() as stack:
            self._feedback = os.open(self.path / "feedback", _FOLDER)
            stack.callback(os.close, self._feedback)
            self._submissions = os.open("submissions", _FOLDER, dir_fd=self._feedback)
            stack.callback(os.close, self._submissions)
            self._staging.mkdir(exist_ok=True)
            stack.callback(remove_tree, self._staging)
            yield

    def _lay_out(self) -> None:
        for name in ("program", "analysis", "feedback", "skills"):
            if name in ("feedback", "skills") or not _is_folder(self.path / name):
                remove_tree(self.path / name)
        if not (self.path / "program").exists():
            latest = next(reversed(self._record.state.submissions), None)
            self._record.program(latest).write_to(self._staging / "program")
            (self._staging / "program").rename(self.path / "program")
        (self.path / "analysis").mkdir(exist_ok=True)
        (self.path / "feedback" / "submissions").mkdir(parents=True)
        for skill in self._record.skills():
            skill.write_to(self.path / "skills" / skill.name)

    def capture(self) -> Program:
        return Program(capture(self.path / "program", ProgramLimits(), follow_root=False))

    def publish(self, submission: SubmissionPublished) -> None:
        """Build the Feedback out of sight, and move it in at one stroke."""
        if self._record.state.config.blind:
            return
        name, folder = submission.submission_id, self._staging / submission.submission_id
        folder.mkdir()
        retained = {path: file for path, file in _files(submission).items() if self._record.has(name, file)}
        for path, file in retained.items():
            _link(self._record.store_of(name, file).path(file.sha256), folder / path)
        head = {
            "schema": FEEDBACK_SCHEMA,
            "submission_id": name,
            "program_digest": submission.program.digest,
            "score": submission.evaluation.score,
        }
        (folder / "feedback.json").write_bytes(pretty(head | self._body(submission)))
        (latest := self._staging / "latest.json").write_bytes(
            pretty(head | {"feedback": feedback_path(name).removeprefix("feedback/")})
        )
        os.rename(folder, name, dst_dir_fd=self._submissions)
        os.rename(latest, latest.name, dst_dir_fd=self._feedback)
        self._evict(submission, sum(file.size for file in retained.values() if file.retention == "bulk"))

    def _body(self, submission: SubmissionPublished) -> dict[str, Any]:
        told, logs = self._record.state.config.policy_details, {log.name for log in submission.logs}
        return {
            "content": to_json(self._record.content(submission.evaluation)),
            "episode_indices": submission.episode_indices,
            "episodes_used": len(submission.episode_indices),
            "episodes_remaining": submission.episodes_remaining,
            "episodes": [
                {
                    "episode_index": index,
                    "status": episode.status,
                    "reward": episode.reward,
                    "steps": episode.steps,
                    "failure": episode.failure,
                    "detail": episode.detail if told else None,
                    **(_printed(index, episode.output, logs) if told else {}),
                }
                for index, episode in zip(
                    submission.episode_indices, submission.evaluation.episodes, strict=True
                )
            ],
            "artifacts": [
                {
                    "name": artifact.name,
                    "path": f"artifacts/{artifact.name}",
                    "media_type": artifact.media_type,
                    "retention": artifact.retention,
                    "sha256": artifact.sha256,
                    "size": artifact.size,
                }
                for artifact in submission.artifacts
            ],
        }

    def _evict(self, newest: SubmissionPublished, size: int) -> None:
        self._bulk_bytes += size
        while self._bulk and self._bulk_bytes > self._record.state.config.bulk_feedback_retention_bytes:
            oldest, freed = self._bulk.popleft()
            self._bulk_bytes -= freed
            remove_tree(self._record.bulk(oldest.submission_id).folder)
            for path, file in _files(oldest).items():
                if file.retention == "bulk":
                    with suppress(OSError):
                        _unlink(self._submissions, f"{oldest.submission_id}/{path}")
        if size:
            self._bulk.append((newest, size))


def _files(submission: SubmissionPublished) -> dict[str, StoredArtifact]:
    """By their paths in the Submission's folder."""
    artifacts = {f"artifacts/{artifact.name}": artifact for artifact in submission.artifacts}
    return artifacts | {log.name: log for log in submission.logs}


def _printed(index: int, output: str, logs: set[str]) -> dict[str, str]:
    if log_path(index) in logs:
        return {"output": last_lines(output, _OUTPUT_CHARACTERS), "log": log_path(index)}
    return {"output": output} if output else {}


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _link(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(source, target)
    except OSError:  # a file system without hard links, or a file with too many
        shutil.copyfile(source, target)


def _unlink(folder: int, path: str) -> None:
    """Remove a file below `folder` without passing through a link."""
    first, _, rest = path.partition("/")
    if not rest:
        return os.unlink(first, dir_fd=folder)
    inner = os.open(first, _FOLDER, dir_fd=folder)
    try:
        return _unlink(inner, rest)
    finally:
        os.close(inner)

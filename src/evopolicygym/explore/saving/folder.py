"""The folder in which a search keeps its findings, and from which it resumes."""

import os
from dataclasses import dataclass
from pathlib import Path

from ..._base.files import replace_file, sync
from ...errors import ConfigError
from ..learning.network import Network
from ..trace import Trace
from .checkpoint import Checkpoint
from .regression import name_of, regression_test

_FINDING_FILES = f"*_{'[0-9a-f]' * 8}.json"


@dataclass(frozen=True)
class Evidence:
    """What an environment adds to a finding."""

    screenshot: bytes  # a PNG file
    test: str


class Folder:
    """With `tests_for`, a reference such as `game.py:Game`, each finding gets a regression test too."""

    def __init__(self, path: str | os.PathLike[str], *, tests_for: str | None = None) -> None:
        self.path, self._tests_for = Path(path), tests_for
        self.best, self.network = self.path / "best.json", self.path / "network.json"
        self._checkpoint = self.path / "search.json"
        self.tests: dict[str, Path] = {}  # by finding

    def trace(self, finding: str) -> Path:
        return self.path / f"{name_of(finding)}.json"

    def screenshot(self, finding: str) -> Path:
        return self.path / f"{name_of(finding)}.png"

    def begin(self) -> None:
        """Start afresh. To have forgotten `resume` once does not cost a night's search."""
        self.path.mkdir(parents=True, exist_ok=True)
        if self._checkpoint.exists():
            self._checkpoint.replace(self.path / "search.previous.json")
        self.save_checkpoint(Checkpoint())

    def load_checkpoint(self) -> Checkpoint:
        if not self._checkpoint.exists():
            raise ConfigError(f"{self.path} has no {self._checkpoint.name}, so there is no search to resume")
        return Checkpoint.load(self._checkpoint)

    def load_findings(self) -> list[Trace]:
        traces = [Trace.load(path) for path in sorted(self.path.glob(_FINDING_FILES))]
        return [trace for trace in traces if trace.finding]

    def save_checkpoint(self, checkpoint: Checkpoint) -> None:
        checkpoint.save(self._checkpoint)

    def save_results(self, best: Trace, network: Network) -> None:
        best.save(self.best)
        network.save(self.network)

    def save_finding(self, trace: Trace, longer: Trace | None, evidence: Evidence | None) -> None:
        """Save a finding, in the place of the `longer` way to it."""
        trace.save(self.trace(trace.finding))
        sync(self.trace(trace.finding))
        sync(self.path)
        if evidence:
            if evidence.screenshot:
                replace_file(self.screenshot(trace.finding), evidence.screenshot)
            self._save_test(trace.finding, evidence.test, None)
        elif factory := self._tests_for:
            outdated = regression_test(longer, factory, directory=self.path) if longer else None
            self._save_test(trace.finding, regression_test(trace, factory, directory=self.path), outdated)

    def find_test(self, finding: str) -> Path | None:
        """The test that this search saved for a finding, or else that of an earlier search."""
        return self.tests.get(finding) or next(iter(self._stored_tests(finding)), None)

    def _stored_tests(self, finding: str) -> dict[Path, str]:
        paths = sorted(self.path.glob(f"test_{name_of(finding)}*.py"))
        return {path: path.read_text("utf-8", errors="replace") for path in paths}

    def _save_test(self, finding: str, source: str, outdated: str | None) -> None:
        """A test that differs may be edited, or guard another way to the bug: leave it, and add one."""
        stored, name = self._stored_tests(finding), f"test_{name_of(finding)}"
        same = [path for path in stored if stored[path] == source]
        replaced = [path for path in stored if stored[path] == outdated]
        numbered = [self.path / f"{name}_{number}.py" for number in range(2, len(stored) + 2)]
        free = [path for path in (self.path / f"{name}.py", *numbered) if path not in stored]
        path = self.tests[finding] = (same + replaced + free)[0]
        replace_file(path, source.encode())
        for other in set(replaced) - {path}:
            other.unlink()

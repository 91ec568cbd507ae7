"""A driven Run as a model's tools. Their signatures and docstrings are what the model reads."""

from abc import ABC, abstractmethod

from ...errors import SessionError
from .driver import DrivenRun
from .shell import bounded
from .transcript import as_text

HOW_TO_CALL = (
    "\n# Your tools\n\nReach the workspace only through the tools `write`, `read` and `shell`. The tools "
    "`submit` and `finish` do what those commands do; the other commands work in `shell`.\n"
)


class Tools(ABC):
    """Each public method is a tool. A refused request raises `SessionError`, with words for the model."""

    @property
    @abstractmethod
    def session(self) -> DrivenRun: ...

    def write(self, path: str, content: str) -> str:
        """Write a file in program/ or analysis/.

        Args:
            path: Such as program/policy.py.
            content: The whole text of the file.
        """
        self.session.write(path, content)
        return as_text(None)

    def read(self, path: str) -> str:
        """Read a text file of the workspace. Of a long one, the start and the end.

        Args:
            path: Such as feedback/latest.json.
        """
        return bounded(self.session.read(path).encode())

    def shell(self, command: str, timeout: float = 60) -> str:
        """Run a shell command in the workspace. Files last; variables and processes do not.

        Args:
            command: A line or a script for bash.
            timeout: Seconds, at most 600.
        """
        done = self.session.shell(command, min(timeout, 600))
        return f"{done.output}\n[exit status {done.status}]".lstrip("\n") if done.status else done.output

    def submit(self, episodes: str, note: str = "") -> str:
        """Play program/ on Episodes of the pool, and get the score. Each Episode costs budget.

        Args:
            episodes: Indices, such as 0:2,4 for 0, 1 and 4.
            note: Your reason, for the record.
        """
        self.session.submit(episodes, note=note)
        return as_text(self.session.last_answer)

    def finish(self, ids: list[str] | None = None) -> str:
        """Name your best Submissions, and end the Run.

        Args:
            ids: Such as submission-000001. By default, those with the best scores.
        """
        if not self.session.status().submission_count:
            raise SessionError("invalid_request", "Nothing has been submitted yet. Call submit first.")
        self.session.finish(ids or ())
        return "The Run is over. Stop now."  # the held-out score is the operator's

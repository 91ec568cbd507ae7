"""How a Run stands, told through a file, as the Run may be on another machine."""

from pathlib import Path

from ..run import ConsoleProgress, RunEvent


class StatusFile:
    """The Run's observer writes it, beside the usual log. The Experiment reads it."""

    def __init__(self, path: Path) -> None:
        self._path, self._console = path, ConsoleProgress()

    def on_event(self, event: RunEvent) -> None:
        self._console.on_event(event)
        self._path.write_text(self._console.latest, "utf-8")

    def read(self) -> str:
        try:
            return self._path.read_text("utf-8", errors="replace")
        except FileNotFoundError:
            return "starting"

    def remove(self) -> None:
        self._path.unlink(missing_ok=True)

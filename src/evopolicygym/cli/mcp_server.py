"""A driven Run's tools over the Model Context Protocol."""

import functools
import io
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import PurePath
from typing import Any

import PIL.Image
from mcp.server.mcpserver import Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError

from .._base.version import __version__
from ..errors import EvoPolicyGymError, SessionError
from ..run import DrivenRun
from ..run.driven.tools import HOW_TO_CALL, Tools
from ..run.driven.transcript import as_text

_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".gif": "GIF", ".webp": "WEBP"}
# A provider refuses a whole request for one picture that is larger.
_PICTURE_BYTES, _PICTURE_SIDE = 3 * 2**20, 8000
_PICTURES_WITH_A_SCORE = 4
_INSTRUCTIONS = "These tools are one Run, in which you write a Policy. Call `task` first, and `finish` last."


class ServedRun(Tools):
    """The Run opens with the first call, as clients also start a server only to list its tools."""

    def __init__(self, open_run: Callable[[], DrivenRun]) -> None:
        self._open_run, self._lock = open_run, threading.RLock()
        self.opened: DrivenRun | None = None

    @property
    def session(self) -> DrivenRun:
        with self._lock:
            self.opened = self.opened or self._open_run()
            return self.opened

    def serve(self) -> None:
        """On stdin and stdout, until the client leaves."""
        server = MCPServer(
            "evopolicygym", instructions=_INSTRUCTIONS, version=__version__, log_level="WARNING"
        )
        server.add_tool(self._tool(self._read), "read", structured_output=False)
        server.add_tool(
            self._tool(self._submit), "submit", None, self.submit.__doc__, structured_output=False
        )
        for method in (self.task, self.write, self.shell, self.finish):
            server.add_tool(self._tool(method), structured_output=False)
        server.run()

    def task(self) -> str:
        """What to do, the rules and the Benchmark. Read this first."""
        return self.session.task + HOW_TO_CALL

    def _read(self, path: str) -> str | Image:
        """Read a text file of the workspace, or look at a picture. Of a long text, the start and the end."""
        if PurePath(path).suffix.lower() not in _FORMATS:
            return self.read(path)
        if picture := _picture(self.session.read_bytes(path)):
            return picture
        limits = f"{_PICTURE_BYTES >> 20} MiB and {_PICTURE_SIDE} pixels a side"
        raise SessionError("invalid_request", f"That is no picture of at most {limits}.")

    def _submit(self, episodes: str, note: str = "") -> list[str | Image]:
        submission = self.session.submit(episodes, note=note)
        parts: list[str | Image] = [as_text(self.session.last_answer)]
        artifacts = submission.feedback.artifacts if submission else ()
        for artifact in [a for a in artifacts if a.media_type.startswith("image/")][:_PICTURES_WITH_A_SCORE]:
            if picture := _picture(artifact.content):
                parts += [f"artifacts/{artifact.name}", picture]
        return parts

    def _tool(self, method: Callable[..., Any]) -> Callable[..., Any]:
        """Calls take turns. The SDK shows the model the text of no error but its own."""

        @functools.wraps(method)
        def call(**arguments: Any) -> Any:
            try:
                with self._lock:
                    return method(**arguments)
            except SessionError as refused:
                raise ToolError(f"{refused.code}: {refused}") from refused
            except EvoPolicyGymError as error:
                raise ToolError(str(error)) from error

        return call


def _picture(content: bytes) -> Image | None:
    """Only the header is parsed, as the Agent may have written the file."""
    with (
        suppress(OSError, ValueError, PIL.Image.DecompressionBombError),
        PIL.Image.open(io.BytesIO(content), formats=list(_FORMATS.values())) as opened,
    ):
        if len(content) <= _PICTURE_BYTES and max(opened.size) <= _PICTURE_SIDE:
            return Image(data=content, format=opened.format)
    return None

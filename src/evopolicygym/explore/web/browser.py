"""A Chromium that can reach only some origins, and that is killed when a page hangs."""

import shutil
import socket
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING

import psutil

from ..._base.outputs import require_extra
from ..errors import ExploreError
from .site import Origin, is_loopback

if TYPE_CHECKING:
    from playwright.sync_api import Playwright

# The first has no windows to draw, and needs a third less processor time.
_NAMES = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_OFF = (
    # A new frame or process for each document
    *("RenderDocument", "ProactivelySwapBrowsingInstance", "BackForwardCache"),
    # The browser's own windows, some of which are pages too
    *("InitialWebUI", "PreloadTopChromeWebUI", "WebUIOmniboxPopup", "WebUIOmniboxAimPopup"),
    *("WebUIOmniboxFullPopup", "WebUIReloadButton", "AimEnabled", "LensOverlay", "Translate", "MediaRouter"),
    # This list replaces Playwright's, which has these
    *("HttpsUpgrades", "PaintHolding", "OptimizationHints", "AvoidUnnecessaryBeforeUnloadCheckSync"),
)
FLAGS = (
    # Loading is most of a search's work, and these halve it.
    f"--disable-features={','.join(_OFF)}",
    *(
        "--kiosk",
        "--process-per-site",
        "--disable-site-isolation-trials",
        "--in-process-gpu",
        "--disable-gpu",
    ),
    "--disable-smooth-scrolling",
    # These would go round the proxy.
    "--disable-quic",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
)
_POLL_SECONDS = 0.2
PATIENCE = 6  # a page that uses no processor gets this many times as long: the machine may be busy


class Stuck(Exception):
    """The page did not answer, and its browser is gone."""


class Browser:
    def __init__(self, origins: Sequence[Origin]) -> None:
        require_extra("web", "playwright")
        program = find_chromium()
        self._call: tuple[float, float] | None = None  # the start and the limit of the one under way
        self._closed = threading.Event()
        self.killed = False
        with ExitStack() as stack:
            fenced = stack.enter_context(fence(origins))
            browser = stack.enter_context(_driver()).chromium.launch(
                executable_path=program,
                args=[*FLAGS, *fenced],
                handle_sigint=False,  # after Ctrl-C, findings are still to be shrunk
            )
            processes = browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")["processInfo"]
            self._process = psutil.Process(next(p["id"] for p in processes if p["type"] == "browser"))
            stack.callback(self.kill)
            self.context = browser.new_context(
                viewport={"width": 1024, "height": 768},
                locale="en-US",
                timezone_id="UTC",
                reduced_motion="reduce",
                accept_downloads=False,
                ignore_https_errors=all(is_loopback(origin.host) for origin in origins),  # self-signed
            )
            self._resources = stack.pop_all()
        threading.Thread(target=self._watch, daemon=True).start()

    def close(self) -> None:
        self._resources.close()

    def kill(self) -> None:
        """Playwright's calls have no time limit while a script loops, but they all end with the browser."""
        self.killed = True
        self._closed.set()
        for process in [*self._helpers(), self._process]:
            with suppress(psutil.Error):
                process.kill()

    @contextmanager
    def watched(self, seconds: float) -> Iterator[None]:
        """Raise `Stuck` if the page computes for longer than `seconds` within this."""
        self._call = time.monotonic(), seconds
        try:
            yield
        except Exception as error:
            if self.killed:
                raise Stuck from error
            raise
        finally:
            self._call = None
        if self.killed:
            raise Stuck

    def _watch(self) -> None:
        timed, before = None, {}
        while not self._closed.wait(_POLL_SECONDS):
            if not (call := self._call) or time.monotonic() - call[0] < _POLL_SECONDS:
                continue
            (start, limit), now = call, self._processor_times()
            if call is not timed:
                timed, before = call, now
            busy = max((now[process] - before.get(process, 0) for process in now), default=0)
            if self._call is call and (busy > limit or time.monotonic() - start > PATIENCE * limit):
                self.kill()

    def _processor_times(self) -> dict[int, float]:
        times = {}
        for process in self._helpers():
            with suppress(psutil.Error):
                times[process.pid] = sum(process.cpu_times()[:2])
        return times

    def _helpers(self) -> list[psutil.Process]:
        try:
            return self._process.children(recursive=True)
        except psutil.Error:
            return []


def find_chromium() -> str:
    if not (program := next(filter(None, map(shutil.which, _NAMES)), None)):
        raise ExploreError(f"web pages need Chromium on PATH, under one of the names {', '.join(_NAMES)}")
    return program


@contextmanager
def fence(origins: Sequence[Origin]) -> Iterator[list[str]]:
    """Flags that send all traffic but that for `origins` to a proxy that is not there, and look up no name.

    Unlike a filter on requests, this also holds for redirects, WebSockets, workers and Chromium itself.
    """
    direct = ["<-loopback>"]  # without this, loopback and link-local addresses bypass any proxy
    for origin in origins:
        direct += [f"{scheme}://{origin.authority}" for scheme in (origin.scheme, origin.socket_scheme)]
    hosts = dict.fromkeys(["127.0.0.1", *(origin.host for origin in origins)])
    with socket.socket() as dead_end:
        dead_end.bind(("127.0.0.1", 0))  # and never listens
        yield [
            f"--proxy-server=http://127.0.0.1:{dead_end.getsockname()[1]}",
            f"--proxy-bypass-list={';'.join(direct)}",
            f"--host-resolver-rules=MAP * ~NOTFOUND, {', '.join(f'EXCLUDE {host}' for host in hosts)}",
        ]


class _Shared(threading.local):
    playwright: Playwright
    users = 0


_shared = _Shared()


@contextmanager
def _driver() -> Iterator[Playwright]:
    """Playwright runs only once on a thread, so browsers that are open together share it."""
    from playwright.sync_api import sync_playwright

    if not _shared.users:
        _shared.playwright = sync_playwright().start()
    _shared.users += 1
    try:
        yield _shared.playwright
    finally:
        _shared.users -= 1
        if not _shared.users:
            _shared.playwright.stop()

"""One tab of the browser: start it afresh, let it settle, and tell what has gone wrong."""

import json
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from importlib.resources import files
from typing import TYPE_CHECKING, Any
from zlib import crc32

import msgspec

from ..._base.loading import load_source
from ...errors import ConfigError
from ..errors import AdapterError, describe
from .browser import PATIENCE, Browser
from .faults import Fault, Listener
from .site import Site
from .view import View

if TYPE_CHECKING:
    from playwright.sync_api import Dialog, Page

DT = 0.25  # seconds of the page's time in a step
WAIT = 10.0  # and in the action "wait"

_AFTER_LOADING = 0.05  # further seconds of the page's time, whenever it has loaded something
_SHORTEST_PAUSE = 0.01
_MAX_ROUNDS = 50  # of loading in a step
_LOAD_FACTOR = 3  # a page may compute for this many times as long when it starts


class Unreadable(AdapterError):
    """The page has broken something that `controls.js` relies on."""


class Setup:
    """The functions in the user's file."""

    def __init__(self, path: str | None) -> None:
        found = vars(load_source(path)) if path else {}
        self.reset: Callable[[], object] | None = found.get("reset")
        self.log_in: Callable[[Page], object] | None = found.get("log_in")
        self.checks = {
            name: found[name] for name in found if name.startswith("check_") and callable(found[name])
        }
        if path and not (self.reset or self.log_in or self.checks):
            raise ConfigError(f"{path} defines none of reset(), log_in(page) and check_NAME(page)")


class Tab:
    def __init__(self, site: Site) -> None:
        self._site, self._origin, self._setup = site, site.origins[0], Setup(site.setup)
        self.browser = Browser(site.origins)
        try:
            self._open()
        except BaseException:
            self.browser.close()
            raise
        self.episodes, self._beginning = 0, ""
        self.crashed = False
        self.load_faults: dict[str, Fault] = {}  # by text; they are not told again in the Episode

    def _open(self) -> None:
        self.page = self.browser.context.new_page()
        self.page.set_default_timeout(1000 * PATIENCE * self._site.hang_seconds)
        self.page.on("dialog", _accept)
        self.page.on("crash", lambda _: self._crash())
        self.browser.context.on("page", _close)
        self.session = self.browser.context.new_cdp_session(self.page)
        self.listener = Listener(self.session, self._site)
        for name in ("clock.js", "controls.js"):
            self._add_script(files(__package__).joinpath(name).read_text("utf-8"))

    def start(self, seed: int) -> View:
        """Load the page as a new visitor would."""
        self.episodes += 1
        self.load_faults = {}
        with self.watched():
            self.page.goto("about:blank")  # first, since a page may store something as it goes
        self.browser.context.clear_cookies()
        self.session.send("Storage.clearDataForOrigin", {"origin": str(self._origin), "storageTypes": "all"})
        self._prepare(seed)
        self.listener.clear()
        self._begin(seed, frozen=True)
        with self.browser.watched(_LOAD_FACTOR * self._site.hang_seconds):
            self._load()
            if not (view := self.settle(DT)):
                raise AdapterError(
                    f"{self._site.url} leads to another origin; give the address that it ends at"
                )
            self.load_faults = {fault.text: fault for fault in self.faults(view)}
        return view

    def watched(self) -> AbstractContextManager[None]:
        return self.browser.watched(self._site.hang_seconds)

    def settle(self, seconds: float) -> View | None:
        """Move the page's clock on, wait for what it loads, and look at it. None if it left the origin."""
        for _ in range(_MAX_ROUNDS):
            self._await_loading()
            activity = self.listener.activity
            answer = self._evaluate(f"window.__explore?.advance?.({1000 * seconds}).then(__explore.look)")
            if answer and self.listener.activity == activity:
                break
            seconds = _AFTER_LOADING
        if answer and "exceptionDetails" in answer:
            raise Unreadable(f"cannot read {self.page.url}: {answer['result'].get('description')}")
        text = answer and answer["result"].get("value")
        return msgspec.json.decode(text, type=View) if text else None

    def faults(self, view: View | None) -> list[Fault]:
        """What has gone wrong since the last call, in order."""
        faults = self.listener.take()
        if view:
            faults += [Fault(f"typed text comes back as {found.place}", found.html) for found in view.markup]
            faults += self._broken_invariants()
        return [
            fault for fault in faults if fault.text not in self.load_faults and not self.ignores(fault.text)
        ]

    def ignores(self, finding: str) -> bool:
        return any(part in finding for part in self._site.ignore)

    def call(self, function: str, *arguments: object) -> Any:
        """The result of a function in `controls.js`."""
        answer = self._evaluate(f"__explore.{function}(...{json.dumps(arguments)})")
        return answer and answer["result"].get("value")

    def _evaluate(self, expression: str) -> dict[str, Any] | None:
        """None if the document went away meanwhile."""
        from playwright.sync_api import Error

        try:
            given = {"expression": expression, "awaitPromise": True, "returnByValue": True}
            return self.session.send("Runtime.evaluate", given)
        except Error:
            if self.browser.killed or self.page.is_closed():
                raise
            return None

    def _await_loading(self) -> None:
        listener, start, pause = self.listener, time.monotonic(), _SHORTEST_PAUSE
        while listener.loading or listener.leaving or listener.awaited:
            self.page.wait_for_timeout(1000 * pause)
            waited = time.monotonic() - start
            pause = max(_SHORTEST_PAUSE, waited / 8)  # each look costs processor time that the page could use
            if waited > self._site.hang_seconds:  # an image that never comes is no hang
                listener.awaited.clear()
                listener.loading = listener.leaving = False

    def _prepare(self, seed: int) -> None:
        setup = self._setup
        try:
            if setup.reset:
                setup.reset()
            if setup.log_in:
                self._begin(seed, frozen=False)
                self._load()
                setup.log_in(self.page)
                self._await_loading()
                self.page.goto("about:blank")
        except AdapterError:
            raise
        except Exception as error:
            raise AdapterError(f"{self._site.setup} {describe(error)}") from error

    def _begin(self, seed: int, frozen: bool) -> None:
        if self._beginning:
            self.session.send("Page.removeScriptToEvaluateOnNewDocument", {"identifier": self._beginning})
        settings = {
            "episode": self.episodes,
            "seed": crc32(b"%d" % seed),
            "origin": str(self._origin),
            "frozen": frozen,
        }
        self._beginning = self._add_script(f"window.__explore?.begin({json.dumps(settings)})")

    def _add_script(self, source: str) -> str:
        return str(
            self.session.send("Page.addScriptToEvaluateOnNewDocument", {"source": source})["identifier"]
        )

    def _load(self) -> None:
        url = self._site.url
        error = self.session.send("Page.navigate", {"url": url}).get("errorText")
        if error and self.listener.blocked:
            raise AdapterError(f"{url} leads to {', '.join(self.listener.blocked)}, which is another origin")
        if error and error != "net::ERR_HTTP_RESPONSE_CODE_FAILURE":
            raise AdapterError(f"cannot load {url}: {error}. Is its server running?")
        self._await_loading()
        if error or self.listener.status == 404:
            raise AdapterError(f"cannot load {url}: its server answers {self.listener.status}")

    def _broken_invariants(self) -> list[Fault]:
        faults = []
        for expression in self._site.invariants:
            answer = self._evaluate(f"(async () => Boolean(await ({expression}\n)))()")
            if answer and "exceptionDetails" in answer:
                problem = answer["result"].get("description", "").partition("\n")[0]
                raise ConfigError(f"the invariant {expression!r} threw {problem} on {self.page.url}")
            if answer and not answer["result"]["value"]:
                faults.append(Fault(f"invariant is false: {expression}"))
        for name, check in self._setup.checks.items():
            try:
                if check(self.page) is False:
                    faults.append(Fault(f"{name} fails"))
            except AssertionError as error:
                faults.append(Fault(f"{name} fails", str(error)))
        return faults

    def _crash(self) -> None:
        self.crashed = True
        self.browser.kill()


def _accept(dialog: Dialog) -> None:
    with suppress(Exception):  # its page has gone meanwhile
        dialog.accept(dialog.default_value or "a")


def _close(popup: Page) -> None:
    with suppress(Exception):  # it has closed itself
        popup.close()

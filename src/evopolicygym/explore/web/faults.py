"""Listen to a page for what goes wrong on it, and for what it is still loading."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import unquote, urlsplit

from .site import Site, origin_of
from .view import TYPED

if TYPE_CHECKING:
    from playwright.sync_api import CDPSession

type Event = dict[str, Any]

_AWAITED = ("Script", "Stylesheet")  # the page itself tracks the requests that its scripts make
_NETWORK_FAILURE = re.compile("failed to fetch|network ?error|failed to load|loading chunk", re.IGNORECASE)
_QUOTED = re.compile(r"""(?<!reading )(['"`/])(.+?)\1""")
_VALUE = re.compile(r"\b[0-9a-f]{8}(-?[0-9a-f]{4,})+\b|(?<![#\w])-?\d+(\.\d+)?(e\+?\d+)?\b")


class Fault(NamedTuple):
    text: str  # identifies the bug
    detail: str = ""


class Listener:
    def __init__(self, session: CDPSession, site: Site) -> None:
        self._origins = site.origins
        self._frame = session.send("Page.getFrameTree")["frameTree"]["frame"]["id"]
        self._faults: dict[object, Fault] = {}
        self._methods: dict[str, str] = {}  # of the requests under way
        self.typed: list[str] = []  # in this Episode
        self.blocked: dict[str, str] = {}  # in this Episode: each origin, with the type of a request to it
        self.awaited: set[str] = set()
        self.loading = self.leaving = False
        self.writes = 0  # requests that may have changed something on the server
        self.status = 0  # of the latest document
        self.activity = 0  # rises whenever the page starts to load something
        session.on("Runtime.exceptionThrown", self._thrown)
        session.on("Runtime.exceptionRevoked", lambda event: self._drop(event["exceptionId"]))
        session.on("Network.requestWillBeSent", self._sent)
        session.on("Network.responseReceived", self._answered)
        session.on("Network.loadingFinished", self._ended)
        session.on("Network.loadingFailed", self._ended)
        session.on("Page.frameRequestedNavigation", self._asked_to_leave)
        session.on("Page.frameStartedLoading", lambda event: self._load(event, True))
        session.on("Page.frameStoppedLoading", lambda event: self._load(event, False))
        for domain in ("Runtime", "Network", "Page"):
            session.send(f"{domain}.enable")

    def clear(self) -> None:
        for collection in (self._faults, self._methods, self.typed, self.blocked, self.awaited):
            collection.clear()
        self.leaving = False

    def take(self) -> list[Fault]:
        """What has gone wrong since the last call, less what comes of a request that was blocked."""
        faults, self._faults = list(self._faults.values()), {}
        if not self.blocked:
            return faults
        note = f"Requests to {', '.join(self.blocked)} were blocked; see --allow-origin."
        kept = [fault for fault in faults if not _NETWORK_FAILURE.search(fault.text)]
        if "Script" in self.blocked.values():
            kept = [fault for fault in kept if not fault.text.endswith(" is not defined")]
        return [Fault(text, f"{detail}\n{note}") for text, detail in kept]

    def _thrown(self, event: Event) -> None:
        details = event["exceptionDetails"]
        thrown = details.get("exception", {})
        fields = {
            field["name"]: field.get("value") for field in thrown.get("preview", {}).get("properties", [])
        }
        description = str(thrown.get("description", thrown.get("value", details["text"])))
        if thrown.get("subtype") != "error" and fields:
            description = str(fields.get("message") or fields)
        kind = "unhandled rejection:" if "(in promise)" in details["text"] else "uncaught"
        message = without_values(description.partition("\n    at ")[0], self.typed)
        self._faults[details["exceptionId"]] = Fault(f"{kind} {message}"[:200], description[:4000])

    def _drop(self, key: object) -> None:
        self._faults.pop(key, None)  # the rejection was handled after all

    def _sent(self, event: Event) -> None:
        request, origin = event["request"], origin_of(event["request"]["url"])
        if origin and origin not in self._origins and self.blocked.get(str(origin)) != "Script":
            self.blocked[str(origin)] = event.get("type", "")
        self._methods[event["requestId"]] = request["method"]
        self.writes += request["method"] != "GET"
        if event.get("type") in _AWAITED and event.get("frameId") == self._frame and event["loaderId"]:
            self.awaited.add(event["requestId"])
            self.activity += 1

    def _answered(self, event: Event) -> None:
        status, url = event["response"]["status"], event["response"]["url"]
        if event["type"] == "Document" and event.get("frameId") == self._frame:
            self.status = status
        if 500 <= status < 600:
            method = self._methods.get(event["requestId"], "GET")
            parts = [unquote(part) for part in urlsplit(url).path.split("/")]
            path = "/".join(TYPED if part and part in self.typed else _VALUE.sub("N", part) for part in parts)
            self._faults[event["requestId"]] = Fault(f"HTTP {status} from {method} {path}"[:200], url[:4000])

    def _ended(self, event: Event) -> None:
        self.awaited.discard(event["requestId"])
        self._methods.pop(event["requestId"], None)

    def _asked_to_leave(self, event: Event) -> None:
        if event["frameId"] == self._frame and event["disposition"] == "currentTab":
            self.leaving = True
            self.activity += 1

    def _load(self, event: Event, loading: bool) -> None:
        if event["frameId"] == self._frame:
            self.loading, self.leaving = loading, False
            self.activity += loading


def without_values(message: str, typed: Sequence[str]) -> str:
    """A message less its numbers and the text that was typed, which would make many findings of one bug."""
    for text in sorted(filter(str.strip, typed), key=len, reverse=True):
        for quote in "'\"`/":
            message = message.replace(quote + text + quote, quote + TYPED + quote)
        if message.endswith(f": {text}"):
            message = message.removesuffix(text) + TYPED
        elif (
            len(text) > 3 and not text.isalpha()
        ):  # unlike "null", it cannot be one of the message's own words
            message = message.replace(text, TYPED)

    def hide(quoted: re.Match[str]) -> str:
        is_typed = any(quoted[2] in text for text in typed)
        return f"{quoted[1]}{TYPED}{quoted[1]}" if is_typed else quoted[0]

    return " ".join(_VALUE.sub("N", _QUOTED.sub(hide, message)).split())

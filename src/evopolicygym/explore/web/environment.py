"""A web page as a resettable environment."""

from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from ..adapter.arguments import Argument, Value
from ..adapter.contract import Observation
from ..adapter.crashes import HANG
from ..saving.folder import Evidence
from ..trace import Trace
from .browser import Stuck
from .evidence import record
from .faults import Fault
from .gestures import perform
from .site import Site
from .tab import WAIT, Tab, Unreadable
from .view import FEATURE_COUNT, Offer, Reader, View

_MAX_RELOADS = 2  # in an Episode
_BROWSER_EPISODES = 1000  # then a new one, so that what it leaks does not add up over a night
_SPARE_IDS = 4096  # enough for the controls of any one Episode


class WebPage:
    """Its actions are named for the controls, such as `click button "Save"`, and learnt as they show."""

    action_count = 16_384
    repeatable = False  # a server keeps its state, and a browser has its own timing

    def __init__(self, site: Site | str) -> None:
        self.site = site if isinstance(site, Site) else Site(site)
        self.action_names: list[str] = []
        self.action_arguments: dict[str, Argument] = {}
        self._blocked: set[str] = set()  # the origins that the page has tried to reach
        self._unreadable = ""
        self.offers: dict[str, Offer] = {}
        self.view: View | None = None
        self._ids: dict[str, int] = {}
        self._tab: Tab | None = None
        self._ran: list[str] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    @property
    def tab(self) -> Tab:
        if not self._tab:
            self._tab = Tab(self.site)
            self._tab.session.send("Profiler.enable")
            self._tab.session.send("Profiler.startPreciseCoverage", {"callCount": True, "detailed": True})
        return self._tab

    def reset(self, seed: int) -> Observation:
        if len(self._ids) > self.action_count - _SPARE_IDS:
            self.action_names, self.action_arguments, self._ids = [], {}, {}
        if self._tab and (self._tab.browser.killed or self._tab.episodes >= _BROWSER_EPISODES):
            self.close()
        tab = self.tab
        self._reader = Reader(tab.listener.typed)
        try:
            self.view = tab.start(seed)
            with tab.watched():
                self._ran = _code_run(tab)
        except Stuck:
            return self._stuck(tab, "as the page loads")
        self._reloads, self._loaded = 0, self._lasting(self.view)
        # To end here would leave the rest of the page unsearched, so each fault waits behind an action.
        faults = {
            f"see fault {n} of loading": Offer("see", value=text) for n, text in enumerate(tab.load_faults, 1)
        }
        return self._observe(self.view, faults)

    def step(self, action: int, dt: float, argument: Value | None = None) -> Observation:
        name, tab = self.action_names[action], self.tab
        offer = self.offers[name]
        if offer.verb == "see":
            return _failure(tab.load_faults[offer.value])
        assert self.view
        try:
            with tab.watched():
                perform(tab, self.view, offer, str(argument))
                self.view = tab.settle(WAIT if offer.verb == "wait" else dt)
                faults = tab.faults(self.view)
                self._ran = _code_run(tab)
        except Stuck:
            return self._stuck(tab, f"after {name.partition(' [')[0]}")
        except Unreadable as error:  # one odd page must not end a long search
            self._unreadable = str(error)
            return _ENDED
        self._blocked.update(tab.listener.blocked)
        if faults:
            return _failure(faults[0])
        if not self.view:
            return _ENDED  # it has left the origin
        if offer.verb == "reload":
            self._reloads, self._loaded = self._reloads + 1, self._lasting(self.view)
        return self._observe(self.view, {})

    @property
    def search_warnings(self) -> list[str]:
        others = ", ".join(sorted(self._blocked)[:8])
        blocked = others and f"requests to {others} were blocked; see --allow-origin if the page needs them"
        return [warning for warning in (blocked, self._unreadable) if warning]

    def covered_code(self) -> list[str]:
        ran, self._ran = self._ran, []
        return ran

    def finding_evidence(self, trace: Trace, folder: Path) -> Evidence | None:
        return record(self, trace, folder)

    def close(self) -> None:
        tab, self._tab = self._tab, None
        if tab:
            tab.browser.close()

    def _observe(self, view: View, more: dict[str, Offer]) -> Observation:
        # A reload costs as much as ten clicks, so it is offered only when it might show something.
        may_reload = self._reloads < _MAX_RELOADS and self._lasting(view) != self._loaded
        self.offers = self._reader.offers(view, may_reload) | more
        for name, offer in self.offers.items():
            if name not in self._ids and len(self._ids) < self.action_count:
                self._ids[name] = len(self.action_names)
                self.action_names.append(name)
            if offer.argument and name in self._ids:
                self.action_arguments[name] = offer.argument
        legal = [self._ids[name] for name in self.offers if name in self._ids]
        return Observation(self._reader.features(view), legal, self._reader.labels(view))

    def _lasting(self, view: View) -> object:
        """A sign of all that outlasts a reload."""
        return view.url, view.stored, self.tab.listener.writes

    def _stuck(self, tab: Tab, when: str) -> Observation:
        finding = f"{'crash' if tab.crashed else HANG} {when}"
        return _ENDED if tab.ignores(finding) else _failure(Fault(finding))


_NO_FEATURES = (0.0,) * FEATURE_COUNT
_ENDED = Observation(_NO_FEATURES, outcome="ended")


def _failure(fault: Fault) -> Observation:
    return Observation(_NO_FEATURES, outcome="failure", finding=fault.text, detail=fault.detail)


def _code_run(tab: Tab) -> list[str]:
    """The functions and branches of the page's scripts that ran, or were passed over, since the last call."""
    pieces = []
    for script in tab.session.send("Profiler.takePreciseCoverage")["result"]:
        file = urlsplit(script["url"]).path  # none for what this package and Playwright have added
        for function in script["functions"] if file else ():
            whole, *branches = function["ranges"]
            for part in (whole, *branches) if whole["count"] else ():
                pieces.append(f"{file}:{part['startOffset']}" + ("" if part["count"] else " skipped"))
    return pieces

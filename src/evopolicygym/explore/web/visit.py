"""A page for a Playwright test, with the same clock, fence and checks as in a search."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from .browser import Stuck
from .site import Site
from .tab import DT, Tab


class Visit:
    """`page` is Playwright's. `load_faults` has the text of all that went wrong as it loaded."""

    def __init__(self, site: Site | str, *, seed: int = 1) -> None:
        self._site, self._seed = site if isinstance(site, Site) else Site(site), seed

    def __enter__(self) -> Self:
        self._tab = Tab(self._site)
        try:
            with _hang_fails():
                self._tab.start(self._seed)
        except BaseException:
            self._tab.browser.close()
            raise
        self.page, self.load_faults = self._tab.page, list(self._tab.load_faults)
        # Less than the limit for a hang, so that a control which is gone is told as such.
        self.page.set_default_timeout(2000 * self._site.hang_seconds)
        return self

    def __exit__(self, *error: object) -> None:
        self._tab.browser.close()

    @contextmanager
    def step(self, seconds: float = DT) -> Iterator[None]:
        """After what is done within this, move the page's clock on, and fail if anything has gone wrong."""
        __tracebackhide__ = True
        with _hang_fails(), self._tab.watched():
            yield
            faults = self._tab.faults(self._tab.settle(seconds))
        if faults:
            raise AssertionError("\n".join(faults[0]).strip())


@contextmanager
def _hang_fails() -> Iterator[None]:
    try:
        yield
    except Stuck:
        raise AssertionError("the page hangs, or has crashed") from None

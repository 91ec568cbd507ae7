"""Play a finding once more, for a screenshot and a Playwright test."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

from ..adapter.arguments import Value
from ..adapter.contract import Observation
from ..adapter.crashes import HANG
from ..playing.replay import attempts
from ..saving.folder import Evidence
from ..saving.regression import FROM_HERE, from_test, function_body, name_of
from ..trace import Trace
from .browser import Stuck
from .site import Site
from .tab import DT, WAIT, Tab
from .view import Control, Offer, View

_TEST = '''\
"""Written by evopolicygym. This test fails for as long as its steps break the page. It needs the server."""

{imports}from evopolicygym.explore.web import Site, Visit

SITE = Site({site})


def test_{name}():
    # Found: {finding!a}
{body}'''
_PLAIN_WORD = re.compile(r"[A-Za-z][A-Za-z_-]*")
_PLACE = "(found, wanted) => [found.indexOf(wanted), found.length]"


class _Page(Protocol):
    site: Site
    action_names: list[str]
    offers: dict[str, Offer]
    view: View | None

    @property
    def tab(self) -> Tab: ...
    def reset(self, seed: int) -> Observation: ...
    def step(self, action: int, dt: float, argument: Value | None = None) -> Observation: ...


def record(page: _Page, trace: Trace, folder: Path) -> Evidence | None:
    """None if the steps can no longer be played to their end."""
    played = None
    for _ in range(attempts(trace)):
        lines, screenshot, finding = _play(page, trace)
        played = (lines, screenshot) if lines is not None else played
        if finding == trace.finding:
            break
    if not played:
        return None
    lines, screenshot = played
    body = [f"with Visit(SITE, seed={trace.environment_seed}) as visit:", *(f"    {line}" for line in lines)]
    test = _TEST.format(
        imports=FROM_HERE if page.site.setup else "",
        site=", ".join(_site_arguments(page.site, folder)),
        name=name_of(trace.finding),
        finding=trace.finding,
        body=function_body(body, trace),
    )
    return Evidence(screenshot, test)


def _play(page: _Page, trace: Trace) -> tuple[list[str] | None, bytes, str]:
    """The lines of the test, a screenshot, and the finding that showed."""
    seen, screenshot = page.reset(trace.environment_seed), b""
    lines = ["page = visit.page"] if trace.steps else ["pass  # it fails as it loads"]
    for step in trace.steps:
        name = trace.action_names[step.action]
        if seen.outcome != "running" or not (offer := page.offers.get(name)):
            return None, screenshot, seen.finding
        if offer.verb == "see":
            lines = [f"assert {trace.finding!a} not in visit.load_faults"]
        else:
            seconds = WAIT if offer.verb == "wait" else trace.dt
            lines.append(f"with visit.step({'' if seconds == DT else f'seconds={seconds}'}):")
            lines += [f"    {line}" for line in _statements(page, offer, str(step.argument))]
        if trace.finding.startswith((HANG, "crash")):  # afterwards there is no page to show
            screenshot = _screenshot(page.tab)
        seen = page.step(page.action_names.index(name), trace.dt, step.argument)
    return lines, screenshot or (_screenshot(page.tab) if trace.steps else b""), seen.finding


def _screenshot(tab: Tab) -> bytes:
    with suppress(Stuck), tab.watched():
        return tab.page.screenshot()
    return b""


def _statements(page: _Page, offer: Offer, argument: str) -> list[str]:
    if offer.control < 0:
        plain = {"reload": "page.reload()", "go back": "page.go_back()", "wait": "pass  # time goes by"}
        return [plain.get(offer.verb) or f"page.keyboard.press({offer.value!a})"]
    assert page.view
    control = page.view.controls[offer.control]
    target = _locator(page.tab, control, offer.control)
    # With `force`, a control that the fix has disabled is no error: it does nothing.
    if control.field and control.field.type == "select" and offer.verb == "fill":
        return [f"{target}.select_option(label={argument!a}, force=True)"]
    if offer.verb in ("fill", "enter"):
        fill = f"{target}.fill({argument!a}, force=True)"
        return [fill, "page.keyboard.press('Enter')"] if offer.verb == "enter" else [fill]
    return [f"{target}.{offer.verb.replace('double-', 'dbl')}(force=True)"]


def _locator(tab: Tab, control: Control, index: int) -> str:
    """The source of the first locator under which Playwright itself finds the control."""
    element = tab.page.evaluate_handle("index => __explore.element(index)", index)
    for method, argument, keywords in _candidates(control, element.evaluate("element => element.localName")):
        place, count = getattr(tab.page, method)(argument, **keywords).evaluate_all(_PLACE, element)
        if place >= 0:
            break
    given = ", ".join([ascii(argument), *(f"{name}={value!a}" for name, value in keywords.items())])
    return f"page.{method}({given})" + (f".nth({place})" if count > 1 else "")


def _candidates(control: Control, tag: str) -> Iterator[tuple[str, str, dict[str, Any]]]:
    if control.name:
        yield "get_by_role", control.role, {"name": control.name, "exact": True}
        for method in ("get_by_label", "get_by_placeholder", "get_by_text"):
            yield method, control.name, {"exact": True}
    tag = tag if _PLAIN_WORD.fullmatch(tag.rstrip("123456")) else "*"
    if _PLAIN_WORD.fullmatch(control.hint[1:]):
        yield "locator", tag + control.hint, {}
    yield "get_by_role", control.role, {}
    yield "locator", tag, {}


def _site_arguments(site: Site, folder: Path) -> Iterator[str]:
    yield ascii(site.url)
    for name, value in site.settings.items():
        yield f"{name}={from_test(value, folder) if name == 'setup' else ascii(value)}"

"""Do on a page what a user does. Playwright's own actions wait for frames, which costs most of a step."""

from .tab import Tab
from .view import PICKED, Offer, View


def perform(tab: Tab, view: View, offer: Offer, argument: str) -> None:
    match offer.verb:
        case "click":
            _click(tab, _aim(tab, view, offer), times=1)
        case "double-click":
            _click(tab, _aim(tab, view, offer), times=2)
        case "hover":
            if point := _aim(tab, view, offer):
                tab.page.mouse.move(*point)
        case "fill":
            field = view.controls[offer.control].field
            if field and field.type in PICKED and field.type != "number":
                tab.call("pick", offer.control, argument)
            else:
                _type(tab, offer.control, argument)
        case "enter":
            _type(tab, offer.control, argument)
            tab.page.keyboard.press("Enter")
        case "press":
            tab.page.keyboard.press(offer.value)
        case "reload" | "go back":
            tab.listener.leaving = True
            tab.call("leave", offer.verb == "go back")


def _aim(tab: Tab, view: View, offer: Offer) -> tuple[float, float] | None:
    return view.controls[offer.control].point or tab.call("aim", offer.control)


def _click(tab: Tab, point: tuple[float, float] | None, times: int) -> None:
    if not point:
        return
    for count in range(1, times + 1):
        for event in ("mousePressed", "mouseReleased"):
            press = {"type": event, "x": point[0], "y": point[1], "button": "left", "clickCount": count}
            tab.session.send("Input.dispatchMouseEvent", press)


def _type(tab: Tab, index: int, text: str) -> None:
    tab.listener.typed.append(text)
    tab.call("selectText", index)
    if text:
        tab.page.keyboard.insert_text(text)
    else:
        tab.page.keyboard.press("Delete")

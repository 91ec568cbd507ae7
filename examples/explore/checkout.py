"""A small UI: a shop's checkout. `evopolicygym explore examples/explore/checkout.py:Checkout`

The invariant is that the customer is charged what the order costs. One bug is planted, and marked.
"""

from evopolicygym.explore import Observation

BUTTONS = {
    "basket": ("add item", "remove item", "next"),
    "delivery": ("toggle express", "back", "next"),
    "voucher": ("apply voucher", "back", "next"),
    "payment": ("pay", "back"),
}
SCREENS = list(BUTTONS)
PRICE, EXPRESS, VOUCHER, VOUCHER_MIN_ITEMS, MAX_ITEMS = 20, 8, 15, 5, 9


class Checkout:
    action_names = ("add item", "remove item", "toggle express", "apply voucher", "pay", "back", "next")

    def reset(self, seed):
        self.screen, self.items, self.express, self.discount, self.charged = 0, 0, False, 0, None
        return self.observe()

    def step(self, action, dt):
        match self.action_names[action]:
            case "add item":
                self.items += 1
            case "remove item":
                self.items -= 1  # PLANTED BUG: below VOUCHER_MIN_ITEMS, this should withdraw the discount
            case "toggle express":
                self.express = not self.express
            case "apply voucher":
                self.discount = VOUCHER
            case "pay":
                self.charged = self.items * PRICE + self.express * EXPRESS - self.discount
            case "back":
                self.screen -= 1
            case "next":
                self.screen += 1
        return self.observe()

    def enabled(self, button):
        rules = {
            "add item": self.items < MAX_ITEMS,
            "remove item": self.items > 0,
            "apply voucher": self.items >= VOUCHER_MIN_ITEMS and not self.discount,
            "next": self.items > 0,
        }
        return button in BUTTONS[SCREENS[self.screen]] and rules.get(button, True)

    def observe(self):
        voucher = VOUCHER if self.discount and self.items >= VOUCHER_MIN_ITEMS else 0
        wrong = self.charged not in (None, self.items * PRICE + self.express * EXPRESS - voucher)
        return Observation(
            features=(self.screen, self.items, self.express, self.discount),
            legal_actions=[action for action, button in enumerate(self.action_names) if self.enabled(button)],
            coverage=(f"screen:{SCREENS[self.screen]}", f"items:{self.items}", f"discount:{self.discount}"),
            outcome="failure" if wrong else "running" if self.charged is None else "success",
            finding="the charge is not what the order costs" if wrong else "",
        )

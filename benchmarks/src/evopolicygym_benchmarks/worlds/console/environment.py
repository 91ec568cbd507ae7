"""An Episode at the device: it reads a line, and answers with a reply and a prompt."""

import re
import string

import numpy as np
from numpy.typing import NDArray

from evopolicygym.authoring import InvalidAction, Step
from evopolicygym.policy import PolicyValue

from ..canvas import GREEN, GREY, PANEL, TEAL, WHITE, YELLOW, Canvas, Colour
from ..dice import Dice
from .protocol import DIGITS, answer, checksum, line
from .rules import Rules

CHARACTERS = string.ascii_letters + string.digits + string.punctuation + " "
LONGEST = 40

_FIELDS = {"verb": "[a-z]+", "code": f"[0-9]{{{DIGITS}}}", "check": "[0-9]{2}"}


class Device:
    def __init__(self, rules: Rules, dice: Dice) -> None:
        self._frame, self._replies, self._menus = rules["frame"], rules["replies"], rules["menus"]
        self._hints, self._garbled = rules["hints"], rules["garbled"]
        self._dice = dice
        self._form = re.compile(
            "".join(
                f"{re.escape(mark)}(?P<{field}>{_FIELDS[field]})"
                for mark, field in re.findall(r"(.)\{(\w+)\}", self._frame["form"])
            )
        )
        self._place = self._passed = 0
        self._verbs: list[str] = []
        self._unbarred: set[int] = set()
        self._opened: set[int] = set()
        self._screen: list[tuple[str, Colour]] = []
        self._challenge = "0" * DIGITS
        self._memory = {"serial": self._digits(), "code": "0" * DIGITS}

    def reset(self) -> PolicyValue:
        return self._show("hello", self._memory["serial"])

    def step(self, action: PolicyValue) -> Step:
        if type(action) is not str or len(action) > LONGEST or not set(action) <= set(CHARACTERS):
            wanted = f"a str of at most {LONGEST} printable ASCII characters"
            raise InvalidAction(f"the Action is {action!r:.60}, not {wanted}")
        self._screen.append((f"  {action}", WHITE))
        before = len(self._opened)
        observation = self._show(*self._read(action))
        return Step(observation, float(len(self._opened) - before), len(self._opened) == len(self._menus) - 1)

    def _read(self, text: str) -> tuple[str, ...]:
        """The kind of the reply, and its details."""
        if not (fields := self._form.fullmatch(text)):
            return "form", line(self._frame, self._known()[0], self._digits(), self._passed)
        verb, code = fields["verb"], fields["code"]
        check = checksum(self._frame, verb, code, self._passed)
        if fields.groupdict().get("check", check) != check:
            return "check", check
        self._passed += 1
        self._verbs.append(verb)
        reply = self._obey(verb, code)
        self._memory["code"] = code
        return reply

    def _obey(self, verb: str, code: str) -> tuple[str, ...]:
        menu, locks = self._menus[self._place], self._locks()
        if verb in locks:
            return self._unlock(locks[verb], code)
        if verb == menu["back"]:
            self._place = menu["parent"]
        elif verb == menu["home"]:
            self._place = 0
        elif verb not in menu["idle"]:
            return "verb", *self._known()
        for behind in locks.values():
            knock = self._menus[behind]["knock"]
            if self._verbs[-len(knock) :] == knock:
                self._unbarred.add(behind)
        return ("done",)

    def _unlock(self, behind: int, code: str) -> tuple[str, ...]:
        menu = self._menus[behind]
        if menu["knock"] and behind not in self._unbarred:
            return ("barred",)
        if code != (wanted := answer(menu["cipher"], self._challenge, self._memory)):
            return "wrong", *self._hint(wanted, menu["shown"])
        self._place = behind
        self._opened.add(behind)
        return ("open",)

    def _hint(self, code: str, shown: int) -> list[str]:
        """Some digits of the right code, while the Episode has hints left."""
        if not self._hints:
            return []
        self._hints -= 1
        if shown == DIGITS:
            return [code]
        hint = ["?"] * DIGITS
        for place in self._dice.sample(range(DIGITS), shown):
            hint[place] = (
                self._dice.choice(string.digits) if self._dice.chance(self._garbled) else code[place]
            )
        return ["".join(hint)]

    def _locks(self) -> dict[str, int]:
        """The menus behind this one, by verb."""
        return {menu["lock"]: n for n, menu in enumerate(self._menus) if n and menu["parent"] == self._place}

    def _known(self) -> list[str]:
        menu = self._menus[self._place]
        return sorted([*self._locks(), menu["back"], menu["home"], *menu["idle"]])

    def _digits(self) -> str:
        return f"{self._dice.below(10**DIGITS):0{DIGITS}}"

    def _show(self, kind: str, *details: str) -> str:
        """Each prompt has a new challenge, so a code that the device gave away opens nothing."""
        self._memory["challenge"], self._challenge = self._challenge, self._digits()
        reply = " ".join([self._replies[kind], *details])
        prompt = f"{self._menus[self._place]['name']} {self._challenge}>"
        self._screen += [(reply, GREEN if kind == "open" else YELLOW), (prompt, TEAL)]
        return f"{reply}\n{prompt}"

    def render(self) -> NDArray[np.uint8]:
        """The end of the dialogue, under a lamp for each lock."""
        canvas = Canvas(320, 200)
        canvas.text(10, 8, "locks", GREY)
        for lamp in range(len(self._menus) - 1):
            canvas.disc(54 + 13 * lamp, 11, 4, GREEN if lamp < len(self._opened) else PANEL)
        canvas.rectangle(6, 22, 308, 172, PANEL)
        for row, (text, colour) in enumerate(self._screen[-16:]):
            canvas.text(11, 29 + 10 * row, text[:50], colour)
        return canvas.pixels

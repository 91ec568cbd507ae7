"""Walks the tree of menus depth first, and opens each lock on the way."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .protocol import DIGITS, Operation, answer, line


class Expert:
    def __init__(self, rules: Any) -> None:
        self.frame, self.menus = rules["frame"], rules["menus"]
        self.commands = self.tour(0)
        self.memory = {"challenge": "0" * DIGITS, "code": "0" * DIGITS}
        self.sent = 0

    def act(self, observation: str) -> str:
        *_, detail, _, prompt = observation.split()
        challenge = prompt.removesuffix(">")
        self.memory.setdefault("serial", detail)
        verb, cipher = next(self.commands, (self.menus[0]["home"], []))
        code = answer(cipher, challenge, self.memory)
        self.memory |= {"challenge": challenge, "code": code}
        self.sent += 1
        return line(self.frame, verb, code, self.sent - 1)

    def tour(self, place: int) -> Iterator[tuple[str, list[Operation]]]:
        """Verbs, each with its cipher, that open all below a menu and return to it."""
        for behind, menu in enumerate(self.menus):
            if behind and menu["parent"] == place:
                yield from ((verb, []) for verb in menu["knock"])
                yield menu["lock"], menu["cipher"]
                yield from self.tour(behind)
                yield menu["back"], []


def make_policy(context: object) -> Expert:
    return Expert(json.loads(Path("rules.json").read_text()))

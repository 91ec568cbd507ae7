"""Fills each order by the fewest tools, and works out the grain from what they do."""

import json
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .tools import GRAIN, VISIBLE, pack, work_parts, write


class Expert:
    def __init__(self, rules: Any) -> None:
        self.tools = rules["tools"]
        self.every_piece = np.arange(write(0, GRAIN, rules["grains"]), dtype=np.int16)
        self.table = cache(self.tabulate)
        # For each grain that the Episode's blanks may have, what the piece would now be.
        self.pieces: dict[int, int] = dict.fromkeys(range(rules["grains"]), 0)
        self.job: tuple[int, int] | None = None
        self.plan: list[int] = []

    def act(self, observation: Any) -> int:
        material, seen, order = (
            observation["material"],
            pack(observation["piece"]),
            pack(observation["order"]),
        )
        fitting = {grain: piece for grain, piece in self.pieces.items() if piece & VISIBLE == seen}
        if self.job != (material, order) or not fitting:  # a new blank
            self.plan = []
            fitting = {grain: write(seen, GRAIN, grain) for grain in self.pieces}
        if fitting != self.pieces or not self.plan:
            self.plan = self.search(self.table(material), next(iter(fitting.values())), order)
        self.job, self.pieces = (material, order), fitting
        if not self.plan:
            return len(self.tools)
        tool = self.plan.pop()
        self.pieces = {grain: int(self.table(material)[tool, piece]) for grain, piece in fitting.items()}
        return tool

    def tabulate(self, material: int) -> NDArray[np.int16]:
        """What each tool makes of each piece."""
        grid = self.every_piece.reshape(-1, VISIBLE + 1)
        return np.stack([work_parts(tool, material, grid[0], grid[:, :1]).ravel() for tool in self.tools])

    def search(self, table: NDArray[np.int16], start: int, order: int) -> list[int]:
        """A shortest list of tools, last first. It is empty if there is none."""
        layers = [np.array([start])]
        unseen = self.every_piece != start
        while len(layers[-1]):
            made = table[:, layers[-1]]
            if len(goals := made[made & VISIBLE == order]):
                return self.trace_back(table, layers, goals[0])
            reached = np.zeros_like(unseen)
            reached[made] = True
            layers.append(np.flatnonzero(reached & unseen))
            unseen &= ~reached
        return []

    @staticmethod
    def trace_back(table: NDArray[np.int16], layers: list[NDArray[Any]], piece: int) -> list[int]:
        plan = []
        for layer in reversed(layers):
            tool, place = np.argwhere(table[:, layer] == piece)[0]
            plan.append(int(tool))
            piece = layer[place]
        return plan


def make_policy(context: object) -> Expert:
    return Expert(json.loads(Path("rules.json").read_text()))

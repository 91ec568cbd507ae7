"""A score that is paid out in lumps, so that no reward points at the step that earned it."""

from dataclasses import dataclass


@dataclass
class Purse:
    """Losses stop at `floor`, which keeps a failed Episode's score near those of real play."""

    payday: int
    floor: float
    earned: float = 0.0
    paid: float = 0.0

    @property
    def ruined(self) -> bool:
        return self.earned <= self.floor

    def pay(self, clock: int, error: float = 0.0) -> float:
        """The reward of the step that ends at `clock`. The next payday makes up for an `error`."""
        before = self.paid
        if self.ruined:
            self.paid = self.floor
        elif clock % self.payday == 0:
            self.paid = self.earned + error
        return self.paid - before

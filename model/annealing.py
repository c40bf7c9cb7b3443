"""Temperature schedules. The likelihood is raised to 1/T, and T falls to 1 within burn-in."""

from dataclasses import dataclass

import numpy as np

from thali.model.validate import require_choice, require_within

SCHEDULES = ("none", "linear", "geometric", "logarithmic")


@dataclass(frozen=True)
class Anneal:
    """With s the share of the cooling that is done, T is:

    linear: start + (1 − start) s;  geometric: start^(1 − s);  logarithmic: 1/T rises with log(1 + sweep).
    """

    schedule: str = "none"
    start: float = 1.0

    def __post_init__(self) -> None:
        require_choice("anneal.schedule", self.schedule, SCHEDULES)
        require_within("anneal.start", self.start, 1)

    @property
    def heats(self) -> bool:
        return self.schedule != "none" and self.start > 1

    def temperatures(self, first: int, stop: int, burn_in: int) -> np.ndarray:
        """T for the sweeps first to stop − 1. Cooling takes four fifths of burn-in, so the chain settles at T = 1."""
        temperatures = np.ones(stop - first)
        cooling = burn_in - burn_in // 5
        if not self.heats or first >= cooling:
            return temperatures
        sweeps = np.arange(first, min(stop, cooling))
        if self.schedule == "linear":
            hot = self.start + (1 - self.start) * sweeps / cooling
        elif self.schedule == "geometric":
            hot = self.start ** (1 - sweeps / cooling)
        else:
            hot = self.start / (1 + (self.start - 1) * np.log1p(sweeps) / np.log1p(cooling))
        temperatures[: len(hot)] = hot
        return temperatures

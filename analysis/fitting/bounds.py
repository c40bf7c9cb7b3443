"""A parameter's range, and its map to and from the unit interval."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

DIGITS = 6  # of a value that becomes a setting, so that its tasks have one key on any machine


@dataclass(frozen=True)
class Bounds:
    low: float
    high: float
    log: bool = False
    whole: bool = False

    def __str__(self) -> str:
        return f"{'log' if self.log else 'linear'}({self.low:g}, {self.high:g})"

    def values(self, unit: ArrayLike) -> np.ndarray:
        first, last = self._ends()
        along = first + (last - first) * np.asarray(unit, float)
        values = np.exp(along) if self.log else along
        return np.clip(np.round(values) if self.whole else values, self.low, self.high)

    def setting(self, unit: float) -> float:
        """The value to put in a cell."""
        value = float(self.values(unit))
        return int(value) if self.whole else min(max(float(f"{value:.{DIGITS}g}"), self.low), self.high)

    def unit(self, values: ArrayLike) -> np.ndarray:
        given = np.asarray(values, float)
        first, last = self._ends()
        return ((np.log(given) if self.log else given) - first) / (last - first)

    def _ends(self) -> np.ndarray:
        """A whole number stands for all that rounds to it, the two ends too."""
        ends = np.array([self.low - self.whole / 2, self.high + self.whole / 2])
        return np.log(ends) if self.log else ends

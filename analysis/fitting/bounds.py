"""A parameter's range and prior, and its map to and from the unit interval."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from thali.analysis.fitting.priors import Prior

DIGITS = 6  # of a value that becomes a setting, so that its tasks have one key on any machine


@dataclass(frozen=True)
class Bounds:
    low: float
    high: float
    log: bool = False
    whole: bool = False
    prior: Prior | None = None  # cut off at the bounds. Without one, the prior is even on the linear or log scale.
    share: bool = False  # of a simplex, in which case the prior is that share's alone

    def __str__(self) -> str:
        ends = "share" if self.share else f"{'log' if self.log else 'linear'}({self.low:g}, {self.high:g})"
        return f"{ends} ~ {self.prior}" if self.prior else ends

    def values(self, unit: ArrayLike) -> np.ndarray:
        values = self._unrounded(unit)
        return np.clip(np.round(values) if self.whole else values, self.low, self.high)

    def setting(self, unit: float) -> float:
        """The value to put in a cell."""
        return self.rounded(float(self.values(unit)))

    def rounded(self, value: float) -> float:
        return int(value) if self.whole else min(max(float(f"{value:.{DIGITS}g}"), self.low), self.high)

    def unit(self, values: ArrayLike) -> np.ndarray:
        given = np.asarray(values, float)
        first, last = self._ends
        return ((np.log(given) if self.log else given) - first) / (last - first)

    @property
    def prior_mass(self) -> float:
        """What lies within the bounds."""
        return float(np.ptp(self.prior.cdf(self._unrounded([0, 1])))) if self.prior else 1.0

    def rank_of_unit(self, unit: np.ndarray) -> np.ndarray:
        """The share of the prior that lies below."""
        if self.prior is None:
            return unit
        return (self.prior.cdf(self._unrounded(unit)) - self.prior.cdf(self._unrounded(0))) / self.prior_mass

    def unit_at_rank(self, rank: np.ndarray) -> np.ndarray:
        if self.prior is None:
            return rank
        values = self.prior.quantile(np.minimum(self.prior.cdf(self._unrounded(0)) + rank * self.prior_mass, 1))
        return self.unit(values.clip(*self._unrounded([0, 1]))).clip(0, 1)

    def _unrounded(self, unit: ArrayLike) -> np.ndarray:
        first, last = self._ends
        along = first + (last - first) * np.asarray(unit, float)
        return np.exp(along) if self.log else along

    @property
    def _ends(self) -> tuple[float, float]:
        """A whole number stands for all that rounds to it, the two ends too."""
        low, high = self.low - self.whole / 2, self.high + self.whole / 2
        return (float(np.log(low)), float(np.log(high))) if self.log else (low, high)

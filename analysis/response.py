"""The Luce rule, for arrays of shape (series, items, ...) with one setting a series."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from thali.analysis.inputs import Response

TIED_DECIMALS = 9  # invariance makes many predictions equal, and rounding noise must not rank them


class Luce(NamedTuple):
    gamma: np.ndarray
    denominator: np.ndarray

    @classmethod
    def of(cls, responses: Sequence[Response]) -> "Luce":
        return cls(np.array([r.gamma for r in responses], float), np.array([r.denominator for r in responses], bool))

    def take(self, series: np.ndarray) -> "Luce":
        return Luce(self.gamma[series], self.denominator[series])

    def respond(self, log_probabilities: np.ndarray) -> np.ndarray:
        """P^γ / Σ P^γ over the items, or P^γ alone."""
        shape = (-1,) + (1,) * (log_probabilities.ndim - 1)
        powers = self.gamma.reshape(shape) * log_probabilities
        with np.errstate(invalid="ignore", over="ignore"):
            total = np.logaddexp.reduce(powers, axis=1, keepdims=True)
            return np.exp(powers - np.where(self.denominator.reshape(shape), total, 0))

    def propagate(self, responses: np.ndarray, errors: np.ndarray) -> np.ndarray:
        """The error of responses (series, items), to first order, from independent errors in log probability."""
        shares = responses * self.denominator[:, None]
        with np.errstate(invalid="ignore"):
            errors = np.where(responses == 0, 0, errors)
            through_total = (shares * errors) ** 2
            from_others = np.maximum(through_total.sum(1, keepdims=True) - through_total, 0)
            return self.gamma[:, None] * responses * np.sqrt(((1 - shares) * errors) ** 2 + from_others)

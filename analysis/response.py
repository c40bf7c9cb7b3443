"""The Luce rule, of runs and fits alike, for arrays of shape (series, items, ...) with one setting a series."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from thali.analysis.inputs import Response
from thali.core.study import Condition

TIED_DECIMALS = 9  # invariance makes many predictions equal, and rounding noise must not rank them


def pixel_background(stimuli: Condition) -> np.ndarray:
    """Each test image's log probability if pixels were independent, and on as often as in training (Laplace's rule)."""
    assert stimuli.test is not None
    rate = (stimuli.train.values.sum() + 1) / (stimuli.train.values.size + 2)
    return np.where(stimuli.test.values, np.log(rate), np.log1p(-rate)).sum((1, 2))


class Luce(NamedTuple):
    gamma: np.ndarray
    denominator: np.ndarray
    best: np.ndarray  # whether the denominator is the largest term
    background: np.ndarray  # whether `pixel_background` is to be taken from the log probabilities

    @classmethod
    def of(cls, responses: Sequence[Response]) -> "Luce":
        flags = [(r.denominator, r.reference == "best", r.background == "pixels") for r in responses]
        return cls(np.array([r.gamma for r in responses], float), *np.array(flags, bool).reshape(-1, 3).T)

    @classmethod
    def plain(cls, gamma: np.ndarray) -> "Luce":
        """With the sum as its denominator, and no background."""
        return cls(gamma, *np.broadcast_to([[True], [False], [False]], (3, len(gamma))))

    def take(self, series: np.ndarray) -> "Luce":
        return Luce(*(setting[series] for setting in self))

    def respond(self, log_probabilities: np.ndarray) -> np.ndarray:
        """P^γ / Σ P^γ over the items, P^γ / max P^γ, or P^γ alone."""
        with np.errstate(over="ignore"):
            return np.exp(self.log_respond(log_probabilities))

    def log_respond(self, log_probabilities: np.ndarray) -> np.ndarray:
        shape = (-1,) + (1,) * (log_probabilities.ndim - 1)
        powers = self.gamma.reshape(shape) * log_probabilities
        with np.errstate(invalid="ignore", over="ignore"):
            total = np.logaddexp.reduce(powers, axis=1, keepdims=True)
            total = np.where(self.best.reshape(shape), powers.max(1, keepdims=True), total)
            return powers - np.where(self.denominator.reshape(shape), total, 0)

    def propagate(self, responses: np.ndarray, errors: np.ndarray) -> np.ndarray:
        """The error of responses (series, items), to first order, from independent errors in log probability."""
        largest = np.arange(responses.shape[1]) == responses.argmax(1)[:, None]
        shares = np.where(self.best[:, None], largest, responses) * self.denominator[:, None]
        with np.errstate(invalid="ignore"):
            errors = np.where(responses == 0, 0, errors)
            through_total = (shares * errors) ** 2
            from_others = np.maximum(through_total.sum(1, keepdims=True) - through_total, 0)
            return self.gamma[:, None] * responses * np.sqrt(((1 - shares) * errors) ** 2 + from_others)

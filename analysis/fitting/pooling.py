"""Partial pooling: each person's z = Φ⁻¹(unit) is normal about a centre μ with spread τ, parameter by parameter.

`marginal` gives the priors and the posterior of μ and log τ. Here that is taken as normal about its mode (Laplace), and
its uncertainty is carried into each person's weights. Where μ depends on covariates, `regression` takes over.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from thali.analysis.fitting.fitted import Fit
from thali.analysis.fitting.importance import normalised
from thali.analysis.fitting.marginal import Marginal, laplace, on_one_thread
from thali.analysis.stats.montecarlo import log_mean_exp

FEWEST_PEOPLE = 3
DRAWS = 16
PARTS = 5  # of the people, for held-out scores


class GroupDistribution(NamedTuple):
    mode: np.ndarray  # μ, then log τ
    covariance: np.ndarray
    least: np.ndarray  # the lower limits

    @property
    def centre(self) -> np.ndarray:
        return np.split(self.mode, 2)[0]

    @property
    def spread(self) -> np.ndarray:
        return np.exp(np.split(self.mode, 2)[1])

    def weights(self, z: np.ndarray) -> np.ndarray:
        """Of a person's draws, averaged over draws of a population that they helped to estimate."""
        return normalised(log_tilt(self._draws(), z)).mean(0)

    def log_gain(self, z: np.ndarray) -> float:
        """By how much a new person's evidence rises when this population stands in place of the prior."""
        return float(log_mean_exp(log_tilt(self._draws(), z).ravel()))

    def _draws(self) -> np.ndarray:
        steps = np.random.default_rng(0).standard_normal((DRAWS // 2, len(self.mode)))
        steps = steps @ np.linalg.cholesky(self.covariance).T
        return np.maximum(self.mode + np.vstack([steps, -steps]), self.least)


def log_tilt(populations: np.ndarray, z: np.ndarray) -> np.ndarray:
    """log Normal(z; μ, τ) − log Normal(z; 0, 1), of shape (populations, points)."""
    centre, log_spread = np.split(populations, 2, axis=1)
    precision = np.exp(-2 * log_spread)
    constant = (log_spread + 0.5 * precision * centre**2).sum(1, keepdims=True)
    return (precision * centre) @ z.T + 0.5 * (1 - precision) @ (z**2).T - constant


@on_one_thread
def pool(fits: Sequence[Fit | None], fewest: int = FEWEST_PEOPLE) -> GroupDistribution | None:
    """None if people are too few."""
    draws = [fit.z for fit in fits if fit]
    if len(draws) < fewest or not draws[0].shape[1]:
        return None
    marginal = Marginal(draws)
    start, limits = np.maximum(marginal.usual, marginal.least), np.column_stack([marginal.least, marginal.most])
    return GroupDistribution(*laplace(marginal.downhill, start, limits), marginal.least)


def pooled_scores(fits: Sequence[Fit | None]) -> np.ndarray:
    """Each person's held-out log likelihood, under a population that was estimated from other people."""
    scores, fitted = np.full(len(fits), np.nan), [(number, fit) for number, fit in enumerate(fits) if fit]
    for part in range(min(PARTS, len(fitted)) if len(fitted) >= FEWEST_PEOPLE else 0):
        population = pool([fit for place, (_, fit) in enumerate(fitted) if place % PARTS != part], FEWEST_PEOPLE - 1)
        for number, fit in fitted[part::PARTS] if population else ():
            assert population is not None
            gain = len(fit.by_fold) * population.log_gain(fit.z) - sum(map(population.log_gain, fit.fold_z))
            scores[number] = fit.held_out + gain
    return scores

"""Partial pooling: each person's z = Φ⁻¹(unit) is normal about a centre μ with spread τ, parameter by parameter.

μ ~ Normal(0, 1) and log τ ~ Normal(log 0.7, 0.7²). A person's posterior draws give their marginal likelihood under
any μ and τ by reweighting. The posterior of μ and log τ is taken as normal about its mode (Laplace), and its
uncertainty is carried into each person's weights.

τ is kept above half the error with which one person is measured, or above 1 if that is less. The data could hardly
show a narrower population, and the search for the mode would instead find one in the samples' own noise.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import approx_fprime, minimize

from thali.analysis.fitting.fitted import Fit
from thali.analysis.fitting.importance import normalised
from thali.analysis.stats.montecarlo import log_mean_exp

FEWEST_PEOPLE = 3
USUAL_SPREAD, LOG_SPREAD_SD = 0.7, 0.7
RESOLVED = 0.5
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


def pool(fits: Sequence[Fit | None], fewest: int = FEWEST_PEOPLE) -> GroupDistribution | None:
    """None if people are too few."""
    draws = [fit.z for fit in fits if fit]
    return _Marginal(draws).population() if len(draws) >= fewest and draws[0].shape[1] else None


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


class _Marginal:
    """The posterior of μ and log τ."""

    def __init__(self, draws: Sequence[np.ndarray]) -> None:
        z = np.vstack(draws)
        self._powers = np.hstack([z, z**2])
        self._sizes = np.array(list(map(len, draws)))
        self._starts = self._sizes.cumsum() - self._sizes
        self._usual = np.repeat([0, np.log(USUAL_SPREAD)], z.shape[1])
        variances = [own.var(0) for own in draws]
        posterior = np.clip(np.median(variances, 0), 1e-12, 0.99)
        error = np.sqrt(posterior / (1 - posterior))  # with the prior's part taken out
        self._least = np.concatenate([np.full(len(error), -4.0), np.log(np.minimum(RESOLVED * error, 1))])
        self._prior_precision = np.repeat([1, LOG_SPREAD_SD**-2], z.shape[1])

    def _downhill(self, population: np.ndarray) -> tuple[float, np.ndarray]:
        """The negative log posterior, and its gradient."""
        centre, log_spread = np.split(population, 2)
        precision, people = np.exp(-2 * log_spread), len(self._sizes)
        logs = self._powers @ np.concatenate([precision * centre, 0.5 * (1 - precision)])
        top = np.maximum.reduceat(logs, self._starts)
        weights = np.exp(logs - np.repeat(top, self._sizes))
        totals = np.add.reduceat(weights, self._starts)
        value = (top + np.log(totals / self._sizes)).sum() - people * (log_spread + 0.5 * precision * centre**2).sum()
        first, second = np.split((weights / np.repeat(totals, self._sizes)) @ self._powers, 2)
        squares = second - 2 * centre * first + people * centre**2
        slope = np.concatenate([precision * (first - people * centre), precision * squares - people])
        pull = self._prior_precision * (population - self._usual)
        return 0.5 * pull @ (population - self._usual) - value, pull - slope

    def population(self) -> GroupDistribution:
        limits = np.column_stack([self._least, np.repeat([4.0, 1.0], len(self._least) // 2)])
        start, options = np.maximum(self._usual, self._least), {"gtol": 0.01, "ftol": 1e-8}
        mode = minimize(self._downhill, start, jac=True, method="L-BFGS-B", bounds=limits, options=options).x
        curvature = approx_fprime(mode, lambda population: self._downhill(population)[1], 1e-4)
        # No direction is taken to be less certain than μ is under its prior.
        values, vectors = np.linalg.eigh((curvature + curvature.T) / 2)
        return GroupDistribution(mode, vectors / np.maximum(values, 1) @ vectors.T, self._least)

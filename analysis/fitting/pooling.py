"""Partial pooling: each person's z = Φ⁻¹(unit) is normal about a centre μ with spread τ, parameter by parameter.

μ ~ Normal(0, 1) and log τ ~ Normal(log 0.7, 0.7²). A person's weighted sample gives their marginal likelihood under
any μ and τ by reweighting. The posterior of μ and log τ is taken as normal about its mode (Laplace), and its
uncertainty is carried into each person's weights.

τ is kept above half the error with which one person is measured, or above 1 if that is less. The data could hardly
show a narrower population, and the search for the mode would instead find one in the samples' own noise.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import approx_fprime, minimize

from thali.analysis.fitting.importance import Sample, normalised

FEWEST_PEOPLE = 3
USUAL_SPREAD, LOG_SPREAD_SD = 0.7, 0.7
RESOLVED = 0.5
NEGLIGIBLE = 1e-7
DRAWS, STAGES = 16, 4


class Population(NamedTuple):
    mode: np.ndarray  # μ, then log τ
    covariance: np.ndarray
    least: np.ndarray  # the lower limits

    @property
    def centre(self) -> np.ndarray:
        return np.split(self.mode, 2)[0]

    @property
    def spread(self) -> np.ndarray:
        return np.exp(np.split(self.mode, 2)[1])

    def weights(self, sample: Sample) -> np.ndarray:
        """A person's, averaged over draws of the population."""
        steps = np.random.default_rng(0).standard_normal((DRAWS // 2, len(self.mode)))
        steps = steps @ np.linalg.cholesky(self.covariance).T
        populations = np.maximum(self.mode + np.vstack([steps, -steps]), self.least)
        return normalised(sample.log_weights() + log_tilt(populations, sample.z)).mean(0)


def log_tilt(populations: np.ndarray, z: np.ndarray) -> np.ndarray:
    """log Normal(z; μ, τ) − log Normal(z; 0, 1), of shape (populations, points)."""
    centre, log_spread = np.split(populations, 2, axis=1)
    precision = np.exp(-2 * log_spread)
    constant = (log_spread + 0.5 * precision * centre**2).sum(1, keepdims=True)
    return (precision * centre) @ z.T + 0.5 * (1 - precision) @ (z**2).T - constant


def pool(samples: Sequence[Sample], enough: float) -> Population | None:
    """None if people are too few. Adds points to their samples where the population needs them."""
    if len(samples) < FEWEST_PEOPLE or not samples[0].z.shape[1]:
        return None
    mode = _Marginal(samples).mode()
    for sample in samples:
        sample.adapt(enough, STAGES, lambda z: log_tilt(mode[None], z)[0])
    return _Marginal(samples).population(mode)


class _Marginal:
    """The posterior of μ and log τ."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        weights = [normalised(sample.log_weights()) for sample in samples]
        kept = [own > NEGLIGIBLE for own in weights]
        z = np.vstack([sample.z[chosen] for sample, chosen in zip(samples, kept, strict=True)])
        self._powers = np.hstack([z, z**2])
        self._log_weights = np.log(np.concatenate([own[chosen] for own, chosen in zip(weights, kept, strict=True)]))
        self._sizes = np.array([chosen.sum() for chosen in kept])
        self._starts = self._sizes.cumsum() - self._sizes
        self._usual = np.repeat([0, np.log(USUAL_SPREAD)], z.shape[1])
        variances = [own @ (sample.z - own @ sample.z) ** 2 for own, sample in zip(weights, samples, strict=True)]
        posterior = np.clip(np.median(variances, 0), 1e-12, 0.99)
        error = np.sqrt(posterior / (1 - posterior))  # with the prior's part taken out
        self._least = np.concatenate([np.full(len(error), -4.0), np.log(np.minimum(RESOLVED * error, 1))])
        self._prior_precision = np.repeat([1, LOG_SPREAD_SD**-2], z.shape[1])

    def _downhill(self, population: np.ndarray) -> tuple[float, np.ndarray]:
        """The negative log posterior, and its gradient."""
        centre, log_spread = np.split(population, 2)
        precision, people = np.exp(-2 * log_spread), len(self._sizes)
        logs = self._log_weights + self._powers @ np.concatenate([precision * centre, 0.5 * (1 - precision)])
        top = np.maximum.reduceat(logs, self._starts)
        weights = np.exp(logs - np.repeat(top, self._sizes))
        totals = np.add.reduceat(weights, self._starts)
        value = (top + np.log(totals)).sum() - people * (log_spread + 0.5 * precision * centre**2).sum()
        first, second = np.split((weights / np.repeat(totals, self._sizes)) @ self._powers, 2)
        squares = second - 2 * centre * first + people * centre**2
        slope = np.concatenate([precision * (first - people * centre), precision * squares - people])
        pull = self._prior_precision * (population - self._usual)
        return 0.5 * pull @ (population - self._usual) - value, pull - slope

    def mode(self, start: np.ndarray | None = None) -> np.ndarray:
        limits = np.column_stack([self._least, np.repeat([4.0, 1.0], len(self._least) // 2)])
        start = np.maximum(self._usual if start is None else start, self._least)
        options = {"gtol": 0.02, "ftol": 1e-5}
        return minimize(self._downhill, start, jac=True, method="L-BFGS-B", bounds=limits, options=options).x

    def population(self, start: np.ndarray) -> Population:
        mode = self.mode(start)
        curvature = approx_fprime(mode, lambda population: self._downhill(population)[1], 1e-4)
        # No direction is taken to be less certain than μ is under its prior.
        values, vectors = np.linalg.eigh((curvature + curvature.T) / 2)
        return Population(mode, vectors / np.maximum(values, 1) @ vectors.T, self._least)

"""Posteriors by adaptive multiple importance sampling (Cornuet, Marin, Mira & Robert, 2012).

The prior is uniform on the unit cube, so z = Φ⁻¹(unit) is standard normal, and sampling is done in z. The first
points come from the prior. Each later stage draws from Student's t fitted to the weighted points so far, with the
likelihood tempered while they are too few. Every point is weighted against the mixture of all stages. One set of
points serves several targets, such as the posteriors that leave out each fold.
"""

from collections.abc import Callable
from math import lgamma
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from thali.analysis.fitting.surface import spread_points

FIRST, WIDE, NARROW = 256, 192, 64  # points from the prior; in a stage, about the mean and about the heaviest point
MOST_STAGES = 60
FREEDOM = 6
COOLING = 0.6


class Student(NamedTuple):
    centre: np.ndarray
    root: np.ndarray  # lower triangular, of the scale matrix
    whitening: np.ndarray  # its inverse
    count: int

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        normal = rng.standard_normal((self.count, len(self.centre))) @ self.root.T
        return self.centre + normal / np.sqrt(rng.chisquare(FREEDOM, (self.count, 1)) / FREEDOM)

    def log_density(self, z: np.ndarray) -> np.ndarray:
        """Times the number of points drawn."""
        power, white = (FREEDOM + len(self.centre)) / 2, (z - self.centre) @ self.whitening.T
        constant = lgamma(power) - lgamma(FREEDOM / 2) - len(self.centre) / 2 * np.log(FREEDOM * np.pi)
        constant += np.log(self.count) - np.log(self.root.diagonal()).sum()
        return constant - power * np.log1p(np.einsum("ij,ij->i", white, white) / FREEDOM)


class Sample:
    def __init__(self, evaluate: Callable[[np.ndarray], np.ndarray], dimensions: int, rng: np.random.Generator) -> None:
        """`evaluate` takes points of the unit cube, and gives log likelihoods of shape (targets, points)."""
        self._evaluate, self._rng = evaluate, rng
        self._stages: list[Student] = []
        self.z = ndtri(np.clip(spread_points(FIRST, dimensions, rng), 1e-9, 1 - 1e-9))
        self.log_likelihoods = evaluate(self.unit)
        self._log_mixture = np.log(FIRST) + _log_prior(self.z)

    @property
    def unit(self) -> np.ndarray:
        return ndtr(self.z)

    def log_weights(self) -> np.ndarray:
        """(targets, points)"""
        return self.log_likelihoods + _log_prior(self.z) - self._log_mixture

    def adapt(self, enough: float, tilt: Callable[[np.ndarray], np.ndarray] | None = None) -> "Sample":
        """Add stages until every target has this many effective points. `tilt` is the log of another prior's ratio."""
        dimensions = self.z.shape[1]
        for _ in range(MOST_STAGES):
            logs = self.log_likelihoods + (tilt(self.z) if tilt else 0)
            base, heat = _log_prior(self.z) - self._log_mixture, 1.0
            weights = normalised(base + logs)
            if effective(weights).min() >= enough:
                break
            while effective(weights).min() < 16 + 4 * dimensions and heat > 1e-12:
                heat *= COOLING
                weights = normalised(base + heat * logs)
            self._add_stage(weights.mean(0))
        return self

    def _add_stage(self, weights: np.ndarray) -> None:
        mean = weights @ self.z
        root = np.linalg.cholesky((self.z - mean).T * weights @ (self.z - mean) + 1e-12 * np.eye(len(mean)))
        whitening = np.linalg.inv(root)
        added = [
            Student(mean, root, whitening, WIDE),
            Student(self.z[weights.argmax()], root / 2, whitening * 2, NARROW),
        ]
        z = np.vstack([stage.draw(self._rng) for stage in added])
        earlier = [np.log(FIRST) + _log_prior(z), *(stage.log_density(z) for stage in self._stages)]
        self.z = np.vstack([self.z, z])
        self.log_likelihoods = np.hstack([self.log_likelihoods, self._evaluate(ndtr(z))])
        mixture = np.concatenate([self._log_mixture, _log_sum(np.array(earlier))])
        self._log_mixture = _log_sum(np.array([mixture, *(stage.log_density(self.z) for stage in added)]))
        self._stages += added


def normalised(log_weights: np.ndarray) -> np.ndarray:
    weights = np.exp(log_weights - log_weights.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def effective(weights: np.ndarray) -> np.ndarray:
    return 1 / (weights**2).sum(-1)


def resample(z: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """Equally weighted points, taken at even steps of the summed weights."""
    return z[np.minimum(np.searchsorted(weights.cumsum(), (np.arange(count) + 0.5) / count), len(z) - 1)]


def _log_prior(z: np.ndarray) -> np.ndarray:
    return -0.5 * (np.einsum("ij,ij->i", z, z) + z.shape[1] * np.log(2 * np.pi))


def _log_sum(logs: np.ndarray) -> np.ndarray:
    top = logs.max(0)
    return top + np.log(np.exp(logs - top).sum(0))

"""A posterior by adaptive multiple importance sampling (Cornuet, Marin, Mira & Robert's method).

The prior is uniform on the unit cube, so z = Φ⁻¹(unit) is standard normal, and sampling is done in z. The first
points come from the prior. Each later stage draws from a mixture of Student's t, fitted to the points so far with
their greatest weights cut down. Every point is weighted against all the stages together.
"""

from collections.abc import Callable
from functools import cache
from math import lgamma
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from thali.analysis.fitting.surface import spread_points

POINTS_A_DIMENSION = 48  # in each stage
FREEDOM = 8
MOST_COMPONENTS, EM_STEPS, EM_POINTS = 4, 4, 500


class Mixture(NamedTuple):
    counts: np.ndarray  # (components,): the points that each gives
    centres: np.ndarray  # (components, dimensions)
    scales: np.ndarray  # (components, dimensions, dimensions)

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        component = np.repeat(np.arange(len(self.counts)), self.counts)
        normal = rng.standard_normal((len(component), self.centres.shape[1], 1))
        steps = (np.linalg.cholesky(self.scales)[component] @ normal)[..., 0]
        return self.centres[component] + steps / np.sqrt(rng.chisquare(FREEDOM, (len(steps), 1)) / FREEDOM)

    def densities(self, z: np.ndarray) -> np.ndarray:
        """(components, points), each times its count."""
        dimensions, whitening = z.shape[1], np.linalg.inv(np.linalg.cholesky(self.scales))
        white = (whitening.reshape(-1, dimensions) @ z.T).reshape(len(whitening), dimensions, -1)
        white -= whitening @ self.centres[..., None]
        power = (FREEDOM + dimensions) / 2
        constant = lgamma(power) - lgamma(FREEDOM / 2) - dimensions / 2 * np.log(FREEDOM * np.pi)
        heights = self.counts * np.exp(constant) * whitening.diagonal(0, 1, 2).prod(1)
        return heights[:, None] * (1 + np.einsum("cdn,cdn->cn", white, white) / FREEDOM) ** -power


def _joined(mixtures: list[Mixture]) -> Mixture:
    return Mixture(*map(np.concatenate, zip(*mixtures, strict=True)))


def _moments(z: np.ndarray, weights: np.ndarray) -> Mixture:
    """A component for each row of weights, with their sum as its count."""
    masses = weights.sum(1)
    centres = weights @ z / masses[:, None]
    steps = z - centres[:, None]
    scales = (steps * weights[..., None]).swapaxes(1, 2) @ steps / masses[:, None, None]
    return Mixture(masses, centres, scales + 1e-12 * np.eye(z.shape[1]))


def _fit_mixture(z: np.ndarray, weights: np.ndarray, components: int, size: int) -> Mixture:
    """A few steps of EM, in which a scale moves only as far as its points justify. One more component spans all."""
    heaviest = np.argsort(-weights)[:EM_POINTS]
    z, weights = z[heaviest], weights[heaviest] / weights[heaviest].sum()
    whole = _moments(z, weights[None])
    if components < 2:
        return whole._replace(counts=np.array([size]))
    mixture = Mixture(np.ones(components), resample(z, weights, components), np.repeat(whole.scales / 2, components, 0))
    for _ in range(EM_STEPS):
        densities = mixture.densities(z)
        shares = weights * densities / densities.sum(0)
        trust = 1 / (1 + z.shape[1] / effective(shares / shares.sum(1, keepdims=True)))[:, None, None]
        moved = _moments(z, shares)
        mixture = moved._replace(scales=trust * moved.scales + (1 - trust) * mixture.scales)
    counts = np.ceil(0.4 * size * (mixture.counts + 1 / components)).astype(int)
    return _joined([mixture._replace(counts=counts), whole._replace(counts=np.array([size // 5]))])


class Sample:
    def __init__(self, evaluate: Callable[[np.ndarray], np.ndarray], dimensions: int, rng: np.random.Generator) -> None:
        """`evaluate` gives the log likelihood of points in the unit cube."""
        self._evaluate, self._rng = evaluate, rng
        self._stages: list[Mixture] = []
        shifted = (_even_points(dimensions) + rng.random(dimensions)) % 1
        self.z = ndtri(np.clip(shifted, 1e-12, 1 - 1e-12))
        self.log_likelihoods = evaluate(ndtr(self.z))
        self._size = len(self.z)
        self._density = self._size * np.exp(_log_prior(self.z))

    def log_weights(self) -> np.ndarray:
        return self.log_likelihoods + _log_prior(self.z) - np.log(self._density)

    def adapt(self, enough: float, stages: int, tilt: Callable[[np.ndarray], np.ndarray] | None = None) -> "Sample":
        """Add up to so many stages, until enough points count. `tilt` is the log ratio of another prior to this."""
        for _ in range(stages if self.z.shape[1] else 0):
            logs = self.log_weights() + (tilt(self.z) if tilt else 0)
            if effective(normalised(logs)) >= enough:
                break
            components = int(np.clip(len(self._stages) // 2, 1, MOST_COMPONENTS))
            cut = components * (8 + 2 * self.z.shape[1])
            flattened = normalised(np.minimum(logs, np.partition(logs, -cut)[-cut]))
            self._add(_fit_mixture(self.z, flattened, components, self._size))
        return self

    def _add(self, stage: Mixture) -> None:
        z = stage.draw(self._rng)
        self._stages.append(stage)
        added = self._size * np.exp(_log_prior(z)) + _joined(self._stages).densities(z).sum(0)
        self._density = np.concatenate([self._density + stage.densities(self.z).sum(0), added])
        self.z = np.vstack([self.z, z])
        self.log_likelihoods = np.concatenate([self.log_likelihoods, self._evaluate(ndtr(z))])


def normalised(log_weights: np.ndarray) -> np.ndarray:
    weights = np.exp(log_weights - log_weights.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def effective(weights: np.ndarray) -> np.ndarray:
    return 1 / (weights**2).sum(-1)


def resample(z: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """Equally weighted points, taken at even steps of the summed weights."""
    return z[np.minimum(np.searchsorted(weights.cumsum(), (np.arange(count) + 0.5) / count), len(z) - 1)]


@cache
def _even_points(dimensions: int) -> np.ndarray:
    return spread_points(POINTS_A_DIMENSION * (dimensions + 2), dimensions, np.random.default_rng(0))


def _log_prior(z: np.ndarray) -> np.ndarray:
    return -0.5 * (np.einsum("ij,ij->i", z, z) + z.shape[1] * np.log(2 * np.pi))

"""Mixtures of Student's t distributions, fitted to weighted points: the proposals of importance sampling."""

from math import lgamma
from typing import NamedTuple

import numpy as np

FREEDOM = 8
EM_STEPS, EM_POINTS_A_COMPONENT = 5, 150
WIDE_SHARE, PRIOR_SHARE = 0.1, 0.04
AT_ONCE = 2**21  # components × dimensions × points
TILE = 192  # points. Blocks are whole tiles of the matrix product, so that it rounds as it would in one piece.


class Mixture(NamedTuple):
    counts: np.ndarray  # (components,): the points that each gives, or its share of them
    centres: np.ndarray  # (components, dimensions)
    factors: np.ndarray  # (components, dimensions, dimensions): the Cholesky factors of their scales

    def of_size(self, size: int) -> "Mixture":
        counts = np.diff(np.round(np.append(0, self.counts.cumsum()) * size / self.counts.sum())).astype(int)
        return Mixture(counts[counts > 0], self.centres[counts > 0], self.factors[counts > 0])

    def draw(self, repeats: int, shared: int, rng: np.random.Generator) -> np.ndarray:
        """Groups of so many points that agree in their first `shared` dimensions. Each point follows the mixture."""
        component = np.repeat(np.arange(len(self.counts)), self.counts)
        normal = rng.standard_normal((len(component), repeats, self.centres.shape[1]))
        normal[:, :, :shared] = normal[:, :1, :shared]
        normal /= np.sqrt(rng.chisquare(FREEDOM, (len(component), 1, 1)) / FREEDOM)
        points = self.centres[component, None] + normal @ self.factors[component].swapaxes(1, 2)
        return points.reshape(len(component) * repeats, -1)

    def densities(self, z: np.ndarray) -> np.ndarray:
        """(components, points), each times its count."""
        dimensions, whitening = z.shape[1], np.linalg.inv(self.factors)
        white = (whitening.reshape(-1, dimensions) @ z.T).reshape(len(whitening), dimensions, -1)
        white -= whitening @ self.centres[..., None]
        power = (FREEDOM + dimensions) / 2
        constant = lgamma(power) - lgamma(FREEDOM / 2) - dimensions / 2 * np.log(FREEDOM * np.pi)
        heights = self.counts * np.exp(constant) * whitening.diagonal(0, 1, 2).prod(1)
        return heights[:, None] * (1 + np.einsum("cdn,cdn->cn", white, white) / FREEDOM) ** -power

    def density(self, z: np.ndarray) -> np.ndarray:
        """Their sum. A hard posterior gathers over 1,000 components, too many to hold for every point at once."""
        size = TILE * max(1, AT_ONCE // (TILE * self.centres.size))
        blocks = np.split(z, range(size, len(z) - size + 1, size))
        return np.concatenate([self.densities(block).sum(0) for block in blocks])


def joined(mixtures: list[Mixture]) -> Mixture:
    return Mixture(*map(np.concatenate, zip(*mixtures, strict=True)))


def fit_mixture(z: np.ndarray, weights: np.ndarray, components: int, rng: np.random.Generator) -> Mixture:
    """A few steps of EM. Light components get more than their share, and two more span all the points and the prior."""
    dimensions = z.shape[1]
    most = EM_POINTS_A_COMPONENT * (components + dimensions // 3)
    chosen, copies = np.unique(systematic(weights, most, rng.random()), return_counts=True)
    z, weights = z[chosen], copies / most
    whole = mixture = _moments(z, weights[None])
    if components > 1:
        mixture = _moments(z, weights * _far_apart(z, weights, whole, components, rng))
        for _ in range(EM_STEPS):
            densities = mixture.densities(z) + 1e-300
            mixture = _moments(z, weights * densities / densities.sum(0))
    shares = (1 - WIDE_SHARE - PRIOR_SHARE) * (0.75 * mixture.counts + 0.25 / len(mixture.counts))
    wide = Mixture(np.array([WIDE_SHARE]), whole.centres, 1.4 * whole.factors)
    prior = Mixture(np.array([PRIOR_SHARE]), np.zeros((1, dimensions)), np.eye(dimensions)[None])
    return joined([mixture._replace(counts=shares), wide, prior])


def systematic(weights: np.ndarray, count: int, offset: float = 0.5) -> np.ndarray:
    """The indices of equally weighted points, taken at even steps of the summed weights."""
    summed = weights.cumsum()
    return np.searchsorted(summed, (np.arange(count) + offset) / count * summed[-1]).clip(max=len(weights) - 1)


def _far_apart(
    z: np.ndarray, weights: np.ndarray, whole: Mixture, components: int, rng: np.random.Generator
) -> np.ndarray:
    """Whether each point is nearest to each of some centres that k-means++ chose: (components, points)."""
    white = z / np.linalg.norm(whole.factors[0], axis=1)
    distances, chances = np.empty((components, len(z))), weights
    for component in range(components):
        distances[component] = ((white - white[systematic(chances, 1, rng.random())]) ** 2).sum(1)
        chances = weights * distances[: component + 1].min(0)
    return distances.argmin(0) == np.arange(components)[:, None]


def _moments(z: np.ndarray, weights: np.ndarray) -> Mixture:
    """A component for each row of weights. One with few points borrows the others' spread."""
    dimensions, weights = z.shape[1], weights[weights.sum(1) > 1e-9]
    masses = weights.sum(1)
    centres = weights @ z / masses[:, None]
    steps = z - centres[:, None]
    scales = (steps * weights[..., None]).swapaxes(1, 2) @ steps / masses[:, None, None]
    usual = np.einsum("c,cij->ij", masses, scales)
    points = (masses**2 / (weights**2).sum(1))[:, None, None]
    floor = 1e-3 * usual.diagonal() + 1e-12 + 0.01 / points.sum() ** 4
    scales = (points * scales + (dimensions + 1) * usual) / (points + dimensions + 1)
    return Mixture(masses, centres, np.linalg.cholesky(scales + np.diag(floor / points.sum())))

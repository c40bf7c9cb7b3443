"""The posterior of a population, with each person's parameters summed out by reweighting their stored draws.

In each dimension, person p's z is Normal(x_p · β, τ²), where β ~ Normal(0, I) and log τ ~ Normal(log 0.7, 0.7²). Their
draws were made under a standard normal prior, so their marginal likelihood is, up to a constant, the mean over those
draws of Normal(z; x_p · β, τ²) / Normal(z; 0, 1). A *point* is β and then log τ.

τ is kept above half the error with which one person is measured, or above 1 if that is less. The data could hardly
show a narrower population, and the search for the mode would instead find one in the samples' own noise.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.optimize import approx_fprime, minimize
from threadpoolctl import ThreadpoolController

USUAL_SPREAD, LOG_SPREAD_SD = 0.7, 0.7
RESOLVED = 0.5
FARTHEST, WIDEST = 4.0, 1.0  # the limits of β and of log τ
AT_ONCE = 2**17  # points × draws
Downhill = Callable[[np.ndarray], tuple[float, np.ndarray]]  # a negative log density, and its gradient
on_one_thread = ThreadpoolController().wrap(limits=1)  # on many small products, threads only wait for each other


class Marginal:
    def __init__(
        self, draws: Sequence[np.ndarray], means: np.ndarray | None = None, strata: np.ndarray | None = None
    ) -> None:
        """`means` is x, (people, dimensions, coefficients), and `strata` says which τ each dimension has.

        By default each dimension has one centre and a τ of its own.
        """
        z = np.array([own[: min(map(len, draws))] for own in draws])
        people, _, dimensions = z.shape
        self.means = np.tile(np.eye(dimensions), (people, 1, 1)) if means is None else means
        self.strata = np.arange(dimensions) if strata is None else strata
        self.coefficients, spreads = self.means.shape[2], self.strata.max() + 1
        # About each person's own mean, the terms of a log weight are small enough for single precision.
        self._centres = z.mean(1)
        steps = (z - self._centres[:, None]).swapaxes(1, 2)
        self._terms = np.concatenate([steps, steps**2, 0.5 * (z**2).sum(2)[:, None]], 1)
        posterior = np.clip(np.median(z.var(1), 0), 1e-12, 0.99)
        errors = posterior / (1 - posterior)  # variances, with the prior's part taken out
        error = np.sqrt(np.bincount(self.strata, errors) / np.bincount(self.strata))
        sizes = [self.coefficients, spreads]
        self.least = np.concatenate([np.full(sizes[0], -FARTHEST), np.log(np.minimum(RESOLVED * error, 1))])
        self.most = np.repeat([FARTHEST, WIDEST], sizes)
        self.usual = np.repeat([0, np.log(USUAL_SPREAD)], sizes)
        self._prior_precision = np.repeat([1, LOG_SPREAD_SD**-2], sizes)

    def _split(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return points[..., : self.coefficients], points[..., self.coefficients :][..., self.strata]

    def downhill(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        coefficients, log_spread = self._split(point)
        precision, gaps = np.exp(-2 * log_spread), self.means @ coefficients - self._centres
        logs = (_factors(gaps, precision)[:, None] @ self._terms)[:, 0]
        top = logs.max(1, keepdims=True)
        weights = np.exp(logs - top)
        totals = weights.sum(1, keepdims=True)
        value = (top + np.log(totals)).sum() - (log_spread + 0.5 * precision * gaps**2).sum()
        first, second = np.split((self._terms[:, :-1] @ weights[..., None])[..., 0] / totals, 2, axis=1)
        along = np.einsum("pd,pdk->k", precision * (first - gaps), self.means)
        across = np.bincount(self.strata, (precision * (second - 2 * gaps * first + gaps**2) - 1).sum(0))
        pull = self._prior_precision * (point - self.usual)
        value -= len(logs) * np.log(logs.shape[1])
        return 0.5 * pull @ (point - self.usual) - value, pull - np.concatenate([along, across])

    def log_weights(self, person: int, points: np.ndarray, kind: type = float) -> tuple[np.ndarray, np.ndarray]:
        """Of a person's draws, in two parts: one for each point and draw, and one for each point."""
        coefficients, log_spread = self._split(points)
        precision, gaps = np.exp(-2 * log_spread), coefficients @ self.means[person].T - self._centres[person]
        logs = _factors(gaps, precision).astype(kind) @ self._terms[person].astype(kind)
        return logs, -(log_spread + 0.5 * precision * gaps**2).sum(1)

    def log_posterior(self, points: np.ndarray) -> np.ndarray:
        """Up to a constant."""
        found, size = -0.5 * (points - self.usual) ** 2 @ self._prior_precision, max(AT_ONCE // self._terms.shape[2], 1)
        for person in range(len(self.means)):
            for part in (slice(at, at + size) for at in range(0, len(points), size)):
                logs, shared = self.log_weights(person, points[part], np.float32)
                logs -= (top := logs.max(1, keepdims=True))
                np.exp(np.maximum(logs, -60, out=logs), out=logs)  # underflow is slow
                found[part] += shared + top[:, 0] + np.log(logs.sum(1))
        return found


def _factors(gaps: np.ndarray, precision: np.ndarray) -> np.ndarray:
    return np.hstack([precision * gaps, np.broadcast_to(-0.5 * precision, gaps.shape), np.ones((len(gaps), 1))])


def laplace(downhill: Downhill, start: np.ndarray, limits: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The mode, and the covariance there. No direction is taken to be less certain than β is under its prior."""
    options = {"gtol": 0.01, "ftol": 1e-8}
    mode = minimize(downhill, start, jac=True, method="L-BFGS-B", bounds=limits, options=options).x
    curvature = approx_fprime(mode, lambda point: downhill(point)[1], 1e-4)
    values, vectors = np.linalg.eigh((curvature + curvature.T) / 2)
    return mode, vectors / np.maximum(values, 1) @ vectors.T

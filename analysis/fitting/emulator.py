"""A model's signals between the simulated points, by kriging.

One Gaussian process serves all stimuli: a constant mean, a Matérn 5/2 kernel with a length for each parameter, and
noise for Monte Carlo error, all set by restricted maximum likelihood. A prediction is then a weighted sum of the
simulated signals, with the same weights for every stimulus. No response of a person's enters into it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

LENGTHS = (0.1, 30.0)  # as shares of a parameter's range
NOISES = (1e-9, 30.0)  # as shares of the kernel's variance
PARTS = 4


@dataclass(frozen=True, eq=False)
class Emulator:
    points: np.ndarray  # (points, parameters), in the unit cube
    signals: np.ndarray  # (stimuli, options, points)
    lengths: np.ndarray
    noise: float
    used: np.ndarray  # (points,): those that carry weight
    complete: bool = False  # every possible setting is a point, and was computed exactly

    @classmethod
    def fit(
        cls, points: np.ndarray, signals: np.ndarray, exact: bool = False, lengths: tuple[float, float] = LENGTHS
    ) -> "Emulator":
        """`exact` says that the signals have no Monte Carlo error, so that the emulator must pass through them."""
        count, dimensions = points.shape
        used, scatter = np.ones(count, bool), _scatter(signals)
        if not (dimensions and count > 2 and scatter.any()):
            return cls(points, signals, np.ones(dimensions), NOISES[0], used)

        def misfit(logs: np.ndarray) -> float:
            system = _system(points, np.exp(logs[1:]), np.exp(logs[0]))
            spread = (np.linalg.inv(system)[:-1, :-1] * scatter).sum()
            return (count - 1) * np.log(max(spread, 1e-300)) + np.linalg.slogdet(system)[1]

        limits = np.log([NOISES[:1] * 2 if exact else NOISES, *[lengths] * dimensions])
        starts = (np.log([noise, *[length] * dimensions]) for noise, length in [(0.1, 1.0), (1e-4, 2.0), (1e-4, 0.3)])
        starts = (np.clip(start, *limits.T) for start in starts)
        found = (minimize(misfit, start, method="L-BFGS-B", bounds=limits, options={"eps": 1e-4}) for start in starts)
        best = np.exp(min(found, key=lambda result: result.fun).x)
        return cls(points, signals, best[1:], best[0], used)

    @classmethod
    def at_one_point(cls, signals: np.ndarray) -> "Emulator":
        return cls.fit(np.empty((1, 0)), signals[..., None])

    @cached_property
    def _inverse(self) -> np.ndarray:
        return np.linalg.inv(_system(self.points[self.used], self.lengths, self.noise))

    def weights(self, unit: np.ndarray) -> np.ndarray:
        """(points, settings), for settings of shape (settings, parameters)."""
        if not self.points.shape[1]:
            return np.full((len(self.points), len(unit)), 1 / len(self.points))
        weights = np.zeros((len(self.points), len(unit)))
        kernel = _matern(self.points[self.used], unit, self.lengths)
        weights[self.used] = self._inverse[:-1, :-1] @ kernel + self._inverse[:-1, -1:]
        return weights

    def covariance(self, unit: np.ndarray) -> np.ndarray:
        """Of the errors at these settings, as a share of the kernel's variance."""
        bordered = np.vstack([_matern(self.points[self.used], unit, self.lengths), np.ones(len(unit))])
        return _matern(unit, unit, self.lengths) - bordered.T @ self._inverse @ bordered

    @cached_property
    def without_each_part(self) -> list["Emulator"]:
        """For a jackknife, which shows both Monte Carlo error and the gaps between points."""
        count, dimensions = self.points.shape
        if self.complete or not dimensions or count < PARTS:
            return []
        part = np.argsort(np.argsort(self.points[:, self.lengths.argmin()], kind="stable")) % PARTS
        return [Emulator(self.points, self.signals, self.lengths, self.noise, part != out) for out in range(PARTS)]

    def error(self) -> float:
        """The error in predicting each point from the others, as a share of the signals' standard deviation."""
        if self.complete or not (self.points.shape[1] and len(self.points) > 2 and self.signals.std() > 0):
            return 0.0
        precision = self._inverse[:-1, :-1]
        squares = np.diag(precision @ _scatter(self.signals) @ precision) / np.diag(precision) ** 2
        return float(np.sqrt(max(squares.sum(), 0) / self.signals.size) / self.signals.std())


def _scatter(signals: np.ndarray) -> np.ndarray:
    flat = signals.reshape(-1, signals.shape[-1])
    centred = flat - flat.mean(1, keepdims=True)
    return centred.T @ centred


def _matern(first: np.ndarray, second: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    distance = np.sqrt(5) * cdist(first / lengths, second / lengths)
    return (1 + distance + distance**2 / 3) * np.exp(-distance)


def _system(points: np.ndarray, lengths: np.ndarray, noise: float) -> np.ndarray:
    """The covariance, bordered by the constraint that weights sum to 1."""
    system = np.ones((len(points) + 1,) * 2)
    system[:-1, :-1] = _matern(points, points, lengths) + noise * np.eye(len(points))
    system[-1, -1] = 0
    return system

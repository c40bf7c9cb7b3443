"""A group's likelihood over a stochastic learner's own parameters, from noisy measures at some hundred settings.

Each setting has the response parameters that are best there, so the measures trace a *ridge*. A search fits a quadratic
to each stage's settings, and draws the next ever closer around its top. Further stages are drawn from a Gaussian
process through the last three, since a likelihood often has a plateau on one side and a cliff on the other. They end
when they stay in one place. All places are in z.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from thali.analysis.fitting.emulator import Emulator
from thali.analysis.fitting.errors import Unfittable
from thali.analysis.fitting.fitted import Fit
from thali.analysis.fitting.group import FEWEST_DRAWS
from thali.analysis.fitting.importance import Evaluate, Explorer, Sample
from thali.analysis.fitting.methods import effort_for
from thali.analysis.fitting.mixture import systematic
from thali.analysis.fitting.surface import with_and_without

# From z and a share of the most runs: the best response parameters, their log prior, and each person's log likelihood.
Measure = Callable[[np.ndarray, float], np.ndarray]

SEARCHING_SHARE, FINAL_SHARE = 0.125, 0.25
FEWEST_STAGES, MOST_STAGES, KEPT_STAGES = 2, 9, 3
POINTS_A_TERM = 2.5
LONGEST_STEP, MOST_SHRINKING, MOST_GROWTH = 2.0, 2.5, 1.5  # in one stage, relative to the points' spread
LEAST_TEMPERATURE, STRETCH = 2.0, 1.5
SMOOTH_LENGTHS = (0.6, 30.0)  # of the Gaussian process, as shares of the places' span
HALVINGS = 6


class Quadratic(NamedTuple):
    """Each of several functions, about 0."""

    slopes: np.ndarray  # (functions, dimensions)
    curvatures: np.ndarray  # (functions, dimensions, dimensions)

    @classmethod
    def through(cls, steps: np.ndarray, heights: np.ndarray) -> "Quadratic":
        """`steps` are (points, dimensions), and `heights` are (points, functions)."""
        dimensions = steps.shape[1]
        pairs = np.triu_indices(dimensions)
        terms = np.column_stack([np.ones(len(steps)), steps, steps[:, pairs[0]] * steps[:, pairs[1]]])
        if len(terms) < terms.shape[1]:
            raise Unfittable("the likelihood of the whole group is 0 or undefined at too many settings")
        coefficients = np.linalg.lstsq(terms, heights)[0].T
        curvatures = np.zeros((heights.shape[1], dimensions, dimensions))
        curvatures[:, pairs[0], pairs[1]] = coefficients[:, 1 + dimensions :]
        return cls(coefficients[:, 1 : 1 + dimensions], curvatures + curvatures.swapaxes(1, 2))

    @property
    def bend(self) -> np.ndarray:
        """The negative curvature of their sum, without the directions in which it bends upward."""
        values, vectors = np.linalg.eigh(-self.curvatures.sum(0))
        return vectors * np.maximum(values, 0) @ vectors.T


@dataclass(frozen=True, eq=False)
class Ridge:
    places: np.ndarray  # (points, the model's dimensions)
    responses: np.ndarray  # (points, response dimensions)
    heights: np.ndarray  # (points, 1 + people): the response parameters' log prior, then each person's log likelihood
    temperature: float  # the places are spread as the posterior would be with the log likelihood divided by this

    def __call__(self, z: np.ndarray) -> np.ndarray:
        """The heights at these places. Beyond what was measured their sum can only fall, so no peak is a guess."""
        heights, edge = self._kriged(z), self._kriged(z.clip(self.places.min(0), self.places.max(0)))
        heights = np.where((heights.sum(1) < edge.sum(1))[:, None], heights, edge)
        beyond = np.maximum(self._outwardness(z) - self._outermost, 0)
        heights[:, 0] -= 0.25 * self.temperature * beyond  # half as steeply as the places' own spread implies
        return heights

    @cached_property
    def tilt(self) -> np.ndarray:
        """(response dimensions, the model's): how the best response parameters move along the ridge."""
        weights = np.exp(-self._drops / (4 * self.temperature))[:, None]
        terms = np.column_stack([np.ones(len(self.places)), self.places])
        return np.linalg.lstsq(terms * weights, self.responses * weights)[0][1:].T

    def whole(self, z: np.ndarray) -> np.ndarray:
        """These places, each with the response parameters that are about best there."""
        highest = self._drops.argmin()
        return np.hstack([z, self.responses[highest] + (z - self.places[highest]) @ self.tilt.T])

    def next_places(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Half are stretched outward, in case a plateau goes on where nothing has been measured."""
        sample = self._sample(lambda z: self._total(z) / self.temperature, rng)
        places = rng.permutation(sample.z[systematic(sample.weights[0], count)])
        places[::2] += (STRETCH - 1) * (places[::2] - places.mean(0))
        return places

    def posterior(self, draws: int, rng: np.random.Generator) -> Fit:
        """Its folds are the people."""
        people = self.heights.shape[1] - 1
        sample = self._sample(lambda z: with_and_without(np.roll(self(z).T, -1, 0), people), rng, draws)
        return Fit.of(sample, draws, 0.0, rng)

    def errors(self, z: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, float]:
        """The covariance of the mean of the posterior's draws z, and the error of the ridge's shape over them, in nats.

        Ridges through half of the places stray from this one about as far as it does from the truth.
        """
        orders = (rng.permutation(len(self.places)) for _ in range(HALVINGS))
        totals, shifts, misshapes = self._total(z), [], []
        for kept in (half for order in orders for half in np.array_split(order, 2)):
            half = Ridge(self.places[kept], self.responses[kept], self.heights[kept], self.temperature)
            sample = half._sample(half._total, rng)
            shifts.append(sample.weights[0] @ sample.z - z.mean(0))
            misshapes.append(np.var(half._total(z) - totals))
        return np.transpose(shifts) @ shifts / len(shifts), float(np.sqrt(np.mean(misshapes)))

    @cached_property
    def _drops(self) -> np.ndarray:
        return self.heights.sum(1).max() - self.heights.sum(1)

    @cached_property
    def _outermost(self) -> float:
        return float(self._outwardness(self.places).max())

    @cached_property
    def _surface(self) -> Emulator:
        # The depth of a cliff says nothing of the top, and would outweigh all that does.
        depths = np.maximum(self._drops / (self.temperature * (self.places.shape[1] + 4)), 1)[:, None]
        highest = self.heights[self._drops.argmin()]
        heights = highest + (self.heights - highest) * (1 + np.log(depths)) / depths
        kriged = Emulator.fit(self._steps(self.places), heights.sum(1)[None], lengths=SMOOTH_LENGTHS)
        return replace(kriged, signals=heights.T)

    def _kriged(self, z: np.ndarray) -> np.ndarray:
        return (self._surface.signals @ self._surface.weights(self._steps(z))).T

    def _outwardness(self, z: np.ndarray) -> np.ndarray:
        """The squared Mahalanobis distance from the places' mean."""
        steps = z - self.places.mean(0)
        return (steps @ np.linalg.pinv(np.atleast_2d(np.cov(self.places.T))) * steps).sum(1)

    def _steps(self, z: np.ndarray) -> np.ndarray:
        """Scaled so that the places span about 1, as an emulator expects."""
        return (z - self.places.mean(0)) / (4 * self.places.std(0))

    def _total(self, z: np.ndarray) -> np.ndarray:
        return self(z).sum(1, keepdims=True)

    def _sample(self, targets: Evaluate, rng: np.random.Generator, draws: int = 4 * FEWEST_DRAWS) -> Sample:
        dimensions = self.places.shape[1]
        return Explorer(targets, dimensions, effort_for(dimensions, draws), rng).measure(targets)


def trace_ridge(measure: Measure, start: np.ndarray, dimensions: int, rng: np.random.Generator) -> Ridge:
    """`start` has the model's `dimensions`, and then the response parameters'."""
    count = max(12, int(POINTS_A_TERM * (dimensions + 1) * (dimensions + 2) / 2))
    settings, temperature = _search(measure, start, dimensions, count, rng)
    stages = deque[np.ndarray](maxlen=KEPT_STAGES)
    for stage in range(1, MOST_STAGES + 1):
        stages.append(np.array([[*z[:dimensions], *measure(z, FINAL_SHARE)] for z in settings]))
        found = np.vstack(stages)
        places, responses, heights = np.hsplit(found[np.isfinite(found).all(1)], [dimensions, len(start)])
        ridge = Ridge(places, responses, heights, temperature)
        settings = ridge.whole(ridge.next_places(count, rng))
        if stage >= KEPT_STAGES and _alike(places, settings[:, :dimensions]):
            break
    return ridge


def _alike(places: np.ndarray, wanted: np.ndarray) -> bool:
    """Whether the places lie where the next would be drawn, in every dimension."""
    shift, widening = abs(wanted.mean(0) - places.mean(0)) / wanted.std(0), wanted.std(0) / places.std(0)
    return bool((shift < 0.6).all() and (abs(np.log(widening)) < np.log(1.5)).all())


def _search(
    measure: Measure, start: np.ndarray, dimensions: int, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, float]:
    """Settings around the top, and their temperature: they stay wider than the posterior, to see past the noise."""
    (centre, response), free = np.split(start, [dimensions]), len(start) - dimensions
    factor, tilt = 0.8 * np.eye(dimensions), np.zeros((free, dimensions))

    def around() -> np.ndarray:
        steps = rng.standard_normal((count, dimensions)) @ factor.T
        steps[:2] = 0  # twice, which shows the noise
        return np.hstack([centre + steps, response + steps @ tilt.T])

    for stage in range(1, MOST_STAGES + 1):
        settings = around()
        found = np.array([measure(z, SEARCHING_SHARE) for z in settings])
        with np.errstate(invalid="ignore"):
            gaps = np.nan_to_num(found[0, free + 1 :] - found[1, free + 1 :], posinf=0, neginf=0)
        temperature = LEAST_TEMPERATURE + np.sqrt(2) * max(np.linalg.norm(gaps), abs(gaps.sum()))
        finite = np.isfinite(found).all(1)
        places, found = settings[finite, :dimensions], found[finite]
        heights = Quadratic.through((places - centre) @ np.linalg.inv(factor).T, found[:, free:])
        bend, prior = heights.bend, factor.T @ factor
        step = np.linalg.solve(bend + prior, heights.slopes.sum(0) - factor.T @ centre)
        gain = step @ bend @ step  # twice what is left to climb. Narrowing before that is done strands the search.
        step *= min(1, LONGEST_STEP / (np.linalg.norm(step) + 1e-300))
        centre = centre + factor @ step
        line = np.linalg.lstsq(np.column_stack([np.ones(len(places)), places - centre]), found[:, :free])[0]
        response, tilt = line[0], line[1:].T
        values, vectors = np.linalg.eigh(bend / (temperature + gain) + prior)
        spread = vectors / values.clip(MOST_GROWTH**-2, MOST_SHRINKING**2) @ vectors.T
        factor = np.linalg.cholesky(factor @ spread @ factor.T)
        if stage >= FEWEST_STAGES and gain < dimensions * temperature and values.max() < 3:
            break
    return around(), temperature

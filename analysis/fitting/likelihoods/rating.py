"""A step on a scale. Its probability is the mass of a normal between two thresholds, and the ends take the tails."""

import numpy as np
from scipy.special import ndtr, ndtri

from thali.analysis.fitting.bounds import Bounds
from thali.analysis.fitting.errors import Unfittable
from thali.analysis.fitting.likelihoods.base import LAPSE, Parameters, ScaleLikelihood
from thali.analysis.fitting.questions import Questions
from thali.analysis.fitting.space import Values

SLIDER_STEPS = 100
TINY = 1e-300


class RatingLikelihood(ScaleLikelihood):
    """Normal noise, rounded to the scale's steps, with lapses."""

    def parameters(self, questions: Questions) -> Parameters:
        return super().parameters(questions) | LAPSE

    def log_probability(self, centre: np.ndarray, response: np.ndarray, se: np.ndarray, values: Values) -> np.ndarray:
        level, half = self.nearest_level(response[:, None]), self.step / 2
        lower = np.where(level < self.low + half, -np.inf, self.warp(level - half, values))
        upper = np.where(level > self.high - half, np.inf, self.warp(level + half, values))
        lower, upper = (lower - centre) / values["noise"], (upper - centre) / values["noise"]
        # Mirrored into the lower tail, where the difference does not cancel.
        mass = ndtr(np.minimum(upper, -lower)) - ndtr(np.minimum(lower, -upper))
        return np.log((1 - values["lapse"]) * mass + (values["lapse"] * self.uniform_chance + TINY))

    def simulate(self, predicted: np.ndarray, se: np.ndarray, values: Values, uniforms: np.ndarray) -> np.ndarray:
        attentive = self.warp(predicted + values["noise"] * ndtri(uniforms[0]), values, inverse=True)
        return self.nearest_level(self.with_lapses(attentive, values, uniforms))

    @classmethod
    def step_for(cls, span: float, whole: bool) -> float:
        return 1.0 if whole else span / SLIDER_STEPS

    def nearest_level(self, response: np.ndarray) -> np.ndarray:
        return np.clip(self.low + self.step * np.round((response - self.low) / self.step), self.low, self.high)

    def warp(self, threshold: np.ndarray, values: Values, inverse: bool = False) -> np.ndarray:
        """Where an evenly spaced threshold really lies."""
        return threshold


class OrdinalLikelihood(RatingLikelihood):
    """The same with uneven thresholds: one at x, from −1 to 1 along the scale, moves to sign(x) |x|^spacing."""

    def parameters(self, questions: Questions) -> Parameters:
        return ScaleLikelihood.parameters(self, questions) | {"spacing": Bounds(1 / 3, 3, log=True)} | LAPSE

    @classmethod
    def step_for(cls, span: float, whole: bool) -> float:
        if not whole:
            raise Unfittable("fit.likelihood=ordinal needs whole numbers, as responses and as the ends of fit.scale")
        return 1.0

    def warp(self, threshold: np.ndarray, values: Values, inverse: bool = False) -> np.ndarray:
        middle, half = (self.low + self.high) / 2, self.span / 2
        x = (threshold - middle) / half
        return middle + half * np.sign(x) * np.abs(x) ** (1 / values["spacing"] if inverse else values["spacing"])

"""A number on a continuum, with normal noise about the centre."""

import math

import numpy as np
from scipy.special import ndtri

from thali.analysis.fitting.likelihoods.base import LAPSE, Parameters, ScaleLikelihood
from thali.analysis.fitting.questions import Questions
from thali.analysis.fitting.space import Values


class ContinuousLikelihood(ScaleLikelihood):
    """A normal density, with lapses."""

    def parameters(self, questions: Questions) -> Parameters:
        return super().parameters(questions) | LAPSE

    def log_probability(self, centre: np.ndarray, response: np.ndarray, se: np.ndarray, values: Values) -> np.ndarray:
        noise, lapse = values["noise"], values["lapse"]
        exponents = -0.5 * ((response[:, None] - centre) / noise) ** 2
        log_height = -np.log(noise * math.sqrt(2 * math.pi))
        if not np.all(lapse):
            return np.logaddexp(np.log1p(-lapse) + log_height + exponents, np.log(lapse * self.uniform_chance))
        np.exp(np.maximum(exponents, -600, out=exponents), out=exponents)  # underflow is slow
        return np.log((1 - lapse) * np.exp(log_height) * exponents + lapse * self.uniform_chance)

    def simulate(self, predicted: np.ndarray, se: np.ndarray, values: Values, uniforms: np.ndarray) -> np.ndarray:
        return self.with_lapses(predicted + values["noise"] * ndtri(uniforms[0]), values, uniforms)

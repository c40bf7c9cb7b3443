"""Published means. Each is normal about the centre, with variance se² + noise², where the noise is the misfit."""

import numpy as np
from scipy.special import ndtri

from thali.analysis.fitting.likelihoods.base import ScaleLikelihood
from thali.analysis.fitting.space import Values


class MeansLikelihood(ScaleLikelihood):
    """A normal density that adds each mean's standard error to the misfit. It has no lapses."""

    of_means = True

    def log_probability(self, centre: np.ndarray, response: np.ndarray, se: np.ndarray, values: Values) -> np.ndarray:
        variance = se[:, None] ** 2 + values["noise"] ** 2
        return -0.5 * ((response[:, None] - centre) ** 2 / variance + np.log(2 * np.pi * variance))

    def simulate(self, predicted: np.ndarray, se: np.ndarray, values: Values, uniforms: np.ndarray) -> np.ndarray:
        return predicted + np.hypot(se[:, None], values["noise"]) * ndtri(uniforms[0])

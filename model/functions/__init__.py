"""Function learning: Gaussian processes and their baseline. Importing this compiles nothing."""

from thali.model.functions.gp import GaussianProcess
from thali.model.functions.gp_mixture import GaussianProcessMixture
from thali.model.functions.polynomial import PolynomialRegression

__all__ = ["GaussianProcess", "GaussianProcessMixture", "PolynomialRegression"]

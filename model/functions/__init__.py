"""Function learning: Gaussian processes and their baseline. Importing this compiles nothing.

Read in this order:

    points             a study's rows as inputs and outputs, and their units
    covariances        the covariance functions, by name
    grammar            the text of `model.kernel`
    regression         regression under several covariances; `regression_batch` does it for many settings at once
    gp                 the model with one function
    gp_mixture         the model with a function for each cluster of points
    chain, sweep       its Markov kernel and one sweep, by the moves of `partitions/reseating.py`
    experts            its likelihood: the clusters' Cholesky factors, as points come and go
    polynomial         least-squares polynomial regression, the baseline
"""

from thali.model.functions.gp import GaussianProcess
from thali.model.functions.gp_mixture import GaussianProcessMixture
from thali.model.functions.polynomial import PolynomialRegression

__all__ = ["GaussianProcess", "GaussianProcessMixture", "PolynomialRegression"]

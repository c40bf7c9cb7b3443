"""Slice sampling (Neal 2003) of the parameters that have priors: Gamma for α, Beta for ε, λ and θ."""

import math
from typing import Any

import numpy as np

from thali.model.features.shared.ibp_prior import log_alpha_likelihood
from thali.model.features.shared.log_space import log_complement, log_uniform
from thali.model.jit.decorators import kernel
from thali.model.jit.random import uniform

ALPHA, EPSILON, LAM, THETA = range(4)
TRACED = ("n_features", "log_joint", "alpha", "epsilon", "lam", "theta")


@kernel
def _log_prior(priors: np.ndarray, which: int, value: float) -> float:
    a, b = priors[which, 0], priors[which, 1]
    if which == ALPHA:
        return a * math.log(b) - math.lgamma(a) + (a - 1) * math.log(value) - b * value
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    return (a - 1) * math.log(value) + (b - 1) * math.log1p(-value) - log_beta


@kernel
def trace(s: Any, priors: np.ndarray, log_joint: float, row: np.ndarray) -> None:
    """Write the number of features, the log joint with the parameters' priors, and the parameters.

    priors is (4, 2), with a row of zeros for a parameter that is fixed.
    """
    row[0], row[1], row[2], row[3], row[4], row[5] = s.n_features, log_joint, s.alpha, s.epsilon, s.lam, s.theta
    for which in range(4):
        if priors[which, 0]:
            row[1] += _log_prior(priors, which, row[2 + which])


@kernel
def _log_conditional(s: Any, priors: np.ndarray, counts: np.ndarray, which: int, u: float) -> float:
    """The density of u, which is the parameter itself, or α / (1 + α)."""
    if which == ALPHA:
        alpha = u / (1 - u)
        return _log_prior(priors, which, alpha) + log_alpha_likelihood(s, alpha) - 2 * math.log1p(-u)
    n_on, n_off, off_cover, on_by_cover = counts[0], counts[1], counts[2], counts[3:]
    if which == THETA:
        return _log_prior(priors, which, u) + n_on * math.log(u) + (s.n_features * s.n_pixels - n_on) * math.log1p(-u)
    off_log, off_gain = math.log1p(-(u if which == EPSILON else s.epsilon)), math.log1p(-(u if which == LAM else s.lam))
    total = n_off * off_log + off_cover * off_gain
    for c in range(len(on_by_cover)):
        if on_by_cover[c]:
            total += on_by_cover[c] * log_complement(off_log + c * off_gain)
    return _log_prior(priors, which, u) + s.inverse_temperature * total


@kernel
def _slice(s: Any, stream: np.ndarray, priors: np.ndarray, counts: np.ndarray, which: int, u: float) -> float:
    level = _log_conditional(s, priors, counts, which, u) + log_uniform(stream)
    low, high = 0.0, 1.0
    while True:
        tried = low + (high - low) * uniform(stream)
        if not low < tried < high:  # the interval has shrunk to nothing
            return u
        if _log_conditional(s, priors, counts, which, tried) > level:
            return tried
        low, high = (tried, high) if tried < u else (low, tried)


@kernel
def slice_parameters(s: Any, stream: np.ndarray, priors: np.ndarray, counts: np.ndarray) -> None:
    """counts: the images' pixels that are on; the data's that are off, and their total cover; those on, by cover."""
    if priors[ALPHA, 0]:
        u = _slice(s, stream, priors, counts, ALPHA, s.alpha / (1 + s.alpha))
        s.alpha = u / (1 - u)
    if priors[EPSILON, 0]:
        s.epsilon = _slice(s, stream, priors, counts, EPSILON, s.epsilon)
    if priors[LAM, 0]:
        s.lam = _slice(s, stream, priors, counts, LAM, s.lam)
    if priors[THETA, 0]:
        s.theta = _slice(s, stream, priors, counts, THETA, s.theta)

"""The probability that chosen coordinates of a zero-mean Gaussian have chosen signs.

Up to three coordinates have a closed form. More are integrated by separating the variables (Genz 1992): with x = L z,
each z_i in turn is drawn from the part of its normal distribution that keeps x_i above 0, and the product of those
parts' probabilities is unbiased. The draws come from Sobol points, shifted at random for each replicate.
"""

import numpy as np
from scipy.special import log_ndtr, ndtri_exp
from scipy.stats import qmc

REPLICATES = 16
POINTS = 2**13  # of a replicate, shared among the covariances
FEWEST_POINTS = 2**6  # for one covariance
SINGULAR = 1e-10  # a conditional variance below this share of the whole is rounding error
_TINY = 2.0**-53


def log_orthants(covariances: np.ndarray, signs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(covariances, rows of signs, replicates). A sign of 0 leaves its coordinate free. Variances must be above 0."""
    scales = np.sqrt(np.einsum("dii->di", covariances))
    correlations = (covariances / scales[:, :, None] / scales[:, None]).clip(-1, 1)
    found = np.empty((len(covariances), len(signs), REPLICATES))
    for place, row in enumerate(signs):
        chosen = np.flatnonzero(row)
        own = correlations[:, chosen[:, None], chosen] * np.outer(row[chosen], row[chosen])
        found[:, place] = _closed_form(own)[:, None] if len(chosen) <= 3 else _integrated(own, rng)
    return found


def _closed_form(correlations: np.ndarray) -> np.ndarray:
    """P = (1 + (2 / π) Σ_{i<j} arcsin ρ_ij) / 2^n."""
    count = correlations.shape[1]
    pairs = correlations[:, *np.triu_indices(count, 1)]
    # The arcsine is so steep at ±1 that rounding there would make an impossible event possible.
    pairs = np.where(1 - np.abs(pairs) < 1e-14, np.sign(pairs), pairs)
    total = 1 + 2 / np.pi * np.arcsin(pairs).sum(1)
    with np.errstate(divide="ignore"):
        return np.log(np.where(total < 1e-14, 0, total)) - count * np.log(2)


def _integrated(correlations: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    count = correlations.shape[1]
    power = int(np.log2(max(POINTS // len(correlations), FEWEST_POINTS)))
    points = qmc.Sobol(count, seed=rng).random_base2(power).T
    found = np.empty((len(correlations), REPLICATES))
    for own, correlation in zip(found, correlations, strict=True):
        factor, shifts = _factor(correlation), rng.random((count, REPLICATES, 1))
        normals, log_weights = np.zeros((count, REPLICATES, 2**power)), np.zeros((REPLICATES, 2**power))
        for i in range(count):
            centre = np.einsum("j,jrp->rp", factor[i, :i], normals[:i])
            if not factor[i, i]:
                log_weights[centre <= 0] = -np.inf
                continue
            log_part = log_ndtr(centre / factor[i, i])
            # Folding the points makes the integrand periodic, which a shifted rule integrates better.
            uniform = np.abs(2 * ((points[i] + shifts[i]) % 1) - 1).clip(_TINY, 1 - _TINY)
            normals[i] = -ndtri_exp(log_part + np.log(uniform))
            log_weights += log_part
        own[:] = np.logaddexp.reduce(log_weights, axis=1) - power * np.log(2)
    return found


def _factor(correlation: np.ndarray) -> np.ndarray:
    """Cholesky's factor of the coordinates reordered: next is always the one least likely to be above 0 so far.

    That order lessens the variance of the weights. Coordinates that the earlier ones determine come last.
    """
    count = len(correlation)
    columns, centres, left = np.zeros((count, count)), np.zeros(count), np.ones(count, bool)
    order = []
    for step in range(count):
        variances = 1 - (columns**2).sum(1)
        free = np.flatnonzero(left & (variances > SINGULAR))
        if not len(free):
            break
        margins = centres[free] / np.sqrt(variances[free])
        chosen, margin = free[margins.argmin()], margins.min()
        columns[left, step] = (correlation[chosen] - columns @ columns[chosen])[left] / np.sqrt(variances[chosen])
        centres += columns[:, step] * np.exp(-(margin**2) / 2 - log_ndtr(margin)) / np.sqrt(2 * np.pi)
        left[chosen] = False
        order.append(chosen)
    return columns[[*order, *np.flatnonzero(left)]]

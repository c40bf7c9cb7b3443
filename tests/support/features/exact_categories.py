"""Exact posteriors of the franchise and the linear-Gaussian IBP on tiny problems, sharing no code with them."""

import itertools
import math
from functools import cache

import numpy as np
from scipy.special import gammaln, poch

MOST = 30


def _owner_sets(labels):
    """Every set of owners within one category, and its Poisson rate for alpha = 1."""
    sets = [
        row for row in np.array(list(itertools.product((0, 1), repeat=len(labels)))) if len({*labels[row > 0]}) == 1
    ]
    sizes = [(labels == labels[row.argmax()]).sum() for row in sets]
    return np.array(sets), np.array(
        [1 / (row.sum() * math.comb(n, row.sum())) for row, n in zip(sets, sizes, strict=True)]
    )


def franchise_joint(model, rows, labels):
    """P(rows, F features, T images | labels) as [F, T]. Entries of −1 are missing.

    By inclusion-exclusion it is enough to know the chance that a set of entries is all off. Given the images, features
    spare those entries independently, and the sum over seatings is a recursion on the size of the first one's table.
    """
    sets, rates = _owner_sets(np.asarray(labels))
    images = np.array(list(itertools.product((0, 1), repeat=rows.shape[1])))
    prior = np.where(images, model.theta, 1 - model.theta).prod(1)
    off = np.array(list(itertools.product(*[{1: (0, 1), 0: (1,), -1: (0,)}[x] for x in rows.ravel().tolist()])))
    signs = (-1.0) ** (off @ (rows.ravel() == 1)) * (1 - model.epsilon) ** off.sum(1)
    covers = np.einsum("sn,ind,yd->iys", sets, off.reshape(-1, *rows.shape), images)
    spared = (1 - model.lam) ** covers @ (model.alpha * rates)
    tables = [model.beta * (spared**size @ prior)[:, None] for size in range(MOST)]
    seatings = np.zeros((MOST, len(off), MOST))  # divided by F!
    seatings[0, :, 0] = 1
    for count in range(1, MOST):
        seatings[count, :, 1:] = sum(tables[n] * seatings[count - n, :, :-1] for n in range(1, count + 1)) / count
    return math.exp(-model.alpha * rates.sum()) * (signs @ seatings) / poch(model.beta, np.arange(MOST))[:, None]


@cache
def _counts(kinds, most):
    """Every way to have up to `most` features of so many kinds."""
    bars = np.array(list(itertools.combinations(range(most + kinds), kinds)))
    return np.diff(bars, axis=1, prepend=-1) - 1


def gaussian_joint(model, rows, most=12):
    """p(rows, K features) for each K up to `most`, by enumerating how many features have each set of owners."""
    sets, rates = _owner_sets(np.zeros(len(rows)))
    counts, rates = _counts(len(sets), most), model.alpha * rates
    log_prior = counts @ np.log(rates) - gammaln(counts + 1).sum(1) - rates.sum()
    shared = np.tensordot(counts, sets[:, :, None] * sets[:, None], 1)
    covariance = model.sigma_y**2 * shared + model.sigma_x**2 * np.eye(len(rows))
    squares = (np.linalg.inv(covariance) * (rows @ rows.T)).sum((1, 2))
    log_likelihood = -(squares + rows.shape[1] * np.linalg.slogdet(2 * np.pi * covariance)[1]) / 2
    return np.bincount(counts.sum(1), np.exp(log_prior + log_likelihood))

"""Exact posteriors of the infinite IBP and tIBP on tiny images, with no sampling and no cap on the features.

Features are a Poisson process, so the chance that a set of pixels is all off has a closed form. Inclusion-exclusion
over the pixels that are on gives P(X), and counting the process's points gives the law of K.
"""

import itertools
import math
from dataclasses import replace

import numpy as np
from scipy.stats import beta, gamma

from tests.model.reference import list_shifts


def _terms(model, objects):
    """Signed weights w and rates g with P(X, K = k) = Σ w g^k / k!."""
    n, shape = len(objects), objects.shape[1:]
    alpha, epsilon, lam, theta = np.longdouble([model.alpha, model.epsilon, model.lam, model.theta])
    images = np.array(list(itertools.product((0, 1), repeat=objects[0].size))).reshape(-1, *shape)
    prior = np.where(images, theta, 1 - theta).prod((1, 2))
    shifted = [np.roll(images, shift, (1, 2)) for shift in list_shifts(model.feature_shifts, shape)]
    placed = np.stack(shifted, 1).reshape(len(images), len(shifted), -1)
    weights = np.array([np.exp(-alpha * sum(1 / np.longdouble(i) for i in range(1, n + 1)))])
    # [term, m, image]: summed over the sets of m owners, the chance that the image lights none of the term's pixels
    spared = np.zeros((1, n + 1, len(images)), np.longdouble)
    spared[:, 0] = 1
    for pixels in objects.reshape(n, -1):
        off = np.array(list(itertools.product(*[(0, 1) if on else (1,) for on in pixels])))
        weights = np.outer(weights, (-1) ** (off @ pixels) * (1 - epsilon) ** off.sum(1)).ravel()
        by_object = ((1 - lam) ** (placed @ off.T)).mean(1).T
        spared = spared[:, None] + np.roll(spared, 1, 1)[:, None] * by_object[:, None]
        spared = spared.reshape(len(weights), n + 1, -1)
    rates = np.array([0, *(alpha / (m * math.comb(n, m)) for m in range(1, n + 1))])
    return weights, spared @ prior @ rates


def evidence(model, objects):
    weights, rates = _terms(model, objects)
    terms = weights * np.exp(rates)
    assert terms.sum() > 1e4 * np.finfo(np.longdouble).eps * np.abs(terms).sum(), "too much cancellation"
    return float(terms.sum())


def law_of_k(model, objects, most=30):
    """P(K = k | objects) for k below `most`."""
    weights, rates = _terms(model, objects)
    joint = [(weights * rates**k).sum() / float(math.factorial(k)) for k in range(most)]
    return np.array(joint, float) / evidence(model, objects)


def predictive(model, objects, item):
    return evidence(model, np.concatenate([objects, item[None]])) / evidence(model, objects)


def integrate_out(model, objects, name):
    """The evidence, and the posterior mean of the one parameter that has a prior, by quadrature."""
    (a, b), (nodes, weights) = getattr(model, f"{name}_prior"), np.polynomial.legendre.leggauss(24)
    prior = gamma(a, scale=1 / b) if name == "alpha" else beta(a, b)
    top = prior.isf(1e-8)
    values = (nodes + 1) / 2 * top
    joint = weights * top / 2 * prior.pdf(values) * [evidence(replace(model, **{name: v}), objects) for v in values]
    return joint.sum(), joint @ values / joint.sum()

"""Exact posteriors of the infinite IBP and tIBP on tiny images, with no sampling and no cap on the features.

Features are a Poisson process, so the chance that a set of pixels is all off has a closed form. Inclusion-exclusion
over the pixels that are on gives P(X), and counting the process's points gives the law of K.
"""

import itertools
import math
from dataclasses import replace

import numpy as np
from scipy.stats import beta, gamma

from tests.support.features.reference import list_shifts, transform
from thali.model.features.shared.pixels import MISSING, Pixels


def image_prior(shape, pixels, theta, coupling):
    """Every image, as (images, pixels), and its weight before normalising. Pixels past the shape have no neighbours."""
    images = np.array(list(itertools.product((0, 1), repeat=pixels)))
    grids = images[:, : shape[0] * shape[1]].reshape(-1, *shape)
    equal = (grids[:, 1:] == grids[:, :-1]).sum((1, 2)) + (grids[:, :, 1:] == grids[:, :, :-1]).sum((1, 2))
    return images, np.where(images, theta, 1 - theta).prod(1) * np.exp(coupling * equal)


def owner_rates(n, concentration, discount):
    """For m from 0 to n, the rate of features with one given set of m owners, for α = 1.

    It is the chance that the first object's feature is taken by the next m − 1 objects, and by no later one.
    """
    rates = np.zeros(n + 1, np.longdouble)
    for m in range(1, n + 1):
        chances = np.array([(min(i, m) - discount) / (i + np.longdouble(concentration)) for i in range(1, n)])
        rates[m] = chances[: m - 1].prod() * (1 - chances[m - 1 :]).prod()
    return rates


def _placed_by_type(transformations, images, shape):
    """For each type, (images, its transformations, pixels)."""
    if transformations.only_shifts and transformations.is_group(shape) and images.shape[1] == shape[0] * shape[1]:
        shifts = list_shifts(transformations.translations, shape)
        shifted = [transform(images.reshape(-1, *shape), shift) for shift in shifts]
        return [np.stack(shifted, 1).reshape(len(images), len(shifts), -1)]
    bounds = transformations.bounds(shape)
    sources = transformations.sources(shape, images.shape[1], np.arange(bounds[-1]))
    return np.split(np.pad(images, ((0, 0), (0, 1)))[:, sources], bounds[1:-1], 1)


def _terms(model, objects):
    """Signed weights w and rates g with P(X, K = k) = Σ w g^k / k!. The objects are images, or Pixels."""
    values, shape = objects if isinstance(objects, Pixels) else (objects.reshape(len(objects), -1), objects.shape[1:])
    n, spec = len(values), model.spec()
    alpha, epsilon, lam, theta = np.longdouble([model.alpha, model.epsilon, model.lam, model.theta])
    images, prior = image_prior(shape, values.shape[1], theta, spec.coupling)
    prior = np.outer(spec.transformations.type_chances, prior / prior.sum()).ravel()
    by_type = _placed_by_type(spec.transformations, images, shape)
    rates = alpha * owner_rates(n, model.concentration, model.discount)
    weights = np.array([np.exp(-sum(math.comb(n, m) * rate for m, rate in enumerate(rates)))])
    # [term, m, type and image]: summed over the sets of m owners, the chance that it lights none of the term's pixels
    spared = np.zeros((1, n + 1, len(prior)), np.longdouble)
    spared[:, 0] = 1
    for row in values:
        off = np.array(list(itertools.product(*[{0: (1,), 1: (0, 1), MISSING: (0,)}[value] for value in row])))
        pixels = (row == 1).astype(int)
        weights = np.outer(weights, (-1) ** (off @ pixels) * (1 - epsilon) ** off.sum(1)).ravel()
        by_object = np.vstack([((1 - lam) ** (placed @ off.T)).mean(1) for placed in by_type]).T
        spared = spared[:, None] + np.roll(spared, 1, 1)[:, None] * by_object[:, None]
        spared = spared.reshape(len(weights), n + 1, -1)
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

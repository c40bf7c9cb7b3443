"""What a draw of the franchise expects of a new object in each category."""

import numpy as np
from scipy.stats import poisson

from thali.model.features.franchise.branch_and_bound import CopyPrior, log_predictive
from thali.model.features.franchise.spec import FranchiseSpec
from thali.model.features.shared.ibp_prior import ONE_PARAMETER
from thali.model.jit.random import new_stream
from thali.model.protocol import Arrays

UNLIKELY = 1e-12  # more new features on one image than have this prior probability are not considered


def _copy_prior(spec: FranchiseSpec, draw: Arrays, chances: np.ndarray, rate: float, most_new: int) -> CopyPrior:
    """`chances` are those of owning each feature."""
    ties, count = draw["ties"], len(draw["images"])
    options = most_new + 1 + np.bincount(ties[chances > 0], minlength=1).max()
    old = np.zeros((count, options))
    old[:, 0] = 1
    for image, chance in zip(ties[chances > 0], chances[chances > 0], strict=True):
        old[image] = np.convolve(old[image], [1 - chance, chance])[:-1]
    steps, seats = np.arange(options), len(ties) + spec.beta
    new = np.ones((count, options))
    new[:, 1:] = (rate * (np.bincount(ties, minlength=count)[:, None] + steps[:-1]) / steps[1:]).cumprod(1)
    alone = new * np.exp(-np.append(0, np.log(seats + steps[:-1]).cumsum()))
    with np.errstate(divide="ignore"):
        bounds = np.log([np.convolve(a, b)[:options] for a, b in zip(old, alone, strict=True)]).reshape(count, options)
    return CopyPrior(rate, spec.beta, seats, spec.theta, spec.off_log, spec.off_gain, old, new, bounds)


def predict_by_category(
    spec: FranchiseSpec,
    labels: np.ndarray,
    sizes: np.ndarray,
    draws: list[Arrays],
    items: np.ndarray,
    new_features: bool,
    rng: np.random.Generator,
) -> np.ndarray:
    """([log P(item | category), log of the most that was dropped], draws, items, categories)."""
    rates = spec.alpha / (sizes + 1) * new_features
    most_new = poisson.isf(UNLIKELY, rates).astype(int) if new_features else 0 * sizes
    distinct, which = np.unique(items, axis=0, return_inverse=True)
    found, stream = np.empty((2, len(draws), len(distinct), len(sizes))), new_stream(rng)
    for p, draw in enumerate(draws):
        images, categories, counts = draw["images"], labels[draw["owners"].argmax(1)], draw["owners"].sum(1)
        seen = [
            (np.ascontiguousarray(images[:, item == 1]), images[:, item == 0].sum(1, dtype=int)) for item in distinct
        ]
        for c, size in enumerate(sizes):
            chances = ONE_PARAMETER.chance_of_owning((categories == c) * counts, size)
            prior = _copy_prior(spec, draw, chances, float(rates[c]), most_new[c])
            for i, (lit, off_covers) in enumerate(seen):
                found[:, p, i, c] = log_predictive(prior, lit, off_covers, int((distinct[i] == 0).sum()), stream)
    return found[:, :, which.ravel()]

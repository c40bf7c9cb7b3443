"""The probability of a new image under a draw, at a cost that `model.beam_width` fixes.

It is a sum over the number of new features, as in `new_features`. The terms are taken from the highest bound down,
until the bounds are negligible. Each is the mean of independent beams. Those take first the features that could gain
most, since a small feature fits in many places, and only the large ones tell which of them matter.
"""

import math
from typing import NamedTuple

import numpy as np

from thali.model.features.packed.predict.beam import blended_factors, log_bound, run_beam, sum_factors
from thali.model.features.packed.predict.branch_and_bound import NEGLIGIBLE
from thali.model.features.packed.predict.footprints import Footprints, find_footprints
from thali.model.features.packed.shifts import Torus, make_torus
from thali.model.features.shared.bits import unpack
from thali.model.features.shared.draws import NOT_OWNED, FeatureDraws
from thali.model.features.shared.log_space import log_complement, log_poisson, pool_runs
from thali.model.features.shared.pixels import Pixels
from thali.model.features.shared.spec import NoisyOrSpec
from thali.model.jit.decorators import allocating, entry
from thali.model.jit.random import log_add

RUNS = 2


class Noise(NamedTuple):
    log_off: float  # log(1 − ε)
    log_spared: float  # log(1 − λ)
    log_spared_by_new: float  # log(1 − λθ)
    rate: float  # the mean number of new features, or 0 if none are allowed


@allocating
def _stratum(noise: Noise, j: int, n_off: int, n_features: int) -> tuple[float, np.ndarray]:
    """log P(j new features, and the pixels that are off if nothing else covers them); and log P(on | each cover)."""
    log_off, on_log = noise.log_off + j * noise.log_spared_by_new, np.empty(n_features + 2)
    for cover in range(len(on_log)):
        on_log[cover] = log_complement(log_off + cover * noise.log_spared)
    return (log_poisson(j, noise.rate) if noise.rate else 0.0) + n_off * log_off, on_log


@allocating
def _bound_strata(footprints: Footprints, noise: Noise, n_on: int, n_off: int) -> tuple[np.ndarray, float]:
    """A bound on each term that might matter, and one on all later terms together."""
    bounds, known, log_none = [0.0][:0], -np.inf, footprints.log_totals[:, 0].sum()
    while True:
        j = len(bounds)
        log_start, on_log = _stratum(noise, j, n_off, len(footprints.masks))
        if j and not noise.rate:
            return np.array(bounds), -np.inf
        if j > noise.rate and log_start < known - NEGLIGIBLE:
            return np.array(bounds), log_start - math.log1p(-noise.rate / (j + 1))
        bounds.append(log_start + log_bound(sum_factors(blended_factors(footprints, on_log)), -n_on * on_log[0]))
        known = max(known, log_start + log_none + n_on * on_log[0])


@allocating
def _estimate(stream: np.ndarray, footprints: Footprints, on_log: np.ndarray, width: int) -> tuple[float, float, float]:
    """In logs: the sum over rows, its variance, and the most that a path which was thinned out could have added."""
    factors, runs = blended_factors(footprints, on_log), np.empty(RUNS)
    order, left_out = np.argsort(-factors[:, -1]), -np.inf
    for run in range(RUNS):
        runs[run], highest = run_beam(stream, footprints, on_log, factors, order, width)
        if highest == -np.inf:
            return runs[run], -np.inf, -np.inf
        left_out = max(left_out, highest)
    log_mean, log_variance = pool_runs(runs)
    return log_mean, log_variance, left_out


@allocating
def _log_predictive(
    stream: np.ndarray, footprints: Footprints, noise: Noise, n_off: int, width: int
) -> tuple[float, float]:
    """The log probability and its error.

    Runs that all lose the best path still agree. So beside their standard error, the error has what the dropped terms
    and the most promising lost path could have added.
    """
    bounds, dropped = _bound_strata(footprints, noise, footprints.log_totals.shape[1] - 1, n_off)
    total = variance = -np.inf
    for _ in range(len(bounds)):
        j = int(bounds.argmax())
        if bounds[j] < total - NEGLIGIBLE:
            dropped = log_add(dropped, bounds[j])
        else:
            log_start, on_log = _stratum(noise, j, n_off, len(footprints.masks))
            log_term, log_variance, left_out = _estimate(stream, footprints, on_log, width)
            total, variance = log_add(total, log_start + log_term), log_add(variance, 2 * log_start + log_variance)
            dropped = log_add(dropped, log_start + left_out)
        bounds[j] = -np.inf
    return total, log_add(0.0, dropped - total) + math.exp(variance / 2 - total)


@entry
def predict_draw(
    stream: np.ndarray,
    torus: Torus,
    images: np.ndarray,
    chances: np.ndarray,
    noise: Noise,
    items: np.ndarray,
    width: int,
) -> np.ndarray:
    """(items, [log probability, error])."""
    out = np.empty((len(items), 2))
    for i in range(len(items)):
        footprints = find_footprints(torus, images, chances, noise.log_spared, items[i])
        n_off = items.shape[1] - np.count_nonzero(items[i])
        out[i, 0], out[i, 1] = _log_predictive(stream, footprints, noise, n_off, width)
    return out


def predict_by_beam(
    spec: NoisyOrSpec, stream: np.ndarray, draws: FeatureDraws, items: Pixels, new_features: bool
) -> np.ndarray:
    """(draws, items, [log probability, error])."""
    n_objects, n_pixels = draws.placement.shape[1], items.values.shape[1]
    torus, images = make_torus(items.shape, n_pixels, spec.transformations), unpack(draws.images, n_pixels)
    chances = spec.ibp_prior.chance_of_owning((draws.placement != NOT_OWNED).sum(1), n_objects)
    rate, found = spec.ibp_prior.singleton_rate(n_objects + 1) * bool(new_features), []
    for first, end, (alpha, epsilon, lam, theta) in zip(draws.starts, draws.starts[1:], draws.parameters, strict=False):
        noise = Noise(math.log1p(-epsilon), math.log1p(-lam), math.log1p(-lam * theta), float(alpha * rate))
        own = slice(first, end)
        found.append(predict_draw(stream, torus, images[own], chances[own], noise, items.values, spec.beam_width))
    return np.minimum(found, [0, np.inf])  # the estimate of a near certainty can pass 1

"""An unbiased estimate of a new object's probability, given that it brings j new features.

The object decides on each old feature in turn, and then places each new one. A beam holds some ways of deciding so far.
At each step every way is continued by every option, and those are thinned by the resampling of Fearnhead & Clifford
(2003), which keeps the heaviest as they are. Weights look ahead to the new features still to come, as background noise.
They only steer the thinning, so they affect the estimate's variance and not its mean.
"""

import math
from typing import NamedTuple

import numpy as np

from thali.model.features.general.growth import foresee
from thali.model.features.general.images import log_evidence, propose_image
from thali.model.features.general.noise import log_object, log_sparing, score_placements, tabulate
from thali.model.features.general.options import offer_known, offer_new
from thali.model.features.general.state import State, add_cover, count_transformations, require_room
from thali.model.features.packed.state import NOT_OWNED
from thali.model.features.shared.bits import copy_into, fill
from thali.model.jit.decorators import allocating, kernel
from thali.model.jit.random import log_add, log_sum, uniform

NEW = -1


class Ways(NamedTuple):
    """Way 0 of an old feature's step is the one that owns nothing so far, if new features are to come."""

    codes: np.ndarray  # (ways, pixels): the item's codes
    log_ratios: np.ndarray  # (ways,): the log of each way's prior over the chance that it is in the beam


@allocating
def thin(rng: np.ndarray, logs: np.ndarray, width: int) -> np.ndarray:
    """Keep `width` weights, each with probability min(1, weight / c). Returns the logs of those, −inf where dropped."""
    log_chances = np.zeros(len(logs))
    if len(logs) <= width:
        return log_chances
    unsure, log_c, room, known = logs.copy(), 0.0, width, 0
    while room != known:
        log_c, known = log_sum(unsure) - math.log(room), room
        for i in range(len(logs)):
            if unsure[i] > log_c and room > 1:
                unsure[i], room = -np.inf, room - 1
    until = uniform(rng)
    for i in range(len(logs)):
        if unsure[i] > -np.inf:
            until -= math.exp(unsure[i] - log_c)
            log_chances[i] = -np.inf
            if until < 0 and room:
                log_chances[i], until, room = unsure[i] - log_c, until + 1, room - 1
    return log_chances


@kernel
def score_old(b: State, n: int, k: int) -> int:
    """Score the options of the new object n for feature k, and count them."""
    first, count = offer_known(b, b.types[k], b.n_owners[k], n)
    score_placements(b, b.ahead, n, k, first, count)
    return count + 1


@kernel
def _score_new(b: State, n: int) -> int:
    first, count = offer_new(b)
    fill(b.soft, b.s.theta)
    foresee(b, b.ahead, n, first, count)
    return count


@kernel
def _place_new(b: State, n: int, r: int) -> int:
    """Ready a spare slot for a feature that object n alone has, under r."""
    k = b.s.n_features
    fill(b.placement[k], NOT_OWNED)
    b.placement[k, n] = r
    return k


@allocating
def _allow_for_coupling(b: State, rng: np.ndarray, ways: Ways, weights: np.ndarray) -> None:
    """Mend a new feature's weights, (ways, transformations), which took its pixels to be independent.

    Each transformation's are corrected by what the contiguity prior makes of it in the heaviest way. That may misjudge
    the other ways, so their gaps behind it are shrunk to their logarithms.
    """
    n, totals, best = b.s.n_objects - 1, np.empty(len(weights)), 0
    for p in range(len(weights)):
        best = p if log_sum(weights[p]) > log_sum(weights[best]) else best
    copy_into(b.codes[n], ways.codes[best])
    for r in range(_score_new(b, n)):
        correction = log_evidence(b, rng, b.ahead, _place_new(b, n, r)) - b.scores[r]
        for p in range(len(weights)):
            weights[p, r] += correction
    for p in range(len(weights)):
        totals[p] = log_sum(weights[p])
    for p in range(len(weights)):
        shift = -totals[p] - math.log1p(log_sum(totals) - totals[p])
        for r in range(weights.shape[1]):
            weights[p, r] += shift


@allocating
def _weigh(b: State, ways: Ways, k: int) -> np.ndarray:
    """(ways, options), for old feature k or, if it is NEW, for a new one. Leaves the options' priors in b."""
    n = b.s.n_objects - 1
    weights = np.empty((len(ways.codes), len(b.sources) if k == NEW else count_transformations(b, b.types[k]) + 1))
    for p in range(len(weights)):
        copy_into(b.codes[n], ways.codes[p])
        options = _score_new(b, n) if k == NEW else score_old(b, n, k)
        log_way = ways.log_ratios[p] + log_object(b, b.ahead, n)
        for i in range(options):
            weights[p, i] = log_way + b.log_priors[i] + b.scores[i]
    return weights


@allocating
def _continue(b: State, rng: np.ndarray, ways: Ways, k: int, weights: np.ndarray, width: int) -> Ways:
    n, options, size = b.s.n_objects - 1, weights.shape[1], 0
    log_chances = thin(rng, weights.reshape(weights.size), width)
    codes, log_ratios = np.empty((width, b.s.n_pixels), b.codes.dtype), np.empty(width)
    for p in range(len(weights)):
        for i in range(options - 1, -1, -1):  # not owning comes first
            if log_chances[p * options + i] > -np.inf:
                copy_into(b.codes[n], ways.codes[p])
                log_ratios[size] = ways.log_ratios[p] + b.log_priors[i] - log_chances[p * options + i]
                if k == NEW:
                    spare = _place_new(b, n, i)
                    log_ratios[size] += propose_image(b, rng, b.ahead, spare, False)
                    add_cover(b, n, spare, i, 1)
                elif i < options - 1:
                    add_cover(b, n, k, b.bounds[b.types[k]] + i, 1)
                copy_into(codes[size], b.codes[n])
                size += 1
    return Ways(codes[:size], log_ratios[:size])


@allocating
def run_beam(b: State, rng: np.ndarray, item: np.ndarray, order: np.ndarray, j: int, width: int) -> tuple[float, bool]:
    """The log of the estimate, and whether it is exact. The item takes the place of b's last object."""
    require_room(b, j)
    n, steps, exact = b.s.n_objects - 1, len(order) + j, j < (1 if b.coupling else 2)
    ways = Ways(item.reshape(1, len(item)), np.zeros(1))
    for step in range(steps):
        k = order[step] if step < len(order) else NEW
        tabulate(b, b.ahead, min(j, steps - 1 - step) * log_sparing(b), step)
        weights = _weigh(b, ways, k)
        if k != NEW and j:  # the lookahead may underrate new features, so the way that relies on them alone is kept
            weights[0, -1] = log_sum(weights.reshape(weights.size))
        if k == NEW and b.coupling and weights.size > width:
            _allow_for_coupling(b, rng, ways, weights)
        # Thinning keeps the weights' sum, so where the last step's weights are exact, one survivor is enough.
        settled = step == steps - 1 and (k != NEW or not b.coupling)
        exact &= settled or weights.size <= width
        ways = _continue(b, rng, ways, k, weights, 1 if settled else width)
    total = -np.inf
    for p in range(len(ways.codes)):
        copy_into(b.codes[n], ways.codes[p])
        total = log_add(total, ways.log_ratios[p] + log_object(b, b.plain, n))
    return total, exact

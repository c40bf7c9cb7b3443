"""An unbiased estimate of a new object's probability, given that it brings j new features.

The object decides on each old feature in turn, and then places each new one. A beam holds some ways of deciding so far.
At each step every way is continued by every option, and those are thinned by the resampling of Fearnhead & Clifford
(2003), which keeps the heaviest as they are. Weights look ahead to the new features still to come, as background noise.
"""

import math

import numpy as np

from thali.model.compiled import allocating, kernel
from thali.model.features.bits import copy_into, fill
from thali.model.features.buffet import NOT_OWNED
from thali.model.features.general.growth import foresee
from thali.model.features.general.images import propose_image
from thali.model.features.general.noise import log_object, log_sparing, score_placements, tabulate
from thali.model.features.general.options import offer_known, offer_new
from thali.model.features.general.state import State, add_cover, require_room
from thali.model.stream import log_add, log_sum, uniform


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
def score_old(b: State, n: int, k: int) -> tuple[int, int]:
    """The options of the new object n for feature k: the first transformation, and how many there are."""
    first, count = offer_known(b, b.types[k], b.n_owners[k], n)
    score_placements(b, b.ahead, n, k, first, count)
    return first, count + 1


@kernel
def _score_new(b: State, n: int) -> tuple[int, int]:
    first, count = offer_new(b)
    fill(b.soft, b.s.theta)
    foresee(b, b.ahead, n, first, count)
    return first, count


@kernel
def _add_new(b: State, rng: np.ndarray, n: int, r: int) -> float:
    """Cover object n with a new image under r. Returns log P(image) − log q(image)."""
    k = b.s.n_features
    fill(b.placement[k], NOT_OWNED)
    b.placement[k, n] = r
    log_ratio = propose_image(b, rng, b.ahead, k, False)
    add_cover(b, n, k, r, 1)
    return log_ratio


@allocating
def run_beam(b: State, rng: np.ndarray, item: np.ndarray, order: np.ndarray, j: int, width: int) -> tuple[float, bool]:
    """The log of the estimate, and whether it is exact. The item takes the place of b's last object."""
    require_room(b, j)
    n, steps, size, exact = b.s.n_objects - 1, len(order) + j, 1, j < (1 if b.coupling else 2)
    # For this step and the next: each way's codes, and the log of its prior over the chance that it is in the beam.
    codes, log_ratios = np.empty((2, width, len(item)), b.codes.dtype), np.zeros((2, width))
    weights = np.empty(width * len(b.scores))
    copy_into(codes[0, 0], item)
    for step in range(steps):
        now, old, first, options = step % 2, step < len(order), 0, 0
        tabulate(b, b.ahead, min(j, steps - 1 - step) * log_sparing(b), step)
        for p in range(size):
            copy_into(b.codes[n], codes[now, p])
            first, options = score_old(b, n, order[step]) if old else _score_new(b, n)
            log_way = log_ratios[now, p] + log_object(b, b.ahead, n)
            for i in range(options):
                weights[p * options + i] = log_way + b.log_priors[i] + b.scores[i]
        # Thinning keeps the weights' sum, so where the last step's weights are exact, one survivor is enough.
        settled = step == steps - 1 and (old or not b.coupling)
        exact &= settled or size * options <= width
        log_chances, size = thin(rng, weights[: size * options], 1 if settled else width), 0
        for way in range(len(log_chances)):
            if log_chances[way] > -np.inf:
                p, i = way // options, way % options
                copy_into(b.codes[n], codes[now, p])
                log_ratios[1 - now, size] = log_ratios[now, p] + b.log_priors[i] - log_chances[way]
                if not old:
                    log_ratios[1 - now, size] += _add_new(b, rng, n, i)
                elif i < options - 1:
                    add_cover(b, n, order[step], first + i, 1)
                copy_into(codes[1 - now, size], b.codes[n])
                size += 1
    total = -np.inf
    for p in range(size):
        copy_into(b.codes[n], codes[steps % 2, p])
        total = log_add(total, log_ratios[steps % 2, p] + log_object(b, b.plain, n))
    return total, exact

"""The sum over which features a new object owns, and where, by branch and bound.

A feature gains less the more the object is covered already. So what the undecided features can add is at most the
product of what each would add to the bare object, and at most what is needed to explain every pixel that is on.
Branches whose bound is negligible are dropped, and their bounds add up to a bound on the error. The last feature is
summed in closed form.
"""

import numpy as np

from thali.model.features.packed.gibbs.rows import log_prior_not_owned, log_prior_odds
from thali.model.features.packed.likelihood import log_on_pixels
from thali.model.features.packed.placements import score_placements
from thali.model.features.packed.state import PackedState, count_shifts, cover, shift_image, uncover
from thali.model.features.shared.bits import count_outside
from thali.model.features.shared.draws import NOT_OWNED
from thali.model.jit.decorators import allocating, kernel
from thali.model.jit.random import HOPELESS, log_add, log_sum

NEGLIGIBLE = 16.0  # nats below the sum so far
_SPENT = -np.inf


@kernel
def log_factor(state: PackedState, n: int, k: int) -> float:
    """log(1 + the odds that object n, as it stands, takes feature k)."""
    count = score_placements(state, n, k, -HOPELESS, HOPELESS)
    return log_add(0.0, log_prior_odds(state, k) + log_sum(state.scores[:count]))


@allocating
def rank_features(state: PackedState, n: int) -> tuple[np.ndarray, np.ndarray, float]:
    """The features that object n might own, likeliest first; log_factor summed from each on; log P(it owns none)."""
    features, factors = np.empty(state.scalars.n_features, np.int64), np.zeros(state.scalars.n_features + 1)
    count, log_none = 0, 0.0
    for k in range(state.scalars.n_features):
        log_none += log_prior_not_owned(state, k)
        factor = log_factor(state, n, k)
        if factor > 0:
            i = count
            while i and factors[i - 1] < factor:
                features[i], factors[i] = features[i - 1], factors[i - 1]
                i -= 1
            features[i], factors[i] = k, factor
            count += 1
    for i in range(count - 1, -1, -1):
        factors[i] += factors[i + 1]
    return features[:count], factors, log_none


@kernel
def list_options(
    state: PackedState, n: int, k: int, later: float, shifts: np.ndarray, weights: np.ndarray, bounds: np.ndarray
) -> int:
    """List and count the options for feature k: each shift or NOT_OWNED, its log factor, and a bound on its branch."""
    count = score_placements(state, n, k, -HOPELESS, np.inf)
    unexplained, odds = -log_on_pixels(state, n), log_prior_odds(state, k)
    for i in range(count):
        shifts[i], weights[i] = state.found[i], odds + state.scores[i]
        shift_image(state, k, shifts[i])
        off_loss = count_outside(state.placed, state.not_off[n]) * state.scalars.off_gain
        bounds[i] = weights[i] + min(later, unexplained - (state.scores[i] - off_loss))
    shifts[count], weights[count], bounds[count] = NOT_OWNED, 0.0, min(later, unexplained)
    return count + 1


@allocating
def later_mass(state: PackedState, features: np.ndarray) -> np.ndarray:
    """From each feature on, −log P(the object owns none). That is their prior mass, beside the empty row's."""
    mass = np.zeros(len(features) + 1)
    for i in range(len(features) - 1, -1, -1):
        mass[i] = mass[i + 1] - log_prior_not_owned(state, features[i])
    return mass


@allocating
def enumerate_rows(
    state: PackedState, n: int, features: np.ndarray, factors: np.ndarray, log_known: float, budget: int
) -> tuple[float, float]:
    """The log of the sum over rows, relative to the empty row, and the log of a bound on what was dropped.

    Terms that are negligible beside `log_known` are dropped too. The sum is NaN if it needs over `budget` nodes.
    """
    count, most = len(features), count_shifts(state) + 1
    if count < 2:
        return factors[0], -np.inf
    mass = later_mass(state, features)
    shifts, weights, bounds = np.empty((count, most), np.int64), np.empty((count, most)), np.empty((count, most))
    path, taken, options = np.zeros(count), np.empty(count, np.int64), np.empty(count, np.int64)
    total, dropped, level, entering = -np.inf, -np.inf, 0, True
    while level >= 0:
        k = features[level]
        if entering:
            budget -= 1
            if level == count - 1:
                total = log_add(total, path[level] + log_factor(state, n, k))
                level, entering = level - 1, False
                continue
            later = factors[level + 1] - mass[level + 1]
            options[level] = list_options(state, n, k, later, shifts[level], weights[level], bounds[level])
        elif taken[level] != NOT_OWNED:
            uncover(state, n, k, taken[level])
        best = 0
        for i in range(options[level]):
            best = i if bounds[level, i] > bounds[level, best] else best
        reach = path[level] + mass[level + 1]
        if budget < 0 or not reach + bounds[level, best] > log_add(total, log_known) - NEGLIGIBLE:
            dropped = log_add(dropped, reach + log_sum(bounds[level, : options[level]]))
            level, entering = level - 1, False
            continue
        bounds[level, best], taken[level] = _SPENT, shifts[level, best]
        if taken[level] != NOT_OWNED:
            cover(state, n, k, taken[level])
        path[level + 1] = path[level] + weights[level, best]
        level, entering = level + 1, True
    return np.nan if budget < 0 else total, dropped

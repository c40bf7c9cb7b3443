"""A new object's row of Z, drawn from close to its conditional distribution, with an unbiased estimate of the sum.

The rows are the leaves of a tree, with a level for each feature. An allowance of descents is shared out among a node's
options. An option whose share is under 1 is visited only with that probability, and then counts for more. Half of the
allowance goes by what each option gains, and half by a bound on its whole branch. The first half alone would starve
the option of leaving the pixels to a later feature, and a rare visit there would then weigh as much as thousands.
"""

import math

import numpy as np

from thali.model.features.packed.predict.branch_and_bound import later_mass, list_options
from thali.model.features.packed.state import PackedState, count_shifts, cover, uncover
from thali.model.features.shared.bits import copy_into
from thali.model.features.shared.draws import NOT_OWNED
from thali.model.jit.decorators import allocating, kernel
from thali.model.jit.random import chance, log_add, log_sum, uniform


@kernel
def _share_out(stream: np.ndarray, allowance: float, weights: np.ndarray, bounds: np.ndarray) -> None:
    """Replace the bounds by the options' allowances, 0 for those passed over. The weights of the lucky are raised."""
    by_weight, by_bound, until = log_sum(weights), log_sum(bounds), uniform(stream)
    for i in range(len(weights)):
        share = allowance * (math.exp(weights[i] - by_weight) + math.exp(bounds[i] - by_bound)) / 2
        if share < 1:
            until -= share
            if until < 0:
                weights[i] -= math.log(share)
            share, until = (1.0, until + 1) if until < 0 else (0.0, until)
        bounds[i] = share


@allocating
def descend(
    state: PackedState,
    stream: np.ndarray,
    n: int,
    features: np.ndarray,
    factors: np.ndarray,
    allowance: float,
    row: np.ndarray,
) -> float:
    """Write to `row` a placement for each of the ranked features. Returns the log of the sum, relative to no row."""
    count, most, mass = len(features), count_shifts(state) + 1, later_mass(state, features)
    shifts, weights, shares = np.empty((count, most), np.int64), np.empty((count, most)), np.empty((count, most))
    path, taken, left = np.zeros(count + 1), np.empty(count, np.int64), np.empty(count, np.int64)
    total, level, entering = -np.inf, 0, True
    while level >= 0:
        if level == count:
            if chance(stream, path[level] - total):
                copy_into(row, taken)
            total, level, entering = log_add(total, path[level]), level - 1, False
            continue
        k = features[level]
        if entering:
            later = factors[level + 1] - mass[level + 1]
            left[level] = options = list_options(state, n, k, later, shifts[level], weights[level], shares[level])
            # At the last level the bounds are the weights, so one descent gives their exact sum.
            _share_out(
                stream, allowance if level < count - 1 else 1.0, weights[level, :options], shares[level, :options]
            )
        elif taken[level] != NOT_OWNED:
            uncover(state, n, k, taken[level])
        i = left[level] - 1
        while i >= 0 and not shares[level, i]:
            i -= 1
        if i < 0:
            level, entering = level - 1, False
            continue
        left[level], taken[level], allowance = i, shifts[level, i], shares[level, i]
        if taken[level] != NOT_OWNED:
            cover(state, n, k, taken[level])
        path[level + 1], level, entering = path[level] + weights[level, i], level + 1, True
    return total

"""Swap between two shifted features a set of pixels that either could hold, such as a line along which both move.

The set is an orbit: one lit pixel, and all that the changes in the features' relative shift between their common owners
carry it to. The swap keeps the total ink of the orbit, so neither the prior nor the chance of choosing it changes, and
only the likelihood decides.
"""

import math

import numpy as np

from thali.model.features.packed.likelihood import log_likelihood
from thali.model.features.packed.moves.pairs import relative_shift
from thali.model.features.packed.shifts import Torus, compose, invert, move_pixel, shift_into
from thali.model.features.packed.state import NOT_OWNED, Buffet, index_image, lay, lift
from thali.model.features.shared.bits import is_on, nth_on, overlap, toggle
from thali.model.jit.decorators import allocating, kernel
from thali.model.jit.random import below, sample, uniform


@kernel
def _extend_subgroup(torus: Torus, members: np.ndarray, is_member: np.ndarray, size: int, generator: int) -> int:
    """Grow the subgroup members[:size] until it holds the generator, a coset at a time. Returns its new size."""
    known, step = size, generator
    while not is_member[step]:
        for i in range(known):
            members[size] = compose(torus, members[i], step)
            is_member[members[size]] = 1
            size += 1
        step = compose(torus, step, generator)
    return size


@kernel
def _differ(b: Buffet, torus: Torus, j: int, k: int, pixel: int, offset: int, subgroup: np.ndarray) -> bool:
    for i in range(len(subgroup)):
        in_k = move_pixel(torus, pixel, subgroup[i])
        if is_on(b.images[j, 0], move_pixel(torus, in_k, offset)) != is_on(b.images[k, 0], in_k):
            return True
    return False


@kernel
def _swap(b: Buffet, torus: Torus, j: int, k: int, pixel: int, offset: int, subgroup: np.ndarray) -> None:
    """`pixel` is in k's frame, and lies at pixel + offset in j's."""
    lift(b, j)
    lift(b, k)
    for i in range(len(subgroup)):
        in_k = move_pixel(torus, pixel, subgroup[i])
        in_j = move_pixel(torus, in_k, offset)
        if is_on(b.images[j, 0], in_j) != is_on(b.images[k, 0], in_k):
            toggle(b.images[j, 0], in_j)
            toggle(b.images[k, 0], in_k)
    for feature in (j, k):  # only the shifts in use, since most swaps are undone
        image = b.images[feature, 0]
        b.ink[feature] = overlap(image, image)
        for n in range(b.s.n_objects):
            if b.placement[feature, n] > 0:
                shift_into(torus, b.images[feature, b.placement[feature, n]], image, b.placement[feature, n])
        lay(b, feature)


@allocating
def exchange(b: Buffet, torus: Torus, rng: np.ndarray) -> bool:
    if b.s.n_features < 2:
        return False
    features = sample(rng, b.s.n_features, 2)
    j, k = features[0], features[1]
    members, is_member = np.zeros(len(b.scores), np.int64), np.zeros(len(b.scores), np.int64)
    is_member[0], size, offset = 1, 1, NOT_OWNED
    for n in range(b.s.n_objects):
        seen = relative_shift(b, torus, n, j, k)
        if seen != NOT_OWNED:
            offset = seen if offset == NOT_OWNED else offset
            size = _extend_subgroup(torus, members, is_member, size, compose(torus, seen, invert(torus, offset)))
    if offset == NOT_OWNED or b.ink[j] + b.ink[k] == 0:
        return False
    lit = below(rng, b.ink[j] + b.ink[k])
    if lit < b.ink[k]:
        pixel = nth_on(b.images[k, 0], lit)
    else:
        pixel = move_pixel(torus, nth_on(b.images[j, 0], lit - b.ink[k]), invert(torus, offset))
    if not _differ(b, torus, j, k, pixel, offset, members[:size]):
        return False
    before = log_likelihood(b)
    _swap(b, torus, j, k, pixel, offset, members[:size])
    if math.log(uniform(rng)) < b.s.beta * (log_likelihood(b) - before):
        index_image(b, torus, j)
        index_image(b, torus, k)
        return True
    _swap(b, torus, j, k, pixel, offset, members[:size])
    return False

"""Swap between two shifted features a set of pixels that either could hold, such as a line along which both move.

Proposal: pick two features that have a common owner, and one of the pixels that are on in either image. Its orbit is
all that the changes in the features' relative shift between their common owners carry it to. Swap the two images'
values on the orbit. That keeps the number of pixels that are on there, so neither the prior nor the chance of choosing
the orbit changes.

Acceptance ratio:

    R = (likelihood after / likelihood before)^(1 / T)
"""

import numpy as np

from thali.model.features.packed.likelihood import log_likelihood
from thali.model.features.packed.proposals.pairs import relative_shift
from thali.model.features.packed.shifts import Torus, compose, invert, move_pixel, shift_into
from thali.model.features.packed.state import PackedState, add_to_cover, index_image, remove_from_cover
from thali.model.features.shared.bits import is_on, nth_on, overlap, toggle
from thali.model.features.shared.draws import NOT_OWNED
from thali.model.features.shared.log_space import log_uniform
from thali.model.jit.decorators import allocating, kernel
from thali.model.jit.random import below, sample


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
def _differ(state: PackedState, torus: Torus, j: int, k: int, pixel: int, offset: int, subgroup: np.ndarray) -> bool:
    for i in range(len(subgroup)):
        in_k = move_pixel(torus, pixel, subgroup[i])
        if is_on(state.images[j, 0], move_pixel(torus, in_k, offset)) != is_on(state.images[k, 0], in_k):
            return True
    return False


@kernel
def _swap(state: PackedState, torus: Torus, j: int, k: int, pixel: int, offset: int, subgroup: np.ndarray) -> None:
    """`pixel` is in k's frame, and lies at pixel + offset in j's."""
    remove_from_cover(state, j)
    remove_from_cover(state, k)
    for i in range(len(subgroup)):
        in_k = move_pixel(torus, pixel, subgroup[i])
        in_j = move_pixel(torus, in_k, offset)
        if is_on(state.images[j, 0], in_j) != is_on(state.images[k, 0], in_k):
            toggle(state.images[j, 0], in_j)
            toggle(state.images[k, 0], in_k)
    for feature in (j, k):  # only the shifts in use, since most swaps are undone
        image = state.images[feature, 0]
        state.n_on[feature] = overlap(image, image)
        for n in range(state.scalars.n_objects):
            if state.placement[feature, n] > 0:
                shift_into(
                    torus, state.images[feature, state.placement[feature, n]], image, state.placement[feature, n]
                )
        add_to_cover(state, feature)


@allocating
def exchange(state: PackedState, torus: Torus, stream: np.ndarray, forward: bool) -> bool:
    if state.scalars.n_features < 2:
        return False
    features = sample(stream, state.scalars.n_features, 2)
    j, k = features[0], features[1]
    members, is_member = np.zeros(len(state.scores), np.int64), np.zeros(len(state.scores), np.int64)
    is_member[0], size, offset = 1, 1, NOT_OWNED
    for n in range(state.scalars.n_objects):
        seen = relative_shift(state, torus, n, j, k)
        if seen != NOT_OWNED:
            offset = seen if offset == NOT_OWNED else offset
            size = _extend_subgroup(torus, members, is_member, size, compose(torus, seen, invert(torus, offset)))
    if offset == NOT_OWNED or state.n_on[j] + state.n_on[k] == 0:
        return False
    lit = below(stream, state.n_on[j] + state.n_on[k])
    if lit < state.n_on[k]:
        pixel = nth_on(state.images[k, 0], lit)
    else:
        pixel = move_pixel(torus, nth_on(state.images[j, 0], lit - state.n_on[k]), invert(torus, offset))
    if not _differ(state, torus, j, k, pixel, offset, members[:size]):
        return False
    before = log_likelihood(state)
    _swap(state, torus, j, k, pixel, offset, members[:size])
    if log_uniform(stream) < state.scalars.inverse_temperature * (log_likelihood(state) - before):
        index_image(state, torus, j)
        index_image(state, torus, k)
        return True
    _swap(state, torus, j, k, pixel, offset, members[:size])
    return False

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
from thali.model.features.packed.shifts import compose, invert, move_pixel
from thali.model.features.packed.state import PackedState, add_to_cover, index_image, remove_from_cover
from thali.model.features.shared.bits import is_on, nth_on, toggle
from thali.model.features.shared.draws import NOT_OWNED
from thali.model.features.shared.log_space import log_uniform
from thali.model.jit.decorators import allocating, kernel
from thali.model.jit.random import below, sample


@allocating
def _orbit(state: PackedState, j: int, k: int, offset: int, pixel: int) -> np.ndarray:
    """The pixels of k's image that can lie where this one does in j's frame, given the common owners' shifts."""
    torus, reached = state.torus, np.zeros(state.images.shape[1], np.uint64)
    changes, orbit = np.empty(state.scalars.n_objects, np.int64), np.empty(state.scalars.n_pixels, np.int64)
    count = 0
    for n in range(state.scalars.n_objects):
        seen = relative_shift(state, n, j, k)
        if seen not in (NOT_OWNED, offset):
            changes[count], count = compose(torus, invert(torus, offset), seen), count + 1
    orbit[0], size, done = pixel, 1, 0
    toggle(reached, pixel)
    while done < size:
        for i in range(count):
            moved = move_pixel(torus, orbit[done], changes[i])
            if not is_on(reached, moved):
                toggle(reached, moved)
                orbit[size], size = moved, size + 1
        done += 1
    return orbit[:size]


@kernel
def _differ(state: PackedState, j: int, k: int, offset: int, pixel: int) -> bool:
    """`pixel` is in k's frame, and `offset` takes it to j's."""
    return is_on(state.images[j], move_pixel(state.torus, pixel, offset)) != is_on(state.images[k], pixel)


@kernel
def _swap(state: PackedState, j: int, k: int, offset: int, pixels: np.ndarray) -> None:
    remove_from_cover(state, j)
    remove_from_cover(state, k)
    for i in range(len(pixels)):
        toggle(state.images[j], move_pixel(state.torus, pixels[i], offset))
        toggle(state.images[k], pixels[i])
    for feature in (j, k):
        index_image(state, feature)
        add_to_cover(state, feature)


@allocating
def exchange(state: PackedState, stream: np.ndarray, forward: bool) -> bool:
    if state.scalars.n_features < 2:
        return False
    features = sample(stream, state.scalars.n_features, 2)
    j, k, offset = features[0], features[1], NOT_OWNED
    for n in range(state.scalars.n_objects):
        offset = relative_shift(state, n, j, k) if offset == NOT_OWNED else offset
    if offset == NOT_OWNED or state.n_on[j] + state.n_on[k] == 0:
        return False
    lit = below(stream, state.n_on[j] + state.n_on[k])
    if lit < state.n_on[k]:
        pixel = nth_on(state.images[k], lit)
    else:
        pixel = move_pixel(state.torus, nth_on(state.images[j], lit - state.n_on[k]), invert(state.torus, offset))
    orbit, count = _orbit(state, j, k, offset, pixel), 0
    for i in range(len(orbit)):
        orbit[count] = orbit[i]
        count += _differ(state, j, k, offset, orbit[i])
    if count == 0:
        return False
    before = log_likelihood(state)
    _swap(state, j, k, offset, orbit[:count])
    if log_uniform(stream) < state.scalars.inverse_temperature * (log_likelihood(state) - before):
        return True
    _swap(state, j, k, offset, orbit[:count])
    return False

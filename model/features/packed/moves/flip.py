"""Change which of a few features one object owns.

An image fits its few owners so closely that Gibbs, which holds the image, can neither add an owner nor drop one.

Proposal: pick one to three features and one object, and flip whether the object owns a uniform non-empty subset of
them. Under shifts the block is one feature, and a new owner's shift is uniform.

Acceptance ratio:

    the object owns some of the block afterwards:  R = W(new) / W(old) × S
    it owns none of it:                            R = W(new) / W(old) / S
"""

import math

import numpy as np

from thali.model.features.packed.cover_counts import block_of
from thali.model.features.packed.proposals.replace import remove_all_from_cover, try_replacing
from thali.model.features.packed.state import PackedState, count_shifts, has_shifts
from thali.model.features.shared.log_space import log_uniform
from thali.model.jit.decorators import allocating
from thali.model.jit.random import below, sample

MOST_FEATURES = 3


@allocating
def flip(state: PackedState, stream: np.ndarray, forward: bool) -> bool:
    size = 1 if has_shifts(state) else 1 + below(stream, MOST_FEATURES)
    if size > state.scalars.n_features:
        return False
    features = sample(stream, state.scalars.n_features, size)
    old, new = block_of(state, features), block_of(state, features)
    n = below(stream, state.scalars.n_objects)
    new.owned[n] ^= 1 + below(stream, (1 << size) - 1)
    new.shifts[n] = below(stream, count_shifts(state))
    log_q = math.log(count_shifts(state)) * (1 if new.owned[n] else -1)
    remove_all_from_cover(state, features)
    return try_replacing(state, stream, features, old, new, log_q - log_uniform(stream), False)

"""Change which of a few features one object owns, with their images summed out.

An image fits its few owners so closely that Gibbs, which holds the image, can neither add an owner nor drop one.
Under shifts the block is one feature, and a new owner's shift is uniform.
"""

import math

import numpy as np

from thali.model.features.packed.moves.replace import lift_all, luck, try_replacing
from thali.model.features.packed.shifts import Torus
from thali.model.features.packed.state import Buffet, has_shifts
from thali.model.features.packed.tally import block_of
from thali.model.jit.decorators import allocating
from thali.model.jit.random import below, sample

MOST_FEATURES = 3


@allocating
def flip(b: Buffet, torus: Torus, rng: np.ndarray) -> bool:
    size = 1 if has_shifts(b) else 1 + below(rng, MOST_FEATURES)
    if size > b.s.n_features:
        return False
    features = sample(rng, b.s.n_features, size)
    old, new = block_of(b, features), block_of(b, features)
    n = below(rng, b.s.n_objects)
    new.owned[n] ^= 1 + below(rng, (1 << size) - 1)
    new.shifts[n] = below(rng, len(b.scores))
    log_q = math.log(len(b.scores)) * (1 if new.owned[n] else -1)
    lift_all(b, features)
    return try_replacing(b, torus, rng, features, old, new, luck(rng) + log_q, False)

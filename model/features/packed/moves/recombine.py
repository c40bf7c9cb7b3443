"""Turn "A alone, and A with B" into "A, and B", or back, with both images summed out.

Every owner of the first feature gains the second if it lacked it, and loses it if it had it. Doing so twice restores
the state, so the proposal is symmetric but for the choice of alignment.
"""

import math

import numpy as np

from thali.model.features.packed.moves.pairs import FIRST, SECOND, align, is_loose
from thali.model.features.packed.moves.replace import lift_all, luck, try_replacing
from thali.model.features.packed.shifts import Torus
from thali.model.features.packed.state import Buffet
from thali.model.features.packed.tally import Block, block_of
from thali.model.jit.decorators import allocating
from thali.model.jit.random import sample


@allocating
def recombine(b: Buffet, torus: Torus, rng: np.ndarray) -> bool:
    if b.s.n_features < 2:
        return False
    features = sample(rng, b.s.n_features, 2)
    old = block_of(b, features)
    log_alignment = align(b, torus, rng, features, old)
    if math.isnan(log_alignment):
        return False
    new = Block(2, np.zeros(b.s.n_objects, np.int64), old.shifts)
    for n in range(b.s.n_objects):
        new.owned[n] = old.owned[n] ^ SECOND if old.owned[n] & FIRST else old.owned[n]
    lift_all(b, features)
    return try_replacing(b, torus, rng, features, old, new, luck(rng) - log_alignment, is_loose(new))

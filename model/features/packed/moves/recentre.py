"""Re-centre a feature in some of its owners, all by one offset, with its image summed out: a symmetric proposal."""

import numpy as np

from thali.model.features.packed.moves.replace import lift_all, luck, try_replacing
from thali.model.features.packed.shifts import Torus, compose
from thali.model.features.packed.state import Buffet
from thali.model.features.packed.tally import block_of
from thali.model.jit.decorators import allocating
from thali.model.jit.random import below, sample, uniform


@allocating
def recentre(b: Buffet, torus: Torus, rng: np.ndarray) -> bool:
    if b.s.n_features == 0:
        return False
    features = sample(rng, b.s.n_features, 1)
    old, new = block_of(b, features), block_of(b, features)
    nearby = (below(rng, 3) - 1) % torus.down * torus.across + (below(rng, 3) - 1) % torus.across
    offset, share = nearby if uniform(rng) < 0.5 else below(rng, len(b.scores)), uniform(rng)
    moved = False
    for n in range(b.s.n_objects):
        if offset and old.owned[n] and uniform(rng) < share:
            new.shifts[n] = compose(torus, old.shifts[n], offset)
            moved = True
    if not moved:
        return False
    lift_all(b, features)
    return try_replacing(b, torus, rng, features, old, new, luck(rng), False)

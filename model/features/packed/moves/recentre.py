"""Move a feature by one offset in some of its owners, so that they agree on where its image sits.

Proposal: pick a feature, and an offset that is at most one step each way (half the time) or any shift. Each owner
moves by it with one probability, which is itself uniform. An offset is as likely as its inverse, so this is symmetric.

Acceptance ratio:

    R = W(new) / W(old)
"""

import numpy as np

from thali.model.features.packed.cover_counts import block_of
from thali.model.features.packed.proposals.replace import remove_all_from_cover, try_replacing
from thali.model.features.packed.shifts import compose, element
from thali.model.features.packed.state import PackedState, count_shifts
from thali.model.features.shared.log_space import log_uniform
from thali.model.jit.decorators import allocating
from thali.model.jit.random import below, sample, uniform


@allocating
def recentre(state: PackedState, stream: np.ndarray, forward: bool) -> bool:
    if state.scalars.n_features == 0:
        return False
    features = sample(stream, state.scalars.n_features, 1)
    old, new = block_of(state, features), block_of(state, features)
    torus = state.torus
    nearby = element(torus, 0, (below(stream, 3) - 1) % torus.down, (below(stream, 3) - 1) % torus.across)
    offset, share = nearby if uniform(stream) < 0.5 else below(stream, count_shifts(state)), uniform(stream)
    moved = False
    for n in range(state.scalars.n_objects):
        if offset and old.owned[n] and uniform(stream) < share:
            new.shifts[n] = compose(state.torus, old.shifts[n], offset)
            moved = True
    if not moved:
        return False
    remove_all_from_cover(state, features)
    return try_replacing(state, stream, features, old, new, -log_uniform(stream), False)

"""Propose one object's whole row afresh, so that it can trade one feature for others in a single step.

Proposal: pick an object, and put the features that other objects own in random order. Take them all from the object,
and then give it each in turn, with a shift, by its probability given the object's pixels and the choices so far.

Acceptance ratio:

    R = w(new row) / w(old row),  where w = ∏_k [P(not owning k) + Σ_r P(owning k at r) Λ_kr]

Λ_kr is the tempered likelihood ratio from adding feature k at shift r to the row's choices before k. A proposal
that leaves the row as it was is counted as rejected.
"""

import numpy as np

from thali.model.features.packed.gibbs.rows import build_row, clear_row, is_shared, set_row
from thali.model.features.packed.state import PackedState
from thali.model.features.shared.log_space import log_uniform
from thali.model.jit.decorators import allocating
from thali.model.jit.random import below, sample


@allocating
def rebuild(state: PackedState, stream: np.ndarray, forward: bool) -> bool:
    n = below(stream, state.scalars.n_objects)
    order = sample(stream, state.scalars.n_features, state.scalars.n_features)
    old, new, shared = np.empty(len(order), np.int64), np.empty(len(order), np.int64), 0
    for i in range(len(order)):
        if is_shared(state, n, order[i]):
            order[shared], old[shared] = order[i], state.placement[order[i], n]
            shared += 1
    features = order[:shared]
    clear_row(state, n, features)
    log_old = build_row(state, stream, n, features, old, True)
    clear_row(state, n, features)
    if log_uniform(stream) < build_row(state, stream, n, features, new, False) - log_old:
        moved = False
        for i in range(shared):
            moved |= new[i] != old[i]
        return moved
    set_row(state, n, features, old)
    return False

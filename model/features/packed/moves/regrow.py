"""A death and a birth in one step.

Proposal: pick one of the K features, and draw its column, which is its owners and their shifts, afresh from the
template proposal q. A proposal of the same column is counted as rejected.

Acceptance ratio:

    R = W(new) / W(old) × q(old) / q(new)
"""

import numpy as np

from thali.model.features.packed.cover_counts import FeatureBlock, block_of
from thali.model.features.packed.proposals.replace import add_all_to_cover, remove_all_from_cover, try_replacing
from thali.model.features.packed.proposals.template import draw_column, draw_templates, log_column_proposal
from thali.model.features.packed.shifts import compose, invert
from thali.model.features.packed.state import PackedState
from thali.model.features.shared.log_space import log_uniform
from thali.model.jit.decorators import allocating, kernel
from thali.model.jit.random import sample


@kernel
def _same_column(state: PackedState, old: FeatureBlock, new: FeatureBlock) -> bool:
    offset = -1
    for n in range(len(old.owned)):
        if old.owned[n] != new.owned[n]:
            return False
        if old.owned[n]:
            seen = compose(state.torus, invert(state.torus, old.shifts[n]), new.shifts[n])
            if offset not in (-1, seen):
                return False
            offset = seen
    return True


@allocating
def regrow(state: PackedState, stream: np.ndarray, forward: bool) -> bool:
    if state.scalars.n_features == 0:
        return False
    features = sample(stream, state.scalars.n_features, 1)
    old = block_of(state, features)
    new = FeatureBlock(1, np.zeros(state.scalars.n_objects, np.int64), np.zeros(state.scalars.n_objects, np.int64))
    remove_all_from_cover(state, features)
    weights = draw_templates(state, stream)
    draw_column(state, stream, new, weights)
    if _same_column(state, old, new):
        add_all_to_cover(state, features)
        return False
    log_q = log_column_proposal(state, old, weights) - log_column_proposal(state, new, weights)
    return try_replacing(state, stream, features, old, new, log_q - log_uniform(stream), False)

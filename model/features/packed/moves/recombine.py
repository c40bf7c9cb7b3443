"""Turn "A alone, and A with B" into "A, and B", or back.

Proposal: pick an ordered pair of features, and bring them into one frame. Every owner of the first gains the second if
it lacked it, and loses it if it had it. Doing so twice restores the state, so only the alignment is not symmetric.

Acceptance ratio:

    R = W(new) / W(old) × a(new) / a(old)

a(pair) is the chance of the offset at which the two are aligned (see `proposals.pairs`). It is 1 if there are no shifts
or the two have a common owner.
"""

import math

import numpy as np

from thali.model.features.packed.cover_counts import FeatureBlock, block_of
from thali.model.features.packed.proposals.pairs import FIRST, SECOND, align, is_disjoint
from thali.model.features.packed.proposals.replace import remove_all_from_cover, try_replacing
from thali.model.features.packed.state import PackedState
from thali.model.features.shared.log_space import log_uniform
from thali.model.jit.decorators import allocating
from thali.model.jit.random import sample


@allocating
def recombine(state: PackedState, stream: np.ndarray, forward: bool) -> bool:
    if state.scalars.n_features < 2:
        return False
    features = sample(stream, state.scalars.n_features, 2)
    old = block_of(state, features)
    log_alignment = align(state, stream, features, old)
    if math.isnan(log_alignment):
        return False
    new = FeatureBlock(2, np.zeros(state.scalars.n_objects, np.int64), old.shifts)
    for n in range(state.scalars.n_objects):
        new.owned[n] = old.owned[n] ^ SECOND if old.owned[n] & FIRST else old.owned[n]
    remove_all_from_cover(state, features)
    return try_replacing(state, stream, features, old, new, -log_alignment - log_uniform(stream), is_disjoint(new))

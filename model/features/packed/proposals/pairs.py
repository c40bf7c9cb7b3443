"""Two features brought into one frame, so that both images can be summed out."""

import numpy as np

from thali.model.features.packed.cover_counts import FeatureBlock
from thali.model.features.packed.proposals.replace import score_alignments
from thali.model.features.packed.shifts import compose, invert
from thali.model.features.packed.state import PackedState
from thali.model.features.shared.draws import NOT_OWNED
from thali.model.jit.decorators import inlined, kernel
from thali.model.jit.random import pick

FIRST, SECOND, BOTH = 1, 2, 3


@inlined
def relative_shift(state: PackedState, n: int, j: int, k: int) -> int:
    """Where object n has k, seen from where it has j; NOT_OWNED unless it has both."""
    if state.placement[j, n] == NOT_OWNED or state.placement[k, n] == NOT_OWNED:
        return NOT_OWNED
    return compose(state.torus, invert(state.torus, state.placement[j, n]), state.placement[k, n])


@kernel
def align(state: PackedState, stream: np.ndarray, features: np.ndarray, block: FeatureBlock) -> float:
    """Re-centre the second feature on the first, in `block`. Returns the log probability of the offset chosen.

    Common owners fix the offset, and the result is NaN if they disagree. With none, it is drawn by the images' overlap.
    """
    j, k, offset, log_q = features[0], features[1], NOT_OWNED, 0.0
    for n in range(state.scalars.n_objects):
        seen = relative_shift(state, n, j, k)
        if seen != NOT_OWNED:
            if offset != NOT_OWNED and seen != offset:
                return np.nan
            offset = seen
    if offset == NOT_OWNED:
        log_total = score_alignments(state, j, k)
        offset = pick(stream, state.scores, log_total)
        log_q = state.scores[offset] - log_total
    for n in range(state.scalars.n_objects):
        if offset and block.owned[n] == SECOND:
            block.shifts[n] = compose(state.torus, block.shifts[n], invert(state.torus, offset))
    return log_q


@kernel
def is_disjoint(pair: FeatureBlock) -> bool:
    """Whether no object owns both."""
    n = 0
    while n < len(pair.owned) and pair.owned[n] != BOTH:
        n += 1
    return n == len(pair.owned)

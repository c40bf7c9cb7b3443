"""The step that most moves end with: replace one block of features by another, with both blocks' images summed out.

Features are a Poisson process, so a state's density is the product of its features' rates and the likelihood, with no
factor for their order. A move supplies the ratio of its reverse and forward proposal probabilities.
"""

import numpy as np

from thali.model.features.packed.collapsed import Collapsed, collapse, draw_images
from thali.model.features.packed.cover_counts import FeatureBlock, count_owners
from thali.model.features.packed.density import log_column
from thali.model.features.packed.state import (
    PackedState,
    add_to_cover,
    blank_slot,
    count_shifts,
    drop_unowned,
    index_image,
    remove_from_cover,
    shift_image,
)
from thali.model.features.shared.bits import overlap
from thali.model.jit.decorators import allocating, kernel
from thali.model.jit.random import log_sum


@kernel
def remove_all_from_cover(state: PackedState, features: np.ndarray) -> None:
    for i in range(len(features)):
        remove_from_cover(state, features[i])


@kernel
def add_all_to_cover(state: PackedState, features: np.ndarray) -> None:
    for i in range(len(features)):
        add_to_cover(state, features[i])


@kernel
def score_alignments(state: PackedState, j: int, k: int) -> float:
    """Fill state.scores[r] with the overlap of j's image and k's shifted by r, and return their log-sum-exp."""
    for r in range(count_shifts(state)):
        shift_image(state, k, r)
        state.scores[r] = overlap(state.images[j], state.placed)
    return log_sum(state.scores)


@kernel
def _log_prior(state: PackedState, block: FeatureBlock) -> float:
    total = 0.0
    for i in range(block.size):
        total += log_column(state, count_owners(block, i))
    return total


@kernel
def _stage(state: PackedState, stream: np.ndarray, block: FeatureBlock, collapsed: Collapsed) -> None:
    """Write the block, with images drawn for it, into the spare slots."""
    first = state.scalars.n_features
    for i in range(block.size):
        blank_slot(state, first + i)
    draw_images(state, stream, collapsed, first, block.size)
    for i in range(block.size):
        index_image(state, first + i)
        for n in range(state.scalars.n_objects):
            if block.owned[n] >> i & 1:
                state.placement[first + i, n] = block.shifts[n]
                state.n_owners[first + i] += 1


@kernel
def _commit(state: PackedState, features: np.ndarray, size: int) -> None:
    for i in range(len(features)):
        state.n_owners[features[i]] = 0
    for _ in range(size):
        add_to_cover(state, state.scalars.n_features)
        state.scalars.n_features += 1
    drop_unowned(state)


@allocating
def log_block(state: PackedState, block: FeatureBlock) -> float:
    """The block's share of the log density."""
    return _log_prior(state, block) + collapse(state, block).log_gain


@allocating
def try_replacing(
    state: PackedState,
    stream: np.ndarray,
    features: np.ndarray,
    old: FeatureBlock,
    new: FeatureBlock,
    margin: float,
    disjoint: bool,
) -> bool:
    """Accept or reject `new` in place of `old`, which describes `features`. They must be out of the cover.

    `margin` is log q(old | new) − log q(new | old) − log_uniform. `disjoint` says that `new` is a pair with no common
    owner, so the reverse move has to choose their alignment, with a probability that depends on the images drawn here.
    """
    margin += _log_prior(state, new)
    if margin > -np.inf:
        collapsed = collapse(state, new)
        margin += collapsed.log_gain - log_block(state, old)
        if margin > 0:
            _stage(state, stream, new, collapsed)
            if disjoint:
                log_total = score_alignments(state, state.scalars.n_features, state.scalars.n_features + 1)
                margin += state.scores[0] - log_total
    if margin > 0:
        _commit(state, features, new.size)
    else:
        add_all_to_cover(state, features)
    return margin > 0

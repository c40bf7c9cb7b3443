"""Jump between parts and wholes in one step.

Proposal: take every feature that stays in one place, less (half the time) those that all objects own. Objects that own
the same ones form a group, and there are G groups. To wholes: give each group one feature of its own. To parts, from
wholes or from other parts: propose j features that are owned by sets of groups, with j uniform up to LARGEST_BLOCK. The
likely sets are read from the data: for each pixel, the set of groups in which it is mostly on. The parts are the j
commonest such sets or, so that any parts can be left, j uniform sets. Parts that tell fewer groups apart are refused.

Acceptance ratio, with u = UNINFORMED_SHARE:

    R = W(new) / W(old) × q(old) / q(new),  where q(wholes) = 1 and
    q(parts) = (u j! / (2^G − 1)^j + (1 − u) [the parts are the j commonest sets]) / LARGEST_BLOCK
"""

import math

import numpy as np

from thali.model.features.packed.cover_counts import FeatureBlock, block_of, count_owners
from thali.model.features.packed.proposals.replace import remove_all_from_cover, try_replacing
from thali.model.features.packed.state import LARGEST_BLOCK, PackedState
from thali.model.features.shared.bits import fill, is_on
from thali.model.features.shared.draws import NOT_OWNED
from thali.model.features.shared.log_space import log_uniform
from thali.model.jit.decorators import allocating, kernel
from thali.model.jit.random import below, log_add, uniform

UNINFORMED_SHARE = 0.1


@kernel
def _list_still_features(state: PackedState, features: np.ndarray, most_owners: int) -> int:
    count = 0
    for k in range(state.scalars.n_features):
        where, still = NOT_OWNED, state.n_owners[k] <= most_owners
        for n in range(state.scalars.n_objects):
            if state.placement[k, n] != NOT_OWNED:
                still &= where == NOT_OWNED or where == state.placement[k, n]
                where = state.placement[k, n]
        features[count] = k
        count += still
    return count


@allocating
def _wholes_of(parts: FeatureBlock) -> FeatureBlock:
    """A feature for each distinct non-empty row, in order of first appearance. Of size 0 if there are too many."""
    owned, group_of_row = np.zeros(len(parts.owned), np.int64), np.zeros(1 << parts.size, np.int64)
    size = 0
    for n in range(len(owned)):
        row = parts.owned[n]
        if row and not group_of_row[row]:
            if size == LARGEST_BLOCK:
                return FeatureBlock(0, owned, parts.shifts)
            group_of_row[row] = 1 << size
            size += 1
        owned[n] = group_of_row[row]
    return FeatureBlock(size, owned, parts.shifts)


@allocating
def _commonest_sets(state: PackedState, wholes: FeatureBlock) -> np.ndarray:
    """Up to LARGEST_BLOCK non-empty sets of groups, as bit masks, by how many pixels are mostly on in just those."""
    sets, votes = np.zeros(state.scalars.n_pixels, np.int64), np.empty(state.scalars.n_pixels, np.int64)
    for group in range(wholes.size):
        fill(votes, 0)
        for n in range(state.scalars.n_objects):
            if wholes.owned[n] >> group & 1:
                for d in range(len(votes)):
                    votes[d] += 1 if is_on(state.planes[0, n], d) else -1
        for d in range(len(votes)):
            sets[d] |= (votes[d] > 0) << group
    pixels, ranked, found = np.zeros(1 << wholes.size, np.int64), np.empty(LARGEST_BLOCK, np.int64), 0
    for d in range(len(sets)):
        pixels[sets[d]] += sets[d] > 0
    while found < LARGEST_BLOCK:
        commonest = 0
        for groups in range(len(pixels)):
            commonest = groups if pixels[groups] > pixels[commonest] else commonest
        if commonest == 0:
            break
        ranked[found], pixels[commonest] = commonest, 0
        found += 1
    return ranked[:found]


@allocating
def _draw_parts(stream: np.ndarray, wholes: FeatureBlock, ranked: np.ndarray) -> FeatureBlock:
    uninformed = uniform(stream) < UNINFORMED_SHARE
    size = 1 + below(stream, LARGEST_BLOCK)
    parts = FeatureBlock(
        size if uninformed or size <= len(ranked) else 0, np.zeros(len(wholes.owned), np.int64), wholes.shifts
    )
    for i in range(parts.size):
        groups = 1 + below(stream, (1 << wholes.size) - 1) if uninformed else ranked[i]
        for n in range(len(parts.owned)):
            parts.owned[n] |= (wholes.owned[n] & groups != 0) << i
    return parts


@kernel
def _log_parts(parts: FeatureBlock, wholes: FeatureBlock, ranked: np.ndarray) -> float:
    """log q of the parts as a set. Features that differ only in their images can be drawn in any order."""
    matched = 0
    for i in range(parts.size):
        groups = 0
        for n in range(len(parts.owned)):
            groups |= wholes.owned[n] if parts.owned[n] >> i & 1 else 0
        for rank in range(len(ranked)):
            matched |= (ranked[rank] == groups) << rank
    log_q = math.log(UNINFORMED_SHARE) + math.lgamma(parts.size + 1.0) - parts.size * math.log((1 << wholes.size) - 1)
    if matched == (1 << parts.size) - 1:
        log_q = log_add(log_q, math.log1p(-UNINFORMED_SHARE))
    return log_q - math.log(LARGEST_BLOCK)


@kernel
def _fits(block: FeatureBlock, most_owners: int) -> bool:
    """Whether the reverse move would take all of these features."""
    fits = block.size > 0
    for i in range(block.size):
        fits &= count_owners(block, i) <= most_owners
    return fits


@kernel
def _are_wholes_of(block: FeatureBlock, wholes: FeatureBlock) -> bool:
    """Whether `block` is `wholes` in some order, given that their groups are the same."""
    owners = 0
    for i in range(block.size):
        owners += count_owners(block, i) - (count_owners(wholes, i) if i < wholes.size else 0)
    return block.size == wholes.size and owners == 0


@allocating
def regroup(state: PackedState, stream: np.ndarray, to_wholes: bool) -> bool:
    most_owners = state.scalars.n_objects - below(stream, 2)
    features = np.empty(state.scalars.n_features, np.int64)
    features = features[: _list_still_features(state, features, most_owners)]
    if not 0 < len(features) <= LARGEST_BLOCK:
        return False
    old = block_of(state, features)
    fill(old.shifts, 0)
    wholes = _wholes_of(old)
    from_wholes = _are_wholes_of(old, wholes)
    if wholes.size == 0 or (to_wholes and from_wholes):
        return False
    ranked = _commonest_sets(state, wholes)
    parts = old if to_wholes else _draw_parts(stream, wholes, ranked)
    new = wholes if to_wholes else parts
    regrouped = _wholes_of(parts)
    same_groups = regrouped.size == wholes.size
    for n in range(state.scalars.n_objects):
        same_groups &= regrouped.owned[n] == wholes.owned[n]
    if not (same_groups and _fits(new, most_owners)) or _are_wholes_of(parts, wholes):
        return False
    log_back = 0.0 if from_wholes else _log_parts(old, wholes, ranked)
    log_forth = 0.0 if to_wholes else _log_parts(new, wholes, ranked)
    remove_all_from_cover(state, features)
    margin = log_back - log_uniform(stream) - log_forth
    return try_replacing(state, stream, features, old, new, margin, False)

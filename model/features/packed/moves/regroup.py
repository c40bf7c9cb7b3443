"""Jump between parts and wholes in one step, with all their images summed out.

Objects that own the same features form a group. To wholes: give each group one feature of its own. To parts, from
wholes or from other parts: propose features owned by sets of groups. The likely sets are read from the data: for each
pixel, the set of groups in which it is mostly on. The proposal is the j commonest such sets, with j uniform, or, so
that any parts can be left, a uniform number of uniform sets. Parts that tell fewer groups apart are refused.

The move takes every feature that stays in one place, less (half the time) those that all objects own.
"""

import math

import numpy as np

from thali.model.features.packed.moves.replace import lift_all, luck, try_replacing
from thali.model.features.packed.shifts import Torus
from thali.model.features.packed.state import LARGEST_BLOCK, NOT_OWNED, Buffet
from thali.model.features.packed.tally import Block, block_of, count_owners
from thali.model.features.shared.bits import fill, is_on
from thali.model.jit.decorators import allocating, kernel
from thali.model.jit.random import below, log_add, uniform

BLIND = 0.1


@kernel
def _list_still_features(b: Buffet, features: np.ndarray, most_owners: int) -> int:
    count = 0
    for k in range(b.s.n_features):
        where, still = NOT_OWNED, b.n_owners[k] <= most_owners
        for n in range(b.s.n_objects):
            if b.placement[k, n] != NOT_OWNED:
                still &= where == NOT_OWNED or where == b.placement[k, n]
                where = b.placement[k, n]
        features[count] = k
        count += still
    return count


@allocating
def _wholes_of(parts: Block) -> Block:
    """A feature for each distinct non-empty row, in order of first appearance. Of size 0 if there are too many."""
    owned, group_of_row = np.zeros(len(parts.owned), np.int64), np.zeros(1 << parts.size, np.int64)
    size = 0
    for n in range(len(owned)):
        row = parts.owned[n]
        if row and not group_of_row[row]:
            if size == LARGEST_BLOCK:
                return Block(0, owned, parts.shifts)
            group_of_row[row] = 1 << size
            size += 1
        owned[n] = group_of_row[row]
    return Block(size, owned, parts.shifts)


@allocating
def _commonest_sets(b: Buffet, wholes: Block) -> np.ndarray:
    """Up to LARGEST_BLOCK non-empty sets of groups, as bit masks, by how many pixels are mostly on in just those."""
    sets, votes = np.zeros(b.s.n_pixels, np.int64), np.empty(b.s.n_pixels, np.int64)
    for group in range(wholes.size):
        fill(votes, 0)
        for n in range(b.s.n_objects):
            if wholes.owned[n] >> group & 1:
                for d in range(len(votes)):
                    votes[d] += 1 if is_on(b.planes[0, n], d) else -1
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
def _draw_parts(rng: np.ndarray, wholes: Block, ranked: np.ndarray) -> Block:
    blind = uniform(rng) < BLIND
    size = 1 + below(rng, LARGEST_BLOCK)
    parts = Block(size if blind or size <= len(ranked) else 0, np.zeros(len(wholes.owned), np.int64), wholes.shifts)
    for i in range(parts.size):
        groups = 1 + below(rng, (1 << wholes.size) - 1) if blind else ranked[i]
        for n in range(len(parts.owned)):
            parts.owned[n] |= (wholes.owned[n] & groups != 0) << i
    return parts


@kernel
def _log_parts(parts: Block, wholes: Block, ranked: np.ndarray) -> float:
    """log q of the parts as a set. Features that differ only in their images can be drawn in any order."""
    matched = 0
    for i in range(parts.size):
        groups = 0
        for n in range(len(parts.owned)):
            groups |= wholes.owned[n] if parts.owned[n] >> i & 1 else 0
        for rank in range(len(ranked)):
            matched |= (ranked[rank] == groups) << rank
    log_q = math.log(BLIND) + math.lgamma(parts.size + 1.0) - parts.size * math.log((1 << wholes.size) - 1)
    if matched == (1 << parts.size) - 1:
        log_q = log_add(log_q, math.log1p(-BLIND))
    return log_q - math.log(LARGEST_BLOCK)


@kernel
def _fits(block: Block, most_owners: int) -> bool:
    """Whether the reverse move would take all of these features."""
    fits = block.size > 0
    for i in range(block.size):
        fits &= count_owners(block, i) <= most_owners
    return fits


@kernel
def _are_wholes_of(block: Block, wholes: Block) -> bool:
    """Whether `block` is `wholes` in some order, given that their groups are the same."""
    owners = 0
    for i in range(block.size):
        owners += count_owners(block, i) - (count_owners(wholes, i) if i < wholes.size else 0)
    return block.size == wholes.size and owners == 0


@allocating
def regroup(b: Buffet, torus: Torus, rng: np.ndarray, to_wholes: bool) -> bool:
    most_owners = b.s.n_objects - below(rng, 2)
    features = np.empty(b.s.n_features, np.int64)
    features = features[: _list_still_features(b, features, most_owners)]
    if not 0 < len(features) <= LARGEST_BLOCK:
        return False
    old = block_of(b, features)
    fill(old.shifts, 0)
    wholes = _wholes_of(old)
    from_wholes = _are_wholes_of(old, wholes)
    if wholes.size == 0 or (to_wholes and from_wholes):
        return False
    ranked = _commonest_sets(b, wholes)
    parts = old if to_wholes else _draw_parts(rng, wholes, ranked)
    new = wholes if to_wholes else parts
    regrouped = _wholes_of(parts)
    same_groups = regrouped.size == wholes.size
    for n in range(b.s.n_objects):
        same_groups &= regrouped.owned[n] == wholes.owned[n]
    if not (same_groups and _fits(new, most_owners)) or _are_wholes_of(parts, wholes):
        return False
    log_back = 0.0 if from_wholes else _log_parts(old, wholes, ranked)
    log_forth = 0.0 if to_wholes else _log_parts(new, wholes, ranked)
    lift_all(b, features)
    return try_replacing(b, torus, rng, features, old, new, luck(rng) + log_back - log_forth, False)

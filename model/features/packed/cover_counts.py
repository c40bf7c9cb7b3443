"""What a block of features sees of the data, counted by pixel, with pixels that look alike grouped."""

from typing import NamedTuple

import numpy as np

from thali.model.features.packed.state import PackedState, pull_into
from thali.model.features.shared.bits import add_bits, fill
from thali.model.features.shared.draws import NOT_OWNED
from thali.model.jit.decorators import allocating, inlined, kernel

BYTE_FULL = 255
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class FeatureBlock(NamedTuple):
    size: int
    owned: np.ndarray  # (objects,): bit i says that the object owns the block's ith feature
    shifts: np.ndarray  # (objects,): where the object places them


class CoverCounts(NamedTuple):
    """Each row is one plane of the cover, summed over at most 255 objects that own the same features.

    Where pixels may be missing, each batch of objects begins with those, as plane −1.
    """

    rows: np.ndarray  # (rows, [what the objects own, how many they are, plane]); a batch's planes follow one another
    counts: np.ndarray  # (rows, pixels): how many of them have the pixel in that plane, in the block's frame


@allocating
def block_of(state: PackedState, features: np.ndarray) -> FeatureBlock:
    """An object's shift is that of the first of these features that it owns."""
    s = state.scalars
    block = FeatureBlock(len(features), np.zeros(s.n_objects, np.int64), np.zeros(s.n_objects, np.int64))
    for i in range(len(features) - 1, -1, -1):
        for n in range(s.n_objects):
            if state.placement[features[i], n] != NOT_OWNED:
                block.owned[n] |= 1 << i
                block.shifts[n] = state.placement[features[i], n]
    return block


@inlined
def count_owners(block: FeatureBlock, i: int) -> int:
    total = 0
    for n in range(len(block.owned)):
        total += block.owned[n] >> i & 1
    return total


@inlined
def count_plane(state: PackedState, counts: np.ndarray, pulled: np.ndarray, plane: np.ndarray, r: int) -> None:
    """Add 1 to the counts of the plane's pixels, as a feature placed at r sees them."""
    if r:
        pull_into(state, pulled, plane, r)
    words = pulled if r else plane
    for w in range(len(words)):
        add_bits(counts, 64 * w, words[w])


@inlined
def lowest_plane(state: PackedState) -> int:
    return 0 if state.complete else -1


@kernel
def _count(state: PackedState, block: FeatureBlock, covers: CoverCounts, pulled: np.ndarray) -> int:
    used, lowest, missing = 0, lowest_plane(state), state.placed
    for owned in range(1, 1 << block.size):
        first, members = used, 0
        for n in range(state.scalars.n_objects):
            if block.owned[n] == owned:
                if members == BYTE_FULL:
                    first, members = used, 0
                members += 1
                while used <= first + state.depth[n] - lowest:
                    fill(covers.counts[used], 0)
                    covers.rows[used, 0], covers.rows[used, 2] = owned, used - first + lowest
                    used += 1
                for w in range(len(missing) if lowest else 0):
                    missing[w] = state.not_off[n, w] ^ state.planes[0, n, w]
                for c in range(lowest, state.depth[n] + 1):
                    plane = missing if c < 0 else state.planes[c, n]
                    count_plane(state, covers.counts[first + c - lowest], pulled, plane, block.shifts[n])
                for row in range(first, used):
                    covers.rows[row, 1] = members
    return used


@allocating
def count_covers(state: PackedState, block: FeatureBlock) -> CoverCounts:
    levels, words = 1, state.planes.shape[2]
    for n in range(state.scalars.n_objects):
        levels = state.depth[n] + 1 if state.depth[n] >= levels else levels
    kinds = (1 << block.size) - 1 if 1 << block.size <= state.scalars.n_objects else state.scalars.n_objects
    capacity = (levels + 1) * (kinds + state.scalars.n_objects // BYTE_FULL)
    covers = CoverCounts(np.empty((capacity, 3), np.int64), np.empty((capacity, 64 * words), np.uint8))
    used = _count(state, block, covers, np.empty(words, np.uint64))
    return CoverCounts(covers.rows[:used], covers.counts[:used])


@kernel
def _pack_counts(covers: CoverCounts, keys: np.ndarray) -> bool:
    """Write all of each pixel's counts into one word, if they fit."""
    offset = 0
    for row in range(len(covers.rows)):
        width, counts = 1, covers.counts[row]
        while covers.rows[row, 1] >> width:
            width += 1
        if offset + width > 63:
            return False
        for d in range(len(keys)):
            keys[d] |= np.int64(counts[d]) << offset
        offset += width
    return True


@kernel
def _number_keys(keys: np.ndarray, table: np.ndarray, bits: int, examples: np.ndarray, sizes: np.ndarray) -> int:
    """Replace each key by its number among the distinct ones. `table` is a hash table of 2^bits (key, number)."""
    found = 0
    for d in range(len(keys)):
        slot = np.uint64(keys[d]) * _GOLDEN >> (64 - bits)
        while table[slot, 1] and table[slot, 0] != keys[d]:
            slot = np.uint64(np.int64(slot) + 1 & len(table) - 1)
        if not table[slot, 1]:
            examples[found], sizes[found] = d, 0
            found += 1
            table[slot, 0], table[slot, 1] = keys[d], found
        keys[d] = table[slot, 1] - 1
        sizes[np.uint64(keys[d])] += 1
    return found


@allocating
def group_pixels(covers: CoverCounts, pixels: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each pixel's group, and for each group one of its pixels and its size. With few objects there are few groups."""
    groups, examples, sizes = np.zeros(pixels, np.int64), np.empty(pixels, np.int64), np.empty(pixels, np.int64)
    found, bits = pixels, 1
    if _pack_counts(covers, groups):
        while 1 << bits < pixels + pixels // 4:
            bits += 1
        found = _number_keys(groups, np.zeros((1 << bits, 2), np.int64), bits, examples, sizes)
    else:
        for d in range(pixels):
            groups[d], examples[d], sizes[d] = d, d, 1
    return groups, examples[:found], sizes[:found]

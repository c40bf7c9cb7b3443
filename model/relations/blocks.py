"""How many links and absent links each block holds, and what moving an entity does to their probability.

A block with link probability Beta(a, b) gives its entries the probability a^(ones) b^(zeros) / (a + b)^(ones + zeros),
in rising powers. Only blocks that hold entries are kept, in a hash table, so memory follows the data and not the
clusters.
"""

from typing import NamedTuple

import numpy as np

from thali.model.jit.decorators import inlined, kernel
from thali.model.relations.links import Links

GOLDEN = 0x9E3779B97F4A7C15 - 2**64
FIXED_POINT = 2.0**32


class Blocks(NamedTuple):
    links: Links
    rising: np.ndarray  # (3, entries + 2): the logs of the rising powers of b, a and a + b
    entries: np.ndarray  # (entries,): twice the key of each entry's block, plus its link
    keys: np.ndarray  # (slots,), 0 where empty
    counts: np.ndarray  # (slots, 2): zeros and ones
    hashed: bool  # if not, there is a slot for every key
    gathered: np.ndarray  # (slots, 2), zero between uses
    # The entries of the removed entity, a row for each block and step: key less its own part, step, zeros, ones.
    profile: np.ndarray
    groups: np.ndarray  # (1,): the rows in use


def new_blocks(links: Links, a: float, b: float) -> Blocks:
    from scipy.special import gammaln

    entries, bases = len(links.entries), np.array([[b], [a], [a + b]])
    slots = min(links.keys, 1 << (2 * entries + 1).bit_length())
    busiest = np.diff(links.bounds[links.runs]).max()
    return Blocks(
        links,
        gammaln(bases + np.arange(entries + 2)) - gammaln(bases),
        links.entries.copy(),
        np.zeros(slots, np.int64),
        np.zeros((slots, 2), np.int32),
        slots < links.keys,
        np.zeros((slots, 2), np.int32),
        np.zeros((busiest, 4), np.int64),
        np.zeros(1, np.int64),
    )


@inlined
def _home(b: Blocks, key: int) -> int:
    return (key * GOLDEN >> 30) & (len(b.keys) - 1)


@inlined
def _probe(b: Blocks, key: int) -> int:
    slot = _home(b, key)
    while b.keys[slot] != key and b.keys[slot] != 0:
        slot = (slot + 1) & (len(b.keys) - 1)
    return slot


@inlined
def _slot(b: Blocks, key: int) -> np.uint64:
    """Where the block is, or would go."""
    return np.uint64(_probe(b, key) if b.hashed else key)  # unsigned, which spares each use a test for negatives


@kernel
def _close_gap(b: Blocks, gap: np.int64) -> None:
    """Move up the blocks that an emptied slot would cut off from their homes (Knuth's Algorithm 6.4R)."""
    mask = len(b.keys) - 1
    slot = (gap + 1) & mask
    while b.keys[slot] != 0:
        if (slot - _home(b, b.keys[slot])) & mask >= (slot - gap) & mask:
            b.keys[gap], b.counts[gap, 0], b.counts[gap, 1] = b.keys[slot], b.counts[slot, 0], b.counts[slot, 1]
            gap = slot
        slot = (slot + 1) & mask
    b.keys[gap], b.counts[gap, 0], b.counts[gap, 1] = 0, 0, 0


@inlined
def _log_block(b: Blocks, zeros: int, ones: int) -> float:
    return b.rising[0, np.uint64(zeros)] + b.rising[1, np.uint64(ones)] - b.rising[2, np.uint64(zeros + ones)]


@inlined
def _tally(b: Blocks, key: int, zeros: int, ones: int) -> float:
    """Add entries to a block, or take them away. Returns the change in the log likelihood."""
    slot = _slot(b, key)
    had_zeros, had_ones = b.counts[slot, 0], b.counts[slot, 1]
    zeros, ones = had_zeros + zeros, had_ones + ones
    b.counts[slot, 0], b.counts[slot, 1] = zeros, ones
    if b.hashed:
        b.keys[slot] = key
        if zeros + ones == 0:
            _close_gap(b, np.int64(slot))
    return _log_block(b, zeros, ones) - _log_block(b, had_zeros, had_ones)


@kernel
def log_one_more(b: Blocks, key: int, link: int) -> float:
    slot = _slot(b, key)
    zeros, ones = b.counts[slot, 0], b.counts[slot, 1]
    return _log_block(b, zeros + 1 - link, ones + link) - _log_block(b, zeros, ones)


@kernel
def _shift_entries(b: Blocks, entity: int, by: int) -> None:
    """Record that the number of the entity's cluster has gone up by so much."""
    links, entries = b.links, b.entries
    if by:
        for run in range(links.runs[entity], links.runs[entity + 1]):
            shift = 2 * by * links.steps[run]
            for at in links.named[links.bounds[run] : links.bounds[run + 1]]:
                entries[at] += shift


@kernel
def fill(b: Blocks, labels: np.ndarray) -> None:
    for slot in range(len(b.keys)):
        b.keys[slot], b.counts[slot, 0], b.counts[slot, 1] = 0, 0, 0
    for at in range(len(b.entries)):
        b.entries[at] = b.links.entries[at]
    for entity in range(len(labels)):
        _shift_entries(b, entity, labels[entity])
    for at in range(len(b.entries)):
        _tally(b, b.entries[at] >> 1, 1 - (b.entries[at] & 1), b.entries[at] & 1)


@kernel
def log_likelihood(b: Blocks) -> float:
    """Summed in fixed point, so that not even its rounding depends on how the clusters are numbered."""
    total = 0
    for slot in range(len(b.keys)):
        if b.counts[slot, 0] + b.counts[slot, 1]:
            total += int(_log_block(b, b.counts[slot, 0], b.counts[slot, 1]) * FIXED_POINT)
    return total / FIXED_POINT


@inlined
def _tally_profile(b: Blocks, k: int, sign: int) -> float:
    """Groups go in one by one, since with a domain used twice several may fall in the same block."""
    change, profile = 0.0, b.profile
    for g in range(b.groups[0]):
        change += _tally(b, profile[g, 0] + k * profile[g, 1], sign * profile[g, 2], sign * profile[g, 3])
    return change


@kernel
def remove_member(b: Blocks, entity: int, k: int) -> float:
    """Take an entity out of cluster k. Returns the change in the log likelihood."""
    links, entries, gathered, profile, groups = b.links, b.entries, b.gathered, b.profile, 0
    for run in range(links.runs[entity], links.runs[entity + 1]):
        first, step = groups, links.steps[run]
        for named in links.named[links.bounds[run] : links.bounds[run + 1]]:
            coded = entries[named]
            slot = _slot(b, coded >> 1)
            if gathered[slot, 0] + gathered[slot, 1] == 0:
                profile[groups, 0] = coded >> 1
                groups += 1
            gathered[slot, coded & 1] += 1
        for g in range(first, groups):
            slot = _slot(b, profile[g, 0])
            profile[g, 0] -= k * step
            profile[g, 1], profile[g, 2], profile[g, 3] = step, gathered[slot, 0], gathered[slot, 1]
            gathered[slot, 0], gathered[slot, 1] = 0, 0
    b.groups[0] = groups
    return _tally_profile(b, k, -1)


@kernel
def log_joining(b: Blocks, entity: int, k: int) -> float:
    """log P(the entries of the removed entity | it is in cluster k, and all other entries)."""
    change = _tally_profile(b, k, 1)
    _tally_profile(b, k, -1)
    return change


@kernel
def add_member(b: Blocks, entity: int, was: int, k: int) -> float:
    """Put the entity that was removed from cluster `was` in cluster k. Returns the change in the log likelihood."""
    _shift_entries(b, entity, k - was)
    return _tally_profile(b, k, 1)

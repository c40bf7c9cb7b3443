"""How many links and absent links each block holds, and what moving an entity does to their probability.

A block with link probability Beta(a, b) gives its entries the probability a^(ones) b^(zeros) / (a + b)^(ones + zeros),
in rising powers. Only blocks that hold entries are kept, in a hash table, so memory follows the data and not the
clusters.
"""

from typing import NamedTuple

import numpy as np

from thali.model.jit.decorators import inlined, kernel
from thali.model.relations.links import ALWAYS, FILLING, NEVER, NOT_FILLED, ORIGIN, OVERLAP, SPARE_NUMBERS, STEP, Links

GOLDEN = 0x9E3779B97F4A7C15 - 2**64
FIXED_POINT = 2.0**32
KEY, GROUP_STEP, ZEROS, ONES, SHARED = range(5)


class Blocks(NamedTuple):
    links: Links
    rising: np.ndarray  # (3, entries + 2): the logs of the rising powers of b, a and a + b
    entries: np.ndarray  # (listed,): the key of each listed entry's block
    keys: np.ndarray  # (slots,), 0 where empty
    counts: np.ndarray  # (slots, 2): zeros and ones. All are 0 before `fill` and after `drain`.
    hashed: bool  # if not, there is a slot for every key
    sizes: np.ndarray  # (domains, cluster numbers)
    occupied: np.ndarray  # scratch: (cluster numbers,)
    gathered: np.ndarray  # (slots, 2), zero between uses
    # The entries of the removed entity, a row for each block and role. KEY lacks the entity's own part. If it joins a
    # cluster whose number modulo 64 is a bit of SHARED, another row may fall in the same block.
    profile: np.ndarray
    groups: np.ndarray  # (1,): the rows in use


def new_blocks(links: Links, entries: int, a: float, b: float) -> Blocks:
    from scipy.special import gammaln

    bases, filled = np.array([[b], [a], [a + b]]), (links.roles[:, FILLING] != NOT_FILLED).any()
    busiest, numbers = np.diff(links.bounds[links.runs]).max(), np.diff(links.first).max() + SPARE_NUMBERS
    return Blocks(
        links=links,
        rising=gammaln(bases + np.arange(entries + 2)) - gammaln(bases),
        entries=links.origins.copy(),
        keys=np.zeros(links.slots, np.int64),
        counts=np.zeros((links.slots, 2), np.int32),
        hashed=links.slots < links.keys,
        sizes=np.zeros((len(links.first) - 1, numbers), np.int64),
        occupied=np.zeros(numbers, np.int64),
        gathered=np.zeros((links.slots, 2), np.int32),
        profile=np.zeros((busiest + filled * links.keys, 5), np.int64),
        groups=np.zeros(1, np.int64),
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
def _add(b: Blocks, key: int, zeros: int, ones: int) -> None:
    """Add entries to a block, or take them away."""
    slot = _slot(b, key)
    b.counts[slot, 0] += zeros
    b.counts[slot, 1] += ones
    if b.hashed:
        b.keys[slot] = key
        if b.counts[slot, 0] + b.counts[slot, 1] == 0:
            _close_gap(b, np.int64(slot))


@inlined
def log_more(b: Blocks, key: int, zeros: int, ones: int) -> float:
    """The change in the log likelihood if a block had so many more entries."""
    slot = _slot(b, key)
    had_zeros, had_ones = b.counts[slot, 0], b.counts[slot, 1]
    return _log_block(b, had_zeros + zeros, had_ones + ones) - _log_block(b, had_zeros, had_ones)


@kernel
def _shift_entries(b: Blocks, entity: int, by: int) -> None:
    """Record that the number of the entity's cluster has gone up by so much."""
    links, entries = b.links, b.entries
    for run in range(links.runs[entity], links.runs[entity + 1] if by else 0):
        shift = by * links.roles[links.run_roles[run], STEP]
        for at in links.named[links.bounds[run] : links.bounds[run + 1]]:
            entries[at] += shift


@kernel
def _spread(b: Blocks, role: int, domain: int, first: int) -> int:
    """From row `first` of the profile, list a filled role's blocks with their filling. Returns the next row."""
    links, profile, occupied, count = b.links, b.profile, b.occupied, 1
    filling, step = links.roles[role, FILLING], links.roles[role, STEP]
    profile[first, KEY], profile[first, GROUP_STEP] = links.roles[role, ORIGIN], step
    profile[first, ZEROS], profile[first, ONES] = 1 - filling, filling
    profile[first, SHARED] = -1 if links.roles[role, OVERLAP] == ALWAYS else 0
    for p in range(links.others.shape[1]):
        sizes, stride, clusters = b.sizes[links.others[role, p, 0]], links.others[role, p, 1], 0
        for k in range(len(sizes) if stride else 0):
            occupied[clusters] = k
            clusters += sizes[k] > 0
        for place in range(clusters - 1, -1, -1):
            k = occupied[place]
            bit = np.int64(links.others[role, p, 0] == domain) << (k & 63)
            for g in range(first, first + count):
                old, new = profile[np.uint64(g)], profile[np.uint64(g + place * count)]
                new[KEY], new[GROUP_STEP], new[SHARED] = old[KEY] + k * stride, step, old[SHARED] | bit
                new[ZEROS], new[ONES] = old[ZEROS] * sizes[k], old[ONES] * sizes[k]
        count *= clusters if stride else 1
    return first + count


@kernel
def fill(b: Blocks, labels: np.ndarray) -> None:
    links = b.links
    for at in range(len(b.entries)):
        b.entries[at] = links.origins[at]
    for entity in range(len(labels)):
        _shift_entries(b, entity, labels[entity])
        b.sizes[links.domains[entity], labels[entity]] += 1
    for r in range(links.n_relations):
        for g in range(0 if links.roles[r, FILLING] == NOT_FILLED else _spread(b, r, -1, 0)):
            _add(b, b.profile[g, KEY], b.profile[g, ZEROS], b.profile[g, ONES])
    for at in range(len(b.entries)):
        _add(b, b.entries[at], links.tallies[at, 0], links.tallies[at, 1])


@inlined
def _drain_slot(b: Blocks, slot: int) -> int:
    zeros, ones = b.counts[slot, 0], b.counts[slot, 1]
    b.keys[slot], b.counts[slot, 0], b.counts[slot, 1] = 0, 0, 0
    return int(_log_block(b, zeros, ones) * FIXED_POINT)


@kernel
def drain(b: Blocks) -> float:
    """Undo `fill`, and return the log likelihood. It is summed in fixed point, so the blocks' order doesn't matter."""
    total = 0
    for r in range(b.links.n_relations):
        for g in range(0 if b.links.roles[r, FILLING] == NOT_FILLED else _spread(b, r, -1, 0)):
            total += _drain_slot(b, b.profile[g, KEY])
    for at in range(len(b.keys) if b.hashed else len(b.entries)):
        total += _drain_slot(b, at if b.hashed else b.entries[at])
    for domain in range(len(b.sizes)):
        for k in range(b.sizes.shape[1]):
            b.sizes[domain, k] = 0
    return total / FIXED_POINT


@kernel
def _tally_profile(b: Blocks, k: int, sign: int) -> float:
    """Groups go in one by one, since with a domain used twice several may fall in the same block."""
    change, profile = 0.0, b.profile
    for g in range(b.groups[0]):
        key, zeros, ones = (
            profile[g, KEY] + k * profile[g, GROUP_STEP],
            sign * profile[g, ZEROS],
            sign * profile[g, ONES],
        )
        change += log_more(b, key, zeros, ones)
        _add(b, key, zeros, ones)
    return change


@kernel
def _gather(b: Blocks, entity: int, k: int) -> int:
    """Write the profile of an entity that is leaving cluster k, and count its rows."""
    links, gathered, profile, groups = b.links, b.gathered, b.profile, 0
    for run in range(links.runs[entity], links.runs[entity + 1]):
        first, role = groups, links.roles[links.run_roles[run]]
        if role[FILLING] != NOT_FILLED:
            groups = _spread(b, links.run_roles[run], links.domains[entity], first)
        for named in links.named[links.bounds[run] : links.bounds[run + 1]]:
            slot = _slot(b, b.entries[named])
            if role[FILLING] == NOT_FILLED and gathered[slot, 0] + gathered[slot, 1] == 0:
                profile[groups, KEY], profile[groups, GROUP_STEP] = b.entries[named] - k * role[STEP], role[STEP]
                profile[groups, ZEROS], profile[groups, ONES] = 0, 0
                profile[groups, SHARED] = 0 if role[OVERLAP] == NEVER else -1
                groups += 1
            gathered[slot, 0] += links.tallies[named, 0]
            gathered[slot, 1] += links.tallies[named, 1]
        for g in range(first, groups):
            slot = _slot(b, profile[g, KEY] + k * role[STEP])
            profile[g, ZEROS] += gathered[slot, 0]
            profile[g, ONES] += gathered[slot, 1]
            gathered[slot, 0], gathered[slot, 1] = 0, 0
    return groups


@kernel
def remove_member(b: Blocks, entity: int, k: int) -> float:
    """Take an entity out of cluster k. Returns the change in the log likelihood."""
    b.sizes[b.links.domains[entity], k] -= 1
    b.groups[0], profile, telling = _gather(b, entity, k), b.profile, 0
    for g in range(b.groups[0]):  # links are mostly rare, so groups that have them rule out a cluster soonest
        if profile[g, ONES]:
            for column in range(profile.shape[1]):
                profile[g, column], profile[telling, column] = profile[telling, column], profile[g, column]
            telling += 1
    return _tally_profile(b, k, -1)


@kernel
def log_joining(b: Blocks, entity: int, k: int, floor: float) -> float:
    """log P(the entries of the removed entity | it is in cluster k, and all other entries)."""
    change, profile, done = 0.0, b.profile, np.uint64(0)
    while done < np.uint64(b.groups[0]) and change > floor:
        key, zeros, ones = profile[done, KEY] + k * profile[done, GROUP_STEP], profile[done, ZEROS], profile[done, ONES]
        change += log_more(b, key, zeros, ones)
        if profile[done, SHARED] >> (k & 63) & 1:
            _add(b, key, zeros, ones)
        done += np.uint64(1)
    for g in range(done):
        if profile[g, SHARED] >> (k & 63) & 1:
            _add(b, profile[g, KEY] + k * profile[g, GROUP_STEP], -profile[g, ZEROS], -profile[g, ONES])
    return change


@kernel
def add_member(b: Blocks, entity: int, was: int, k: int) -> float:
    """Put the entity that was removed from cluster `was` in cluster k. Returns the change in the log likelihood."""
    b.sizes[b.links.domains[entity], k] += 1
    _shift_entries(b, entity, k - was)
    return _tally_profile(b, k, 1)

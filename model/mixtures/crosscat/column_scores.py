"""One column's probability under many partitions of the rows, which is most of CrossCat's work.

A discrete column's probability is a ratio of rising factorials β (β + 1) … (β + count − 1). They are tabulated once
for the column, so that a partition costs a count of its entries, a few look-ups a cluster, and about one log. The
commonest kind of entry is not even counted: it is what remains of each cluster's size.
"""

import math
from typing import NamedTuple

import numpy as np

from thali.model.jit.decorators import allocating, inlined, kernel
from thali.model.partitions.conjugate import Columns, clear, log_column, tally_entry

RANGE = 1e100  # a number is held as (factor, exponent), meaning factor × e^exponent, with the factor within this of 1


class Scorer(NamedTuple):
    """Scratch. Slots are laid out as a column's statistics are: its total, then its levels."""

    slots: np.ndarray  # (objects,): an entry's level + 1, or 0 if it is missing, for each of `rows`
    rows: np.ndarray  # (objects,): those whose entry is not of the commonest kind
    counts: np.ndarray  # (clusters × slots,)
    rising: np.ndarray  # (slots, objects + 1, 2), by count
    stats: np.ndarray  # (clusters, 4), for a continuous column
    start: np.ndarray  # of a table that has just one continuous column


@allocating
def new_scorer(c: Columns, objects: int) -> Scorer:
    width, start = 1, np.empty(2, np.int64)
    for j in range(len(c.levels)):
        width = max(width, c.levels[j] + 1)
    start[0], start[1] = 0, 4
    slots, rows, counts = (
        np.empty(objects, np.uint32),
        np.empty(objects, np.uint32),
        np.empty(objects * width, np.int64),
    )
    return Scorer(slots, rows, counts, np.empty((width, objects + 1, 2)), np.empty((objects, 4)), start)


@inlined
def _in_range(factor: float, exponent: float) -> tuple[float, float]:
    return (factor, exponent) if 1 / RANGE < factor < RANGE else (1.0, exponent + math.log(factor))


@kernel
def prepare(w: Scorer, c: Columns, j: int, entries: np.ndarray) -> tuple[int, int]:
    """Make ready to score column j. Returns its commonest slot, and how many rows have another."""
    commonest, listed = 0, 0
    if not c.levels[j]:
        return commonest, listed
    for slot in range(c.levels[j] + 1):
        w.counts[slot] = 0
    for i in range(len(entries)):
        w.slots[i] = 0 if math.isnan(entries[i]) else int(entries[i]) + 1
        w.counts[w.slots[i]] += 1
    for slot in range(c.levels[j] + 1):
        beta, factor, exponent = c.prior[c.start[j] + slot], 1.0, 0.0
        for count in range((w.counts[slot] if slot else len(entries)) + 1):
            w.rising[slot, count, 0], w.rising[slot, count, 1] = factor, exponent
            factor, exponent = _in_range(factor * (beta + count), exponent)
        commonest = slot if w.counts[slot] > w.counts[commonest] else commonest
    for i in range(len(entries)):
        w.rows[listed], w.slots[listed] = i, w.slots[i]
        listed += w.slots[i] != commonest
    return commonest, listed


@inlined
def _log_discrete(w: Scorer, width: int, prepared: tuple[int, int], labels: np.ndarray, sizes: np.ndarray) -> float:
    counts, rising, factor, exponent = w.counts, w.rising, 1.0, 0.0
    commonest, listed = prepared
    for at in range(len(sizes) * width):
        counts[at] = 0
    for place in range(listed):
        counts[np.uint64(labels[w.rows[place]] * width) + w.slots[place]] += 1
    for k in range(len(sizes)):
        rest = sizes[k]
        for slot in range(width):
            rest -= counts[k * width + slot]
        counts[k * width + commonest] = rest
        known = sizes[k] - counts[k * width]
        for slot in range(1, width):
            count = counts[k * width + slot]
            factor, exponent = _in_range(factor * rising[slot, count, 0], exponent + rising[slot, count, 1])
        factor, exponent = _in_range(factor / rising[0, known, 0], exponent - rising[0, known, 1])
    return exponent + math.log(factor)


@inlined
def log_under(
    w: Scorer, c: Columns, j: int, entries: np.ndarray, prepared: tuple[int, int], labels: np.ndarray, sizes: np.ndarray
) -> float:
    """log P(the entries of column j, which is prepared | a partition with clusters numbered from 0)."""
    if c.levels[j]:
        return _log_discrete(w, c.levels[j] + 1, prepared, labels, sizes)
    alone, total = Columns(w.start, c.levels[j : j + 1], c.prior[c.start[j] : c.start[j + 1]]), 0.0
    for k in range(len(sizes)):
        clear(w.stats[k])
    for i in range(len(entries)):
        tally_entry(alone, w.stats[labels[i]], 0, entries[i], 1.0)
    for k in range(len(sizes)):
        total += log_column(alone, w.stats[k], 0)
    return total

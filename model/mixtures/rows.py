"""The Gibbs update of each row's cluster, which is most of a mixture's work.

Few rows move in a sweep. So each cluster's chance of each level of each discrete column is tabulated, as an outsider
and as a member sees it, and a row's probability is a product of look-ups. Only a move changes the tables.
"""

import math
from typing import NamedTuple

import numpy as np

from thali.model.jit.decorators import allocating, inlined, kernel
from thali.model.jit.random import uniform
from thali.model.mixtures.clusters import Clusters
from thali.model.partitions.conjugate import SMALL_PRODUCT, Columns, clear, log_entry, tally_entry
from thali.model.partitions.crp import seat, unseat, vacant

OUTSIDER, MEMBER = range(2)
AT_ONCE = 4  # clusters whose products are made together, so that no multiplication waits for the one before
_UNDERFLOW = -700.0  # below this, exp is slow


class _Scratch(NamedTuple):
    """The first four are as `_index_entries` gives them."""

    order: np.ndarray
    slots: np.ndarray
    discrete: int
    stretch: int
    chances: np.ndarray  # two tables for each cluster, and last for a new one
    tables: np.ndarray  # the table of each of a row's options
    logs: np.ndarray


@kernel
def _tabulate(c: Columns, stats: np.ndarray, chances: np.ndarray) -> None:
    """`chances` has the layout of the statistics, and one more place, for a missing entry."""
    outsider, member = chances[OUTSIDER], chances[MEMBER]
    for j in range(len(c.levels)):
        whole = np.uint64(c.start[j])
        each, each_other = 1 / (stats[whole] + c.prior[whole]), 1 / (stats[whole] - 1 + c.prior[whole])
        for level in range(c.levels[j]):
            at = whole + np.uint64(1 + level)
            outsider[at], member[at] = (stats[at] + c.prior[at]) * each, (stats[at] - 1 + c.prior[at]) * each_other
    outsider[len(stats)] = member[len(stats)] = 1.0


@inlined
def _in_range(product: float, logs: np.ndarray, place: int) -> float:
    if product < SMALL_PRODUCT:
        logs[place] += math.log(product)
        return 1.0
    return product


@inlined
def _log_products(chances: np.ndarray, tables: np.ndarray, slots: np.ndarray, stretch: int, logs: np.ndarray) -> None:
    """Add to four logs that of the product of a table's slots. So many factors as `stretch` can't underflow."""
    a, b, c, d = chances[tables[0]], chances[tables[1]], chances[tables[2]], chances[tables[3]]
    p = q = r = s = 1.0
    for first in range(0, len(slots), stretch):
        some = slots[first : first + stretch]
        for place in range(len(some)):
            at = some[place]
            p, q, r, s = p * a[at], q * b[at], r * c[at], s * d[at]
        p, q, r, s = _in_range(p, logs, 0), _in_range(q, logs, 1), _in_range(r, logs, 2), _in_range(s, logs, 3)
    for place, product in enumerate((p, q, r, s)):
        logs[place] += math.log(product) if place == 0 or tables[place] != tables[place - 1] else 0.0


@allocating
def _index_entries(c: Columns, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, int, int]:
    """The columns, discrete ones first; each discrete entry's slot; how many are discrete; and the safe stretch."""
    order, discrete, least = np.empty(len(c.levels), np.int64), 0, 0.5
    for j in range(len(order)):
        order[discrete if c.levels[j] else len(order) - 1 - j + discrete] = j
        discrete += c.levels[j] > 0
        for at in range(c.start[j] + 1, c.start[j] + 1 + c.levels[j]):
            least = min(least, c.prior[at] / (len(values) + c.prior[c.start[j]]))
    slots = np.empty((len(values), discrete), np.uint32)
    for place in range(discrete):
        column, first = np.uint64(order[place]), c.start[order[place]] + 1
        for i in range(len(values)):
            slots[i, place] = len(c.prior) if math.isnan(values[i, column]) else first + int(values[i, column])
    return order, slots, discrete, max(1, int(math.log(SMALL_PRODUCT) / math.log(least)))


@inlined
def _tally(c: Columns, stats: np.ndarray, row: np.ndarray, columns: np.ndarray, times: float) -> None:
    for place in range(len(columns)):
        tally_entry(c, stats, columns[place], row[columns[place]], times)


@kernel
def _draw_clusters(m: Clusters, w: _Scratch, alpha: float, inverse_temperature: float, rng: np.ndarray) -> None:
    c, s, stats, n = m.c, m.s, m.stats, len(m.values)
    order, slots, discrete, stretch, chances, tables, logs = w
    new = len(chances) - 2
    clear(stats[vacant(s)])
    for place in range(s.count[0] + 1):
        first = 2 * s.clusters[place] if place < s.count[0] else new
        _tabulate(c, stats[s.clusters[place]], chances[first : first + 2])
    for i in range(n):
        row, was, others = m.values[i], unseat(s, i), s.count[0]
        _tally(c, stats[was], row, order[discrete:], -1.0)
        if discrete < len(order) and was != vacant(s):
            clear(stats[vacant(s)])
        for place in range(others + AT_ONCE):
            k = s.clusters[min(place, others)]
            tables[place], logs[place] = 2 * k + (k == was) if place < others else new, 0.0
            for j in order[discrete:] if place <= others else order[:0]:
                logs[place] += log_entry(c, stats[k], j, row[j])
        top, total = -np.inf, 0.0
        for place in range(0, others + 1, AT_ONCE):
            _log_products(chances, tables[place:], slots[i], stretch, logs[place:])
        for place in range(others + 1):
            top = max(top, logs[place])
        for place in range(others + 1):
            gap, weight = (
                inverse_temperature * (logs[place] - top),
                s.sizes[s.clusters[place]] if place < others else alpha,
            )
            total += weight * math.exp(gap) if gap > _UNDERFLOW else 0.0
            logs[place] = total
        place, left = 0, uniform(rng) * total if others else 0.0
        while logs[place] < left:
            place += 1
        k = s.clusters[place]
        if k != was and place == others:
            clear(stats[k])
        seat(s, i, k)
        _tally(c, stats[k], row, order[discrete:], 1.0)
        if k != was:
            for cluster, times in ((was, -1.0), (k, 1.0)):
                _tally(c, stats[cluster], row, order[:discrete], times)
                _tabulate(c, stats[cluster], chances[2 * cluster : 2 * cluster + 2])


@allocating
def gibbs_rows(m: Clusters, alpha: float, inverse_temperature: float, rng: np.ndarray) -> None:
    """Draw each row's cluster given all the others' (Neal 2000, algorithm 3). Nothing is rejected.

    P(k) ∝ (the size of k, or α if k is new) × P(the row | the other rows of k)^τ
    """
    n = len(m.values)
    order, slots, discrete, stretch = _index_entries(m.c, m.values)
    chances = np.empty((2 * n + 4, len(m.c.prior) + 1))
    tables, logs = np.empty(n + AT_ONCE + 1, np.uint64), np.empty(n + AT_ONCE + 1)
    _draw_clusters(m, _Scratch(order, slots, discrete, stretch, chances, tables, logs), alpha, inverse_temperature, rng)

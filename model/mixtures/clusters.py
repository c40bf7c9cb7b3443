"""One partition of a table's rows with its clusters' statistics, and the moves that change it.

The target is CRP(α) times the likelihood to the power `heat`, which is 1 / T.
"""

import math
from typing import NamedTuple

import numpy as np

from thali.model.compiled import allocating, inlined, kernel
from thali.model.mixtures.conjugate import Columns, clear, log_cluster, log_row, tally_row
from thali.model.mixtures.crp import Seating, log_seat, log_split, new_seating, seat, unseat, vacant
from thali.model.stream import below, chance, log_add, log_sum, pick, sample, uniform


class Clusters(NamedTuple):
    c: Columns
    values: np.ndarray
    s: Seating
    stats: np.ndarray  # by cluster number; a vacant cluster's are not kept, so most of this is never touched
    logs: np.ndarray  # the log weight of each of a row's options


@allocating
def new_clusters(c: Columns, values: np.ndarray, labels: np.ndarray) -> Clusters:
    """Rows labelled -1 are left out."""
    s = new_seating(labels)
    stats = np.empty((len(labels) + 1, len(c.prior)))
    for place in range(s.count[0]):
        clear(stats[s.clusters[place]])
    for i in range(len(labels)):
        if labels[i] >= 0:
            tally_row(c, stats[labels[i]], values[i], 1.0)
    return Clusters(c, values, s, stats, np.empty(len(labels) + 1))


@inlined
def weigh_options(m: Clusters, i: int, alpha: float, heat: float) -> float:
    """Fill `logs` for a row that has no cluster, in the order of `s.clusters`. Returns the log of their total."""
    clear(m.stats[vacant(m.s)])
    for place in range(m.s.count[0] + 1):
        k = m.s.clusters[place]
        m.logs[place] = log_seat(m.s, k, alpha) + heat * log_row(m.c, m.stats[k], m.values[i])
    return log_sum(m.logs[: m.s.count[0] + 1])


@inlined
def draw_option(m: Clusters, log_total: float, rng: np.ndarray) -> int:
    return m.s.clusters[pick(rng, m.logs[: m.s.count[0] + 1], log_total)]


@inlined
def add_row(m: Clusters, i: int, k: int) -> None:
    seat(m.s, i, k)
    tally_row(m.c, m.stats[k], m.values[i], 1.0)


@kernel
def gibbs_rows(m: Clusters, alpha: float, heat: float, rng: np.ndarray) -> None:
    """Draw each row's cluster given all the others' (Neal 2000, algorithm 3)."""
    for i in range(len(m.values)):
        tally_row(m.c, m.stats[unseat(m.s, i)], m.values[i], -1.0)
        add_row(m, i, draw_option(m, weigh_options(m, i, alpha, heat), rng))


@allocating
def split_merge(m: Clusters, alpha: float, heat: float, rng: np.ndarray) -> bool:
    """Sequentially allocated split-merge (Dahl 2003), for two or more rows. Returns whether it was accepted.

    Two rows are drawn. If they share a cluster, its other rows are dealt between them in random order, each given those
    dealt before. If not, the merge is proposed, and the same dealing is scored along the present split.
    """
    s, n = m.s, len(m.values)
    i = below(rng, n)
    j = (i + 1 + below(rng, n - 1)) % n
    first, second = s.labels[i], s.labels[j]
    splitting = first == second
    parts, with_j = np.empty((3, len(m.c.prior))), np.empty(n, np.int64)
    for part in range(3):
        clear(parts[part])
    tally_row(m.c, parts[0], m.values[i], 1.0)
    tally_row(m.c, parts[1], m.values[j], 1.0)
    with_j[0], size_i, size_j, log_proposal = j, 1, 1, 0.0
    for row in sample(rng, n, n):
        if row in (i, j) or s.labels[row] not in (first, second):
            continue
        log_odds = math.log(size_j / size_i)
        log_odds += heat * (log_row(m.c, parts[1], m.values[row]) - log_row(m.c, parts[0], m.values[row]))
        joins_j = chance(rng, log_odds) if splitting else s.labels[row] == second
        log_proposal -= log_add(0.0, -log_odds if joins_j else log_odds)
        tally_row(m.c, parts[1 if joins_j else 0], m.values[row], 1.0)
        if joins_j:
            with_j[size_j] = row
        size_i, size_j = size_i + 1 - joins_j, size_j + joins_j
    for at in range(parts.shape[1]):
        parts[2, at] = parts[0, at] + parts[1, at]
    log_likelihood = log_cluster(m.c, parts[0]) + log_cluster(m.c, parts[1]) - log_cluster(m.c, parts[2])
    log_ratio = log_split(alpha, size_i, size_j) + heat * log_likelihood - log_proposal
    if math.log(uniform(rng)) >= (log_ratio if splitting else -log_ratio):
        return False
    to = vacant(s) if splitting else first
    for moved in range(size_j):
        unseat(s, with_j[moved])
        seat(s, with_j[moved], to)
    for at in range(parts.shape[1]):
        m.stats[first, at] = parts[0, at]
        m.stats[to, at] = parts[1 if splitting else 2, at]
    return True

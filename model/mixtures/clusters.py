"""One partition of a table's rows with its clusters' statistics, and the moves that change it.

The target is CRP(α) × L^τ, where L is the likelihood and τ the inverse temperature. `partitions/reseating.py` has these
moves for any likelihood. Here clusters are independent and their statistics add, so a proposal is built beside the
state, and a rejected one has nothing to undo.
"""

import math
from typing import NamedTuple

import numpy as np

from thali.model.jit.decorators import allocating, inlined, kernel
from thali.model.jit.random import below, chance, log_add, log_sum, pick, sample, uniform
from thali.model.partitions.conjugate import Columns, clear, log_cluster, log_row, tally_row
from thali.model.partitions.crp import Seating, log_seat, log_split, new_seating, seat, unseat, vacant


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
def weigh_options(m: Clusters, i: int, alpha: float, inverse_temperature: float) -> float:
    """Fill `logs` for a row that has no cluster, in the order of `s.clusters`. Returns the log of their total."""
    clear(m.stats[vacant(m.s)])
    for place in range(m.s.count[0] + 1):
        k = m.s.clusters[place]
        m.logs[place] = log_seat(m.s, k, alpha) + inverse_temperature * log_row(m.c, m.stats[k], m.values[i])
    return log_sum(m.logs[: m.s.count[0] + 1])


@inlined
def draw_option(m: Clusters, log_total: float, rng: np.ndarray) -> int:
    return m.s.clusters[pick(rng, m.logs[: m.s.count[0] + 1], log_total)]


@inlined
def add_row(m: Clusters, i: int, k: int) -> None:
    seat(m.s, i, k)
    tally_row(m.c, m.stats[k], m.values[i], 1.0)


@allocating
def _allocate(
    m: Clusters, i: int, j: int, inverse_temperature: float, rng: np.ndarray, parts: np.ndarray, with_j: np.ndarray
) -> float:
    """Allocate the other rows of i's and j's clusters between those two, in random order, and return log q.

    If the two are apart, the allocation follows their clusters. Fills the two sides' statistics, and marks j's side.
    """
    labels, size_i, size_j, log_proposal = m.s.labels, 1, 1, 0.0
    for side, row in enumerate((i, j)):
        clear(parts[side])
        tally_row(m.c, parts[side], m.values[row], 1.0)
    for row in sample(rng, len(labels), len(labels)):
        with_j[row] = row == j
        if row in (i, j) or labels[row] not in (labels[i], labels[j]):
            continue
        gap = log_row(m.c, parts[1], m.values[row]) - log_row(m.c, parts[0], m.values[row])
        log_odds = math.log(size_j / size_i) + inverse_temperature * gap
        with_j[row] = chance(rng, log_odds) if labels[i] == labels[j] else labels[row] == labels[j]
        log_proposal -= log_add(0.0, -log_odds if with_j[row] else log_odds)
        tally_row(m.c, parts[with_j[row]], m.values[row], 1.0)
        size_i, size_j = size_i + 1 - with_j[row], size_j + with_j[row]
    return log_proposal


@kernel
def _log_gain(c: Columns, first: np.ndarray, second: np.ndarray, whole: np.ndarray) -> float:
    """The log likelihood of two clusters, less that of their union, whose statistics are written to `whole`."""
    for at in range(len(whole)):
        whole[at] = first[at] + second[at]
    return log_cluster(c, first) + log_cluster(c, second) - log_cluster(c, whole)


@allocating
def split_merge(m: Clusters, alpha: float, inverse_temperature: float, rng: np.ndarray) -> bool:
    """Sequentially allocated split-merge (Dahl 2003), for two or more rows. Returns whether it was accepted.

    Proposal: two different rows i and j are drawn uniformly. If they are apart, their clusters merge. If not, each
    starts a cluster, and the rest of theirs are allocated in random order. With m_i and m_j the sizes so far, a row
    joins j at the odds (m_j / m_i) (P(row | j's rows so far) / P(row | i's rows so far))^τ. The product of these
    choices' probabilities is q.

    A split into sizes m_i and m_j is accepted with probability min(1, R), and the merge that undoes it with
    min(1, 1 / R), where

        R = α Γ(m_i) Γ(m_j) / Γ(m_i + m_j) × (L_split / L_merged)^τ / q.
    """
    s, n = m.s, len(m.values)
    i = below(rng, n)
    j = (i + 1 + below(rng, n - 1)) % n
    first, second, log_uniform = s.labels[i], s.labels[j], math.log(uniform(rng))
    parts, with_j = np.empty((3, len(m.c.prior))), np.empty(n, np.int64)
    if first == second:
        log_ratio, to, moved = -_allocate(m, i, j, inverse_temperature, rng, parts, with_j), vacant(s), 0
        for row in range(n):
            moved += with_j[row]
        log_ratio += log_split(alpha, s.sizes[first] - moved, moved)
        log_ratio += inverse_temperature * _log_gain(m.c, parts[0], parts[1], parts[2])
    else:
        log_ratio, to = -log_split(alpha, s.sizes[first], s.sizes[second]), first
        log_ratio -= inverse_temperature * _log_gain(m.c, m.stats[first], m.stats[second], parts[2])
        if log_uniform < log_ratio:  # otherwise it has failed already, since the way back only lowers the ratio
            log_ratio += _allocate(m, i, j, inverse_temperature, rng, parts, with_j)
    if log_uniform >= log_ratio:
        return False
    for row in range(n):
        if with_j[row]:
            unseat(s, row)
            seat(s, row, to)
    for at in range(parts.shape[1]):
        m.stats[first, at] = parts[0, at]
        m.stats[to, at] = parts[1 if first == second else 2, at]
    return True

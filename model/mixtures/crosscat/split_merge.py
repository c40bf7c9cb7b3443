"""Splitting a view in two, and merging two views.

Moving one column at a time can't undo a view whose clusters are the product of two groupings: the first column to leave
would pay for a whole partition. So views are also split and merged, with their rows seated afresh.
"""

import math

import numpy as np

from thali.model.jit.decorators import allocating
from thali.model.jit.random import below, chance, log_add, sample, uniform
from thali.model.mixtures.crosscat.dependence import dependence, new_counts
from thali.model.mixtures.crosscat.views import CrossTable, Views, draw_alpha, select, set_partition
from thali.model.mixtures.sweep import weigh_seating
from thali.model.partitions.crp import seat, unseat, vacant

# A high weight splits a view that holds two groupings. A weight of 0 lets two views of one grouping merge.
DEPENDENCE_WEIGHTS = (0.0, 0.3, 1.0)


@allocating
def _allocate_columns(
    codes: np.ndarray, order: np.ndarray, second: np.ndarray, drawn: bool, dependence_weight: float, rng: np.ndarray
) -> float:
    """Allocate the columns of `order` between its first two, and return the log probability of that allocation.

    `second` marks the columns that go with the second one. It is written if `drawn`, and otherwise followed. With d_1
    and d_2 the sides' sizes so far, and I as in `dependence`, column j goes with the second at the odds

        (d_2 / d_1) exp(dependence_weight × (I(j, second) − I(j, first))).
    """
    with_first, with_second, log_probability, counts = 1, 1, 0.0, new_counts()
    for j in order[2:]:
        log_odds = math.log(with_second / with_first)
        if dependence_weight:
            log_odds += dependence_weight * (
                dependence(codes[j], codes[order[1]], counts) - dependence(codes[j], codes[order[0]], counts)
            )
        if drawn:
            second[j] = chance(rng, log_odds)
        log_probability -= log_add(0.0, -log_odds if second[j] else log_odds)
        with_first, with_second = with_first + 1 - second[j], with_second + second[j]
    return log_probability


@allocating
def split_merge_views(
    table: CrossTable, views: Views, view_alpha: float, inverse_temperature: float, rng: np.ndarray
) -> bool:
    """Split a view, or merge two. Returns whether it was accepted.

    Proposal: two different columns are drawn uniformly. If they are apart, their views merge. If not, each starts a
    view, and `_allocate_columns` shares out the rest of theirs, with probability q. Every view that comes has its rows
    seated one at a time, in one random order, and every view that goes is scored along the same order. The first
    column's view keeps its α, and a new one draws its own from the prior, which cancels.

    With τ the inverse temperature, and m_k the size of cluster k after t rows, or α for a new one, a view's importance
    weight is W = Π_t Σ_k m_k P(the next row | k)^τ / (t + α). A split into d_1 and d_2 columns is accepted with
    probability min(1, R), and the merge that undoes it with min(1, 1 / R), where

        R = view_alpha Γ(d_1) Γ(d_2) / Γ(d_1 + d_2) × W_1 W_2 / W_merged / q.
    """
    s, (d, n) = views.s, table.entries.shape
    order, rows, sides, count = sample(rng, d, d), sample(rng, n, n), np.zeros((3, d), np.int64), 0
    kept, other = s.labels[order[0]], s.labels[order[1]]
    splitting, both, first, second = kept == other, sides[0], sides[1], sides[2]
    for i in range(d):
        j = order[i]
        both[j], second[j] = s.labels[j] in (kept, other), i == 1 if splitting else s.labels[j] == other
        order[count], count = j, count + both[j]
    weight = inverse_temperature * DEPENDENCE_WEIGHTS[below(rng, len(DEPENDENCE_WEIGHTS))]
    log_ratio = math.log(view_alpha) - _allocate_columns(table.codes, order[:count], second, splitting, weight, rng)
    for j in range(d):
        first[j] = both[j] - second[j]
    second_alpha, seated = draw_alpha(table, rng) if splitting else views.alphas[other], np.empty((3, n), np.int64)
    for side in range(3):
        for i in range(n):
            seated[side, i] = views.labels[other if side == 2 else kept, i] if splitting == (side == 0) else -1
        c, values = select(table, sides[side], 1)
        alpha = second_alpha if side == 2 else views.alphas[kept]
        log_weight = weigh_seating(c, values, rows, seated[side], alpha, inverse_temperature, rng)
        log_ratio += (log_weight + math.lgamma(len(c.levels) + 0.0)) * (1 if side else -1)
    if math.log(uniform(rng)) >= (log_ratio if splitting else -log_ratio):
        return False
    target = vacant(s) if splitting else kept
    set_partition(views, kept, seated[1 if splitting else 0], views.alphas[kept])
    if splitting:
        set_partition(views, target, seated[2], second_alpha)
    for j in range(d):
        if second[j]:
            unseat(s, j)
            seat(s, j, target)
    return True

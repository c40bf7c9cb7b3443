"""The birth of a view, which draws columns from all the others, and its death.

A few columns that agree may be far better off in a view of their own, although the first to leave would pay for a whole
partition. Here the other views keep their partitions, so a small view comes and goes at no cost to a large one.
"""

import math
from typing import NamedTuple

import numpy as np

from thali.model.jit.decorators import allocating, kernel
from thali.model.jit.random import below, chance, log_add, log_sum, pick, sample, uniform
from thali.model.mixtures.crosscat.column_scores import Scorer, log_under, new_scorer, prepare
from thali.model.mixtures.crosscat.dependence import mark_closest
from thali.model.mixtures.crosscat.views import CrossTable, Views, draw_alpha, select, set_partition
from thali.model.mixtures.sweep import weigh_seating
from thali.model.partitions.crp import seat, unseat, vacant

MOST_GUIDES = 6


class _Scratch(NamedTuple):
    scorer: Scorer
    others: np.ndarray  # a column's log weight in each view
    sizes: np.ndarray  # of the views, as the columns move


@kernel
def _reallocate(
    table: CrossTable,
    views: Views,
    w: _Scratch,
    own: int,
    order: np.ndarray,
    guides: np.ndarray,
    goal: np.ndarray,
    inverse_temperature: float,
    rng: np.ndarray,
) -> float:
    """Offer view `own` to each column if it is empty, and otherwise send its columns away, in the opposite order.

    Writes each column's view to `goal`. Returns the log of the product in R, over the guides' likelihood in that view.
    """
    c, s, d, (scorer, others, sizes) = table.c, views.s, len(order), w
    birth, log_ratio = sizes[own] == 0, 0.0
    for step in range(d):
        j = order[step if birth else d - 1 - step]
        entries, goal[j] = table.entries[j], s.labels[j]
        prepared = prepare(scorer, c, j, entries)
        log_own = log_under(scorer, c, j, entries, prepared, views.labels[own], views.sizes[own, : views.clusters[own]])
        log_ratio -= inverse_temperature * log_own * guides[j]
        if goal[j] != own and sizes[goal[j]] == 1:
            continue
        sizes[goal[j]] -= 1
        for place in range(len(others)):
            v, others[place] = s.clusters[place], -np.inf
            if v != own:
                fit = log_under(scorer, c, j, entries, prepared, views.labels[v], views.sizes[v, : views.clusters[v]])
                others[place] = math.log(sizes[v]) + inverse_temperature * fit
        log_others = log_sum(others)
        log_odds = math.log(max(sizes[own], 1)) + inverse_temperature * log_own - log_others
        log_ratio += log_odds if j == order[0] else log_add(0.0, log_odds)
        if birth and (j == order[0] or chance(rng, log_odds)):
            goal[j] = own
        elif goal[j] == own:
            goal[j] = s.clusters[pick(rng, others, log_others)]
        sizes[goal[j]] += 1
    return log_ratio


@allocating
def birth_death_view(
    table: CrossTable, views: Views, view_alpha: float, inverse_temperature: float, rng: np.ndarray
) -> bool:
    """Open a view around one column, or close that column's view. Returns whether it was accepted.

    Proposal: the anchor is a uniform column, and the guides are it and the few that depend on it most. A birth draws an
    α from the prior, and seats the rows in random order by the guides alone, with probability q. The anchor moves to
    the new view. Then each other column that is not the last of its own view does so, in random order, at the odds

        o_j = (the new view's columns so far, or 1) × P(j | the new view)^τ / Σ_v (v's other columns) × P(j | v)^τ,

    where τ is the inverse temperature. A death sends each column of the anchor's view to a view v by its term in that
    sum, in the opposite order. A birth is accepted with probability min(1, R), and a death with min(1, 1 / R), where

        R = view_alpha × CRP(the view's partition) / q × o_anchor × Π_j (1 + o_j).
    """
    s, (d, n) = views.s, table.entries.shape
    order, birth = sample(rng, d, d), uniform(rng) < 0.5
    if (s.sizes[s.labels[order[0]]] if birth else s.count[0]) == 1:
        return False
    own, guides = vacant(s) if birth else s.labels[order[0]], np.empty(d, np.int64)
    mark_closest(table.codes, order[0], 1 + below(rng, MOST_GUIDES), guides)
    alpha = draw_alpha(table, rng) if birth else views.alphas[own]
    seated, goal = np.empty(n, np.int64), np.empty(d, np.int64)
    for i in range(n):
        seated[i] = -1 if birth else views.labels[own, i]
    c, values = select(table, guides, 1)
    log_ratio = weigh_seating(c, values, sample(rng, n, n), seated, alpha, inverse_temperature, rng)
    set_partition(views, own, seated, alpha)
    w = _Scratch(new_scorer(table.c, n), np.empty(s.count[0]), s.sizes.copy())
    log_ratio += math.log(view_alpha) + _reallocate(table, views, w, own, order, guides, goal, inverse_temperature, rng)
    if math.log(uniform(rng)) >= (log_ratio if birth else -log_ratio):
        return False
    for j in range(d):
        if goal[j] != s.labels[j]:
            unseat(s, j)
            seat(s, j, goal[j])
    return True

"""A sweep of CrossCat: the moves of whole views, then each column's view, and then each view as a mixture."""

from typing import NamedTuple

import numpy as np

from thali.model.jit.decorators import allocating, entry
from thali.model.mixtures.clusters import new_clusters
from thali.model.mixtures.crosscat.birth_death import birth_death_view
from thali.model.mixtures.crosscat.reassign import gibbs_columns
from thali.model.mixtures.crosscat.split_merge import split_merge_views
from thali.model.mixtures.crosscat.views import CrossTable, Views, new_views, select, set_partition
from thali.model.mixtures.sweep import MixtureMoves, log_clusters, sweep_clusters
from thali.model.partitions.concentration import FIXED
from thali.model.partitions.crp import log_crp, update_alpha, write_labels


class ViewMoves(NamedTuple):
    """What one sweep does to the columns."""

    gibbs: bool
    split_merges: int
    alpha_prior: tuple[float, float]
    birth_deaths: int = 0


@allocating
def _sweep_view(
    table: CrossTable, views: Views, v: int, moves: MixtureMoves, is_last: bool, rng: np.ndarray, counts: np.ndarray
) -> tuple[float, float]:
    """Returns its log prior and, after the last pass, its log likelihood."""
    c, values = select(table, views.s.labels, v)
    m, at = new_clusters(c, values, views.labels[v]), 0
    alpha, log_prior = sweep_clusters(m, views.alphas[v], moves, rng, counts)
    write_labels(m.s, views.labels[v])
    set_partition(views, v, views.labels[v], alpha)
    for j in range(len(views.s.labels)):
        for slot in range(table.c.start[j], table.c.start[j + 1] if views.s.labels[j] == v else 0):
            table.c.prior[slot], at = c.prior[at], at + 1
    return log_prior, log_clusters(m) if is_last else 0.0


@entry
def sweep_views(
    table: CrossTable,
    of_column: np.ndarray,
    labels: np.ndarray,
    alphas: np.ndarray,
    view_alpha: np.ndarray,
    of_rows: MixtureMoves,
    of_views: ViewMoves,
    passes: int,
    rng: np.ndarray,
    counts: np.ndarray,
    view_counts: np.ndarray,
    birth_counts: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, tuple[float, float]]:
    """Returns the new labels and alphas, and the log prior and log likelihood. The other arrays change in place.

    The passes before the last make the Gibbs updates alone.
    """
    views, inverse_temperature = new_views(of_column, labels, alphas), of_rows.inverse_temperature
    s, log_prior, log_likelihood = views.s, 0.0, 0.0
    for _ in range(of_views.split_merges if len(of_column) > 1 else 0):
        view_counts[0] += 1
        view_counts[1] += split_merge_views(table, views, view_alpha[0], inverse_temperature, rng)
    for _ in range(of_views.birth_deaths):
        birth_counts[0] += 1
        birth_counts[1] += birth_death_view(table, views, view_alpha[0], inverse_temperature, rng)
    for left in range(passes - 1, -1, -1):
        if of_views.gibbs:
            gibbs_columns(table, views, view_alpha[0], inverse_temperature, rng)
        view_alpha[0], log_prior = update_alpha(rng, s, view_alpha[0], of_views.alpha_prior)
        moves = MixtureMoves(inverse_temperature, of_rows.gibbs, 0, of_rows.alpha_prior, FIXED) if left else of_rows
        for place in range(s.count[0]):
            logs = _sweep_view(table, views, s.clusters[place], moves, left == 0, rng, counts)
            log_prior, log_likelihood = log_prior + logs[0], log_likelihood + logs[1]
    write_labels(s, of_column)
    labels, alphas = np.empty((s.count[0], labels.shape[1]), np.int64), np.empty(s.count[0])
    for place in range(s.count[0]):
        alphas[place] = views.alphas[s.clusters[place]]
        for i in range(labels.shape[1]):
            labels[place, i] = views.labels[s.clusters[place], i]
    return labels, alphas, (log_prior + log_crp(s, view_alpha[0]), log_likelihood)

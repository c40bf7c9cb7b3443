"""CrossCat's compiled work on columns: their Gibbs update, and their allocation between two views."""

import math
from typing import NamedTuple

import numpy as np

from thali.model.jit.decorators import allocating, entry, kernel
from thali.model.jit.random import chance, log_add, log_sum, pick
from thali.model.mixtures.crosscat.column_scores import log_under, new_scorer, prepare
from thali.model.partitions.conjugate import Columns, clear
from thali.model.partitions.crp import (
    draw_labels,
    log_crp,
    log_seat,
    new_seating,
    seat,
    unseat,
    update_alpha,
    vacant,
    write_labels,
)

CODES = 6  # a column's entries are cut into at most so many kinds, to judge its dependence on another


class Views(NamedTuple):
    of_column: np.ndarray  # (columns,)
    labels: np.ndarray  # (views, objects), each numbered from 0 with no gaps
    alphas: np.ndarray  # (views,)
    view_alpha: float


@kernel
def _copy(source: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(source)):
        out[i] = source[i]


@kernel
def _count_sizes(labels: np.ndarray, sizes: np.ndarray) -> int:
    """Returns the number of clusters."""
    clusters = 0
    for i in range(len(labels)):
        while clusters <= labels[i]:
            sizes[clusters] = 0
            clusters += 1
        sizes[labels[i]] += 1
    return clusters


@entry
def gibbs_columns(
    c: Columns,
    entries: np.ndarray,
    views: Views,
    spare_alphas: np.ndarray,
    view_prior: tuple[float, float],
    inverse_temperature: float,
    rng: np.ndarray,
) -> tuple[Views, float]:
    """Draw each column's view, then the views' concentration. Returns the new views and their log prior.

    `entries` is (columns, objects). This is Neal's (2000) algorithm 8 with one auxiliary view. A column that is alone
    has its own view as that one. Otherwise it comes from the prior, with the column's value in `spare_alphas` as its α.
    Nothing is rejected. With τ the inverse temperature,

        P(v) ∝ (v's number of columns, or view_alpha if v is auxiliary) × P(the column | v's partition of the rows)^τ.
    """
    d, n = entries.shape
    s, scorer, logs = new_seating(views.of_column), new_scorer(c, n), np.empty(d + 1)
    labels, sizes = np.empty((d + 1, n), np.int64), np.empty((d + 1, n), np.int64)
    clusters, alphas = np.empty(d + 1, np.int64), np.empty(d + 1)
    for v in range(len(views.labels)):
        _copy(views.labels[v], labels[v])
        clusters[v], alphas[v] = _count_sizes(labels[v], sizes[v]), views.alphas[v]
    for j in range(d):
        prepared = prepare(scorer, c, j, entries[j])
        if s.sizes[unseat(s, j)]:
            v = vacant(s)
            draw_labels(rng, spare_alphas[j], labels[v])
            clusters[v], alphas[v] = _count_sizes(labels[v], sizes[v]), spare_alphas[j]
        options = logs[: s.count[0] + 1]
        for place in range(len(options)):
            v = s.clusters[place]
            log_entries = log_under(scorer, c, j, entries[j], prepared, labels[v], sizes[v, : clusters[v]])
            options[place] = log_seat(s, v, views.view_alpha) + inverse_temperature * log_entries
        seat(s, j, s.clusters[pick(rng, options, log_sum(options))])
    view_alpha, log_prior = update_alpha(rng, s, views.view_alpha, view_prior)
    out = Views(np.empty(d, np.int64), np.empty((s.count[0], n), np.int64), np.empty(s.count[0]), view_alpha)
    write_labels(s, out.of_column)
    for place in range(s.count[0]):
        _copy(labels[s.clusters[place]], out.labels[place])
        out.alphas[place] = alphas[s.clusters[place]]
    return out, log_prior + log_crp(s, view_alpha)


@allocating
def _dependence(first: np.ndarray, second: np.ndarray) -> float:
    """The mutual information of two columns' codes, in nats, times the number of rows that have both."""
    counts = np.empty((CODES + 1, CODES + 1))  # with margins
    for a in range(CODES + 1):
        clear(counts[a])
    for i in range(len(first)):
        if first[i] >= 0 and second[i] >= 0:
            counts[first[i], second[i]] += 1
    for a in range(CODES):
        for b in range(CODES):
            counts[a, CODES] += counts[a, b]
            counts[CODES, b] += counts[a, b]
            counts[CODES, CODES] += counts[a, b]
    total = 0.0
    for a in range(CODES):
        for b in range(CODES):
            if counts[a, b]:
                total += counts[a, b] * math.log(
                    counts[a, b] * counts[CODES, CODES] / counts[a, CODES] / counts[CODES, b]
                )
    return total


@entry
def allocate_columns(
    codes: np.ndarray, order: np.ndarray, second: np.ndarray, drawn: bool, dependence_weight: float, rng: np.ndarray
) -> float:
    """Allocate the columns of `order` between its first two, and return the log probability of that allocation.

    `second` marks the columns that go with the second one. It is written if `drawn`, and otherwise followed. With d_1
    and d_2 the sides' sizes so far, and I as in `_dependence`, column j goes with the second at the odds

        (d_2 / d_1) exp(dependence_weight × (I(j, second) − I(j, first))).
    """
    with_first, with_second, log_probability = 1, 1, 0.0
    for j in order[2:]:
        log_odds = math.log(with_second / with_first)
        if dependence_weight:
            log_odds += dependence_weight * (
                _dependence(codes[j], codes[order[1]]) - _dependence(codes[j], codes[order[0]])
            )
        if drawn:
            second[j] = chance(rng, log_odds)
        log_probability -= log_add(0.0, -log_odds if second[j] else log_odds)
        with_first, with_second = with_first + 1 - second[j], with_second + second[j]
    return log_probability

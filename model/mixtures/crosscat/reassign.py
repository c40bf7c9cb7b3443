"""The Gibbs update of each column's view."""

import numpy as np

from thali.model.jit.decorators import allocating, kernel
from thali.model.jit.random import log_sum, pick
from thali.model.mixtures.crosscat.column_scores import Scorer, log_under, new_scorer, prepare
from thali.model.mixtures.crosscat.views import CrossTable, Views, draw_alpha, set_partition
from thali.model.partitions.crp import draw_labels, log_seat, seat, unseat, vacant

OFFERS = 12  # about how many auxiliary views a pass over the columns draws


@kernel
def _draw_views(
    table: CrossTable,
    views: Views,
    scorer: Scorer,
    logs: np.ndarray,
    drawn: np.ndarray,
    view_alpha: float,
    inverse_temperature: float,
    rng: np.ndarray,
) -> None:
    c, s, d, offered = table.c, views.s, len(table.entries), False
    for j in range(d):
        entries = table.entries[j]
        prepared = prepare(scorer, c, j, entries)
        if s.sizes[unseat(s, j)] and not (offered and j % (1 + d // OFFERS)):
            alpha = draw_alpha(table, rng)
            draw_labels(rng, alpha, drawn)
            set_partition(views, vacant(s), drawn, alpha)
        options = logs[: s.count[0] + 1]
        for place in range(len(options)):
            v = s.clusters[place]
            sizes = views.sizes[v, : views.clusters[v]]
            log_entries = log_under(scorer, c, j, entries, prepared, views.labels[v], sizes)
            options[place] = log_seat(s, v, view_alpha) + inverse_temperature * log_entries
        chosen = s.clusters[pick(rng, options, log_sum(options))]
        offered = chosen != vacant(s)
        seat(s, j, chosen)


@allocating
def gibbs_columns(
    table: CrossTable, views: Views, view_alpha: float, inverse_temperature: float, rng: np.ndarray
) -> None:
    """Draw each column's view, by Neal's (2000) algorithm 8 with one auxiliary view. Nothing is rejected.

    A column that is alone has its own view as the auxiliary one. Otherwise that comes from the prior, and serves the
    next few columns too unless one takes it (Favaro & Teh 2013). With τ the inverse temperature,

        P(v) ∝ (v's number of columns, or view_alpha if v is auxiliary) × P(the column | v's partition of the rows)^τ.
    """
    d, n = table.entries.shape
    scorer, logs, drawn = new_scorer(table.c, n), np.empty(d + 1), np.empty(n, np.int64)
    _draw_views(table, views, scorer, logs, drawn, view_alpha, inverse_temperature, rng)

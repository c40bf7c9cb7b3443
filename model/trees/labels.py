"""The levels that labels name. Their weights have a flat Dirichlet prior, and are summed out."""

import math

import numpy as np

from thali.model.jit.decorators import allocating, kernel
from thali.model.jit.random import log_sum, pick
from thali.model.partitions.conjugate import log_entry, log_rising, tally_entry
from thali.model.trees.tree import Tree, ancestor, labels_at

# A word leaves a node one use at a time, which takes many passes, and a pass costs far less than one over the paths.
PASSES = 20


@kernel
def log_label_levels(t: Tree) -> float:
    """Π_l n_l! / (depth + 1)^(n), rising, where n_l of a column's n labels name level l."""
    total = 0.0
    for first in range(t.features, t.rows.shape[1], t.depth + 1):
        labels = 0.0
        for j in range(first, first + t.depth + 1):
            labels += labels_at(t, j)
            total += math.lgamma(1 + labels_at(t, j))
        total -= log_rising(t.depth + 1.0, labels)
    return total


@kernel
def _tally_label(t: Tree, i: int, j: int, times: float) -> None:
    for level in range(t.depth + 1):
        tally_entry(t.columns, t.stats[level, ancestor(t, i, level)], j, t.rows[i, j], times)


@allocating
def draw_label_levels(t: Tree, label_levels: np.ndarray, inverse_temperature: float, rng: np.ndarray) -> None:
    """Draw each label's level given the paths and the other levels. Nothing is rejected.

    With n_l the number of the column's other labels that name level l, and τ the inverse temperature,

        P(l) ∝ (1 + n_l) × P(the label | the other labels that name its object's node of level l)^τ.

    Only the nodes' statistics are kept up, so the tree must then be built again.
    """
    logs = np.empty(t.depth + 1)
    for label in range(label_levels.shape[1]):
        first = t.features + label * (t.depth + 1)
        for visit in range(PASSES * len(t.rows)):
            i = visit % len(t.rows)
            _tally_label(t, i, first + label_levels[i, label], -1.0)
            for level in range(t.depth + 1):
                log_word = log_entry(t.columns, t.stats[level, ancestor(t, i, level)], first + level, t.rows[i, first])
                logs[level] = math.log(1 + labels_at(t, first + level)) + inverse_temperature * log_word
            label_levels[i, label] = pick(rng, logs, log_sum(logs))
            _tally_label(t, i, first + label_levels[i, label], 1.0)

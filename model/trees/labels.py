"""The levels that labels name. Their weights have a flat Dirichlet prior, and are summed out."""

import math

import numpy as np

from thali.model.jit.decorators import allocating, kernel
from thali.model.jit.random import log_sum, pick
from thali.model.partitions.conjugate import log_cell, log_rising, tally_cell
from thali.model.trees.tree import Tree, ancestor, naming

# A word leaves a node one use at a time, which takes many passes, and a pass costs far less than one over the paths.
PASSES = 20


@kernel
def log_label_levels(t: Tree) -> float:
    """Π_l n_l! / (depth + 1)^(n), rising, where n_l of a column's n labels name level l."""
    total = 0.0
    for first in range(t.features, t.rows.shape[1], t.depth + 1):
        labels = 0.0
        for j in range(first, first + t.depth + 1):
            labels += naming(t, j)
            total += math.lgamma(1 + naming(t, j))
        total -= log_rising(t.depth + 1.0, labels)
    return total


@kernel
def _tally_label(t: Tree, i: int, j: int, times: float) -> None:
    for level in range(t.depth + 1):
        tally_cell(t.columns, t.stats[level, ancestor(t, i, level)], j, t.rows[i, j], times)


@allocating
def draw_label_levels(t: Tree, label_levels: np.ndarray, heat: float, rng: np.ndarray) -> None:
    """Gibbs given the paths. Only the nodes' statistics are kept up, so the tree must then be planted again."""
    logs = np.empty(t.depth + 1)
    for label in range(label_levels.shape[1]):
        first = t.features + label * (t.depth + 1)
        for visit in range(PASSES * len(t.rows)):
            i = visit % len(t.rows)
            _tally_label(t, i, first + label_levels[i, label], -1.0)
            for level in range(t.depth + 1):
                log_word = log_cell(t.columns, t.stats[level, ancestor(t, i, level)], first + level, t.rows[i, first])
                logs[level] = math.log(1 + naming(t, first + level)) + heat * log_word
            label_levels[i, label] = pick(rng, logs, log_sum(logs))
            _tally_label(t, i, first + label_levels[i, label], 1.0)

"""A sweep of the nested CRP, and the probabilities that a tree gives to more rows."""

import numpy as np

from thali.model.jit.decorators import allocating, entry
from thali.model.jit.random import log_sum
from thali.model.jit.struct_ref import by_reference
from thali.model.partitions.reseating import Moves
from thali.model.trees.hosts import Hosts, descend, log_cells_under, weigh_hosts
from thali.model.trees.labels import draw_label_levels, log_label_levels
from thali.model.trees.moves import consider_row, draw_paths, log_likelihood, log_nested_crp, regraft, split_merge
from thali.model.trees.tree import Tree, ancestor, plant


@allocating
def _write_paths(t: Tree, paths: np.ndarray) -> None:
    numbers = np.empty(t.sizes.shape[1], np.int64)
    for level in range(1, t.depth + 1):
        found = 0
        for node in range(len(numbers)):
            numbers[node] = -1
        for i in range(paths.shape[1]):
            node = ancestor(t, i, level)
            if numbers[node] < 0:
                numbers[node], found = found, found + 1
            paths[level - 1, i] = numbers[node]


@entry
def sweep_tree(
    tree: Tree,
    hosts: Hosts,
    paths: np.ndarray,
    label_levels: np.ndarray,
    moves: Moves,
    all_moves: bool,
    rng: np.ndarray,
    counts: np.ndarray,
) -> float:
    """Paths, label levels and counts change in place. Returns the log joint at T = 1."""
    t, h = by_reference(tree), by_reference(hosts)
    plant(t, paths, label_levels)
    if all_moves and label_levels.size:
        draw_label_levels(t, label_levels, moves.heat, rng)
        plant(t, paths, label_levels)
    if moves.gibbs:
        draw_paths(t, h, label_levels, moves.heat, rng)
    for level in range(t.depth + 1, 1, -1):
        if all_moves and level <= t.depth:
            regraft(t, h, level, moves.heat, rng)
        for _ in range(moves.split_merges):
            counts[0] += 1
            counts[1] += split_merge(t, level, moves.heat, rng)
    _write_paths(t, paths)
    return log_nested_crp(t) + log_label_levels(t) + log_likelihood(t)


@entry
def log_rows(
    tree: Tree, hosts: Hosts, paths: np.ndarray, label_levels: np.ndarray, rows: np.ndarray, extends: np.ndarray
) -> np.ndarray:
    """The log probability of each row: on the path of the object that it extends, or else summed over all paths."""
    t, h, logs = by_reference(tree), by_reference(hosts), np.empty(len(rows))
    plant(t, paths, label_levels)
    for item in range(len(rows)):
        g = consider_row(t, h, rows[item], 1.0)
        if extends[item] < 0:
            logs[item] = log_sum(h.logs[: weigh_hosts(t, h, g)])
        else:
            for level in range(t.depth + 1):
                descend(t, h, g, level, ancestor(t, extends[item], level))
            logs[item] = log_cells_under(t, h, g, t.depth, ancestor(t, extends[item], t.depth))
    return logs

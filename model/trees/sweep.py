"""A sweep of the nested CRP, and the probabilities that a tree gives to more rows."""

import numpy as np

from thali.model.jit.decorators import allocating, entry
from thali.model.jit.random import log_sum
from thali.model.jit.struct_ref import by_reference
from thali.model.partitions.reseating import PartitionMoves
from thali.model.trees.labels import draw_label_levels, log_label_levels
from thali.model.trees.moves import draw_paths, log_likelihood, log_nested_crp, prepare_row, regraft, split_merge
from thali.model.trees.sites import Sites, descend, log_entries_under, weigh_sites
from thali.model.trees.tree import Tree, ancestor, build_tree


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
    sites: Sites,
    paths: np.ndarray,
    label_levels: np.ndarray,
    moves: PartitionMoves,
    all_moves: bool,
    rng: np.ndarray,
    counts: np.ndarray,
) -> tuple[float, float]:
    """Paths, label levels and counts change in place. Returns the log prior and the log likelihood."""
    t, sites = by_reference(tree), by_reference(sites)
    build_tree(t, paths, label_levels)
    if all_moves and label_levels.size:
        draw_label_levels(t, label_levels, moves.inverse_temperature, rng)
        build_tree(t, paths, label_levels)
    if moves.gibbs:
        draw_paths(t, sites, label_levels, moves.inverse_temperature, rng)
    for level in range(t.depth + 1, 1, -1):
        if all_moves and level <= t.depth:
            regraft(t, sites, level, moves.inverse_temperature, rng)
        for _ in range(moves.split_merges):
            counts[0] += 1
            counts[1] += split_merge(t, level, moves.inverse_temperature, rng)
    _write_paths(t, paths)
    return log_nested_crp(t) + log_label_levels(t), log_likelihood(t)


@entry
def log_rows(
    tree: Tree, sites: Sites, paths: np.ndarray, label_levels: np.ndarray, rows: np.ndarray, extends: np.ndarray
) -> np.ndarray:
    """The log probability of each row: on the path of the object that it extends, or else summed over all paths."""
    t, sites, logs = by_reference(tree), by_reference(sites), np.empty(len(rows))
    build_tree(t, paths, label_levels)
    for item in range(len(rows)):
        sub = prepare_row(t, sites, rows[item], 1.0)
        if extends[item] < 0:
            logs[item] = log_sum(sites.logs[: weigh_sites(t, sites, sub)])
        else:
            for level in range(t.depth + 1):
                descend(t, sites, sub, level, ancestor(t, extends[item], level))
            logs[item] = log_entries_under(t, sites, sub, t.depth, ancestor(t, extends[item], t.depth))
    return logs

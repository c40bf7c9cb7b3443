"""A tree of objects, with the probability of the entries under each node kept up to date as subtrees come and go.

Level 0 is the root, level `depth` holds the leaves, and each object hangs below its leaf as a node of level depth + 1.
At a node v of level l, column j stops with probability ρ[l, j], and then one parameter explains all its entries under
v. Otherwise it passes to the children. With m the probability of entries that share a parameter,

    P_j(v) = ρ m_j(v) + (1 − ρ) Π_children P_j(c).
"""

from typing import NamedTuple

import numpy as np

from thali.model.jit.decorators import inlined, kernel
from thali.model.jit.random import log_add
from thali.model.partitions.conjugate import Columns, clear, log_column, tally_row
from thali.model.partitions.crp import Seating, seat, unseat, vacant
from thali.model.trees.data import TreeData


class Tree(NamedTuple):
    """Arrays are by level and then node. Each level has a number for each object, and one more."""

    columns: Columns
    rows: np.ndarray  # as in TreeData
    features: int
    log_stop: np.ndarray  # (levels, columns): log ρ
    log_pass: np.ndarray  # log (1 − ρ)
    alpha: float
    depth: int
    seatings: Seating  # for each level, its nodes as the clusters of the next level's
    sizes: np.ndarray  # the objects under a node
    stats: np.ndarray  # (levels, nodes, statistics)
    own: np.ndarray  # (levels, nodes, columns): log m
    below: np.ndarray  # Σ_children log P
    total: np.ndarray  # log P
    change: np.ndarray  # (columns,)


def new_tree(data: TreeData, columns: Columns, alpha: float) -> Tree:
    """Room for the largest tree. Only the pages of the nodes in use are ever touched."""
    (objects, width), depth = data.rows.shape, len(data.stop) - 1
    nodes = (depth + 2, objects + 1)
    with np.errstate(divide="ignore"):
        log_stop, log_pass = np.log(data.stop), np.log1p(-data.stop)
    labels, children, clusters, places, sizes = np.zeros((5, *nodes), np.int64)
    seatings = Seating(labels, children, clusters, places, np.zeros((depth + 2, 1), np.int64))
    stats, (own, below, total) = np.zeros((*nodes, len(columns.prior))), np.zeros((3, *nodes, width))
    return Tree(
        columns, data.rows, data.features, log_stop, log_pass, float(alpha), depth,
        seatings, sizes, stats, own, below, total, np.zeros(width),
    )  # fmt: skip


@inlined
def seating_at(t: Tree, level: int) -> Seating:
    f = t.seatings
    return Seating(f.labels[level], f.sizes[level], f.clusters[level], f.places[level], f.count[level])


@inlined
def parent(t: Tree, level: int, node: int) -> int:
    return t.seatings.labels[level - 1, node]


@inlined
def labels_at(t: Tree, j: int) -> float:
    """How many labels name the level for which column j stands."""
    return t.stats[0, 0, t.columns.start[j]]


@kernel
def ancestor(t: Tree, i: int, level: int) -> int:
    """Object i's node at a level."""
    for lower in range(t.depth + 1, level, -1):
        i = parent(t, lower, i)
    return i


@kernel
def _clear_node(t: Tree, level: int, node: int) -> None:
    t.sizes[level, node] = 0
    clear(t.stats[level, node])
    clear(t.own[level, node])
    clear(t.below[level, node])
    clear(t.total[level, node])


@kernel
def set_object(t: Tree, i: int, row: np.ndarray, label_levels: np.ndarray) -> None:
    """Give a detached object its entries, with each of its labels at one level."""
    level, entries = t.depth + 1, t.change
    for j in range(len(row)):
        label, at = divmod(j - t.features, level)
        entries[j] = row[j] if j < t.features or label_levels[label] == at else np.nan
    _clear_node(t, level, i)
    t.sizes[level, i] = 1
    tally_row(t.columns, t.stats[level, i], entries, 1.0)


@kernel
def _propagate(t: Tree, level: int, node: int, sign: int) -> None:
    """Add a subtree's entries to each of its ancestors, or take them away."""
    moved, size, change = t.stats[level, node], t.sizes[level, node], t.change
    for j in range(len(change)):
        change[j] = sign * t.total[level, node, j]
    for upper in range(level - 1, -1, -1):
        node = parent(t, upper + 1, node)
        stats, own, below, total = t.stats[upper, node], t.own[upper, node], t.below[upper, node], t.total[upper, node]
        t.sizes[upper, node] += sign * size
        for at in range(len(stats)):
            stats[at] += sign * moved[at]
        for j in range(len(change)):
            if moved[t.columns.start[j]]:
                own[j] = log_column(t.columns, stats, j)
                below[j] += change[j]
                now = log_add(t.log_stop[upper, j] + own[j], t.log_pass[upper, j] + below[j])
                change[j], total[j] = now - total[j], now


@kernel
def attach(t: Tree, level: int, node: int, upper: int, site: int) -> None:
    """Hang a subtree under a node of any higher level, through new nodes for the levels between."""
    for between in range(upper + 1, level):
        new = vacant(seating_at(t, between))
        _clear_node(t, between, new)
        seat(seating_at(t, between - 1), new, site)
        site = new
    seat(seating_at(t, level - 1), node, site)
    _propagate(t, level, node, 1)


@kernel
def detach(t: Tree, level: int, node: int) -> None:
    """Take a subtree out, and with it the ancestors that have no other."""
    _propagate(t, level, node, -1)
    for upper in range(level - 1, -1, -1):
        node = unseat(seating_at(t, upper), node)
        if t.sizes[upper, node]:
            return
    _clear_node(t, 0, 0)


@kernel
def build_tree(t: Tree, paths: np.ndarray, label_levels: np.ndarray) -> None:
    """Build the tree anew. `paths` is (depth, objects), and each level's nodes are numbered by first appearance."""
    f = t.seatings
    for level in range(t.depth + 1):
        f.count[level, 0] = 0
        for k in range(f.sizes.shape[1]):
            f.labels[level, k], f.sizes[level, k], f.clusters[level, k], f.places[level, k] = -1, 0, k, k
    _clear_node(t, 0, 0)
    for i in range(paths.shape[1]):
        upper = 0
        while upper < t.depth and paths[upper, i] < f.count[upper + 1, 0]:
            upper += 1
        set_object(t, i, t.rows[i], label_levels[i])
        attach(t, t.depth + 1, i, upper, paths[upper - 1, i] if upper else 0)

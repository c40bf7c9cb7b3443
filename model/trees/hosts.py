"""How probable a detached subtree is under each node that could take it.

Going down from the root, column j has stopped at or above a node, or is still open below it. `held` is the posterior
probability of the first, times that of the subtree's cells under the parameter where it stopped. `open` is the
posterior probability of the second, in which case the subtree's cells stand by themselves.
"""

import math
from typing import NamedTuple

import numpy as np

from thali.model.jit.decorators import inlined, kernel
from thali.model.jit.random import log_add
from thali.model.partitions.conjugate import log_cell, log_column, log_rising
from thali.model.trees.tree import Tree, naming, parent


class Hosts(NamedTuple):
    """All in logs. The first three are by level and node, as in a Tree."""

    held: np.ndarray
    open: np.ndarray
    reach: np.ndarray  # the prior probability that the subtree's objects all come this far
    alone: np.ndarray  # (levels, columns): P_j of the subtree under a chain of new nodes that starts at a level
    cells: np.ndarray  # (columns,): the row of the subtree, if it is one object
    merged: np.ndarray  # (statistics,)
    nothing: np.ndarray  # the statistics of no cells
    places: np.ndarray  # (hosts, 2): level and node
    logs: np.ndarray  # (hosts,)
    label_logs: np.ndarray  # (depth + 1,)


def new_hosts(t: Tree) -> Hosts:
    return Hosts(
        held=np.zeros(t.own.shape),
        open=np.zeros(t.own.shape),
        reach=np.zeros(t.sizes.shape),
        alone=np.zeros_like(t.own[:, 0]),
        cells=np.zeros_like(t.change),
        merged=np.zeros(t.stats.shape[2]),
        nothing=np.zeros(t.stats.shape[2]),
        places=np.zeros((t.sizes.size, 2), np.int64),
        logs=np.zeros(t.sizes.size),
        label_logs=np.zeros(t.depth + 1),
    )


class Guest(NamedTuple):
    """A detached subtree. An object is given by `Hosts.cells`, with its labels at every level, to be summed out."""

    level: int
    node: int
    size: int
    heat: float


@kernel
def consider(t: Tree, h: Hosts, level: int, node: int, heat: float) -> Guest:
    is_object = level > t.depth
    for j in range(len(h.cells)):
        own = log_cell(t.columns, h.nothing, j, h.cells[j]) if is_object else t.own[level, node, j]
        h.alone[level, j] = own if is_object else t.total[level, node, j]
        for upper in range(level - 1, 0, -1):
            h.alone[upper, j] = log_add(t.log_stop[upper, j] + own, t.log_pass[upper, j] + h.alone[upper + 1, j])
    return Guest(level, node, 1 if is_object else t.sizes[level, node], heat)


@inlined
def _log_sharing(t: Tree, h: Hosts, g: Guest, level: int, node: int, j: int) -> float:
    """log m_j(the node's cells and the guest's) − log m_j(the node's)."""
    stats = t.stats[level, node]
    if g.level > t.depth:
        return log_cell(t.columns, stats, j, h.cells[j])
    for at in range(t.columns.start[j], t.columns.start[j + 1]):
        h.merged[at] = stats[at] + t.stats[g.level, g.node, at]
    return log_column(t.columns, h.merged, j) - t.own[level, node, j]


@kernel
def descend(t: Tree, h: Hosts, g: Guest, level: int, node: int) -> None:
    """Bring the guest down to a node, from its parent. A child of m takes s more with m^(s) / (n + α)^(s), rising."""
    up, h.reach[level, node] = parent(t, level, node) if level else 0, 0.0
    if level:
        taken = log_rising(float(t.sizes[level, node]), float(g.size))
        offered = log_rising(t.sizes[level - 1, up] + t.alpha, float(g.size))
        h.reach[level, node] = h.reach[level - 1, up] + taken - offered
    for j in range(len(h.cells)):
        held, reached = (h.held[level - 1, up, j], h.open[level - 1, up, j]) if level else (-np.inf, 0.0)
        reached -= t.total[level, node, j]
        stops = reached + t.log_stop[level, j] + t.own[level, node, j]
        h.held[level, node, j] = log_add(held, stops + _log_sharing(t, h, g, level, node, j))
        h.open[level, node, j] = reached + t.log_pass[level, j] + t.below[level, node, j]


@inlined
def _log_column_under(h: Hosts, level: int, node: int, j: int) -> float:
    return log_add(h.held[level, node, j], h.open[level, node, j] + h.alone[level + 1, j])


@kernel
def weigh_label(t: Tree, h: Hosts, g: Guest, level: int, node: int, first: int) -> float:
    """P(the object's label, the level that it names), level by level in `label_logs`. Returns their sum.

    Levels have a flat Dirichlet prior, so one is named in proportion to 1 + the labels that name it already.
    """
    total, named = -np.inf, 0.0
    for at in range(t.depth + 1):
        named += 1 + naming(t, first + at)
    for at in range(t.depth + 1):
        prior = (1 + naming(t, first + at)) / named
        h.label_logs[at] = math.log(prior) + g.heat * _log_column_under(h, level, node, first + at)
        total = log_add(total, h.label_logs[at])
    return total


@kernel
def log_cells_under(t: Tree, h: Hosts, g: Guest, level: int, node: int) -> float:
    """The guest's tempered log likelihood under a node to which it has descended."""
    fixed, total = t.features if g.level > t.depth else len(h.cells), 0.0
    for j in range(fixed):
        total += g.heat * _log_column_under(h, level, node, j)
    for first in range(fixed, len(h.cells), t.depth + 1):
        total += weigh_label(t, h, g, level, node, first)
    return total


@inlined
def _log_branching(t: Tree, size: int, under: int) -> float:
    """s more objects all take one new child of a node that has n with probability α Γ(s) / (n + α)^(s)."""
    return math.log(t.alpha) + math.lgamma(size) - log_rising(under + t.alpha, float(size))


@kernel
def weigh_hosts(t: Tree, h: Hosts, g: Guest) -> int:
    """Fill `places` and `logs` for every node above the guest's level, and return how many there are."""
    found, deepest = 0, min(g.level, t.depth)
    for level in range(g.level):
        for place in range(t.floors.count[level, 0] if level else 1):
            node = t.floors.clusters[level, place]
            descend(t, h, g, level, node)
            log_prior = h.reach[level, node]
            for upper in range(level, deepest):
                log_prior += _log_branching(t, g.size, t.sizes[level, node] if upper == level else 0)
            h.places[found, 0], h.places[found, 1] = level, node
            h.logs[found] = log_prior + log_cells_under(t, h, g, level, node)
            found += 1
    return found

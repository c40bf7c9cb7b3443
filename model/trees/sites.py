"""How probable a detached subtree is at each site, which is a node that could take it.

Going down from the root, column j has stopped at or above a node, or has passed below it. `stopped` is the posterior
probability of the first, times that of the subtree's entries under the parameter where it stopped. `passed` is the
posterior probability of the second, in which case the subtree's entries stand by themselves.
"""

import math
from typing import NamedTuple

import numpy as np

from thali.model.jit.decorators import inlined, kernel
from thali.model.jit.random import log_add
from thali.model.partitions.conjugate import log_column, log_entry, log_rising
from thali.model.trees.tree import Tree, labels_at, parent


class Sites(NamedTuple):
    """All in logs. The first three are by level and node, as in a Tree."""

    stopped: np.ndarray
    passed: np.ndarray
    reach: np.ndarray  # the prior probability that the subtree's objects all come this far
    alone: np.ndarray  # (levels, columns): P_j of the subtree under a chain of new nodes that starts at a level
    entries: np.ndarray  # (columns,): the row of the subtree, if it is one object
    merged: np.ndarray  # (statistics,)
    nothing: np.ndarray  # the statistics of no entries
    places: np.ndarray  # (sites, 2): level and node
    logs: np.ndarray  # (sites,)
    label_logs: np.ndarray  # (depth + 1,)


def new_sites(t: Tree) -> Sites:
    return Sites(
        stopped=np.zeros(t.own.shape),
        passed=np.zeros(t.own.shape),
        reach=np.zeros(t.sizes.shape),
        alone=np.zeros_like(t.own[:, 0]),
        entries=np.zeros_like(t.change),
        merged=np.zeros(t.stats.shape[2]),
        nothing=np.zeros(t.stats.shape[2]),
        places=np.zeros((t.sizes.size, 2), np.int64),
        logs=np.zeros(t.sizes.size),
        label_logs=np.zeros(t.depth + 1),
    )


class Subtree(NamedTuple):
    """A detached subtree. An object is given by `Sites.entries`, with its labels at every level, to be summed out."""

    level: int
    node: int
    size: int
    inverse_temperature: float


@kernel
def prepare_subtree(t: Tree, sites: Sites, level: int, node: int, inverse_temperature: float) -> Subtree:
    is_object = level > t.depth
    for j in range(len(sites.entries)):
        own = log_entry(t.columns, sites.nothing, j, sites.entries[j]) if is_object else t.own[level, node, j]
        sites.alone[level, j] = own if is_object else t.total[level, node, j]
        for upper in range(level - 1, 0, -1):
            sites.alone[upper, j] = log_add(
                t.log_stop[upper, j] + own, t.log_pass[upper, j] + sites.alone[upper + 1, j]
            )
    return Subtree(level, node, 1 if is_object else t.sizes[level, node], inverse_temperature)


@inlined
def _log_sharing(t: Tree, sites: Sites, sub: Subtree, level: int, node: int, j: int) -> float:
    """log m_j(the node's entries and the subtree's) − log m_j(the node's)."""
    stats = t.stats[level, node]
    if sub.level > t.depth:
        return log_entry(t.columns, stats, j, sites.entries[j])
    for at in range(t.columns.start[j], t.columns.start[j + 1]):
        sites.merged[at] = stats[at] + t.stats[sub.level, sub.node, at]
    return log_column(t.columns, sites.merged, j) - t.own[level, node, j]


@kernel
def descend(t: Tree, sites: Sites, sub: Subtree, level: int, node: int) -> None:
    """Bring the subtree down to a node, from its parent. A child of m takes s more with m^(s) / (n + α)^(s), rising."""
    up, sites.reach[level, node] = parent(t, level, node) if level else 0, 0.0
    if level:
        taken = log_rising(float(t.sizes[level, node]), float(sub.size))
        offered = log_rising(t.sizes[level - 1, up] + t.alpha, float(sub.size))
        sites.reach[level, node] = sites.reach[level - 1, up] + taken - offered
    for j in range(len(sites.entries)):
        stopped, reached = (
            (sites.stopped[level - 1, up, j], sites.passed[level - 1, up, j]) if level else (-np.inf, 0.0)
        )
        reached -= t.total[level, node, j]
        stops = reached + t.log_stop[level, j] + t.own[level, node, j]
        sites.stopped[level, node, j] = log_add(stopped, stops + _log_sharing(t, sites, sub, level, node, j))
        sites.passed[level, node, j] = reached + t.log_pass[level, j] + t.below[level, node, j]


@inlined
def _log_column_under(sites: Sites, level: int, node: int, j: int) -> float:
    return log_add(sites.stopped[level, node, j], sites.passed[level, node, j] + sites.alone[level + 1, j])


@kernel
def weigh_label(t: Tree, sites: Sites, sub: Subtree, level: int, node: int, first: int) -> float:
    """P(the object's label, the level that it names), level by level in `label_logs`. Returns their sum.

    Levels have a flat Dirichlet prior, so one is named in proportion to 1 + the labels that name it already.
    """
    total, named = -np.inf, 0.0
    for at in range(t.depth + 1):
        named += 1 + labels_at(t, first + at)
    for at in range(t.depth + 1):
        prior = (1 + labels_at(t, first + at)) / named
        sites.label_logs[at] = math.log(prior) + sub.inverse_temperature * _log_column_under(
            sites, level, node, first + at
        )
        total = log_add(total, sites.label_logs[at])
    return total


@kernel
def log_entries_under(t: Tree, sites: Sites, sub: Subtree, level: int, node: int) -> float:
    """The subtree's tempered log likelihood under a node to which it has descended."""
    fixed, total = t.features if sub.level > t.depth else len(sites.entries), 0.0
    for j in range(fixed):
        total += sub.inverse_temperature * _log_column_under(sites, level, node, j)
    for first in range(fixed, len(sites.entries), t.depth + 1):
        total += weigh_label(t, sites, sub, level, node, first)
    return total


@inlined
def _log_branching(t: Tree, size: int, under: int) -> float:
    """s more objects all take one new child of a node that has n with probability α Γ(s) / (n + α)^(s)."""
    return math.log(t.alpha) + math.lgamma(size) - log_rising(under + t.alpha, float(size))


@kernel
def weigh_sites(t: Tree, sites: Sites, sub: Subtree) -> int:
    """Fill `places` and `logs` for every node above the subtree's level, and return how many there are."""
    found, deepest = 0, min(sub.level, t.depth)
    for level in range(sub.level):
        for place in range(t.seatings.count[level, 0] if level else 1):
            node = t.seatings.clusters[level, place]
            descend(t, sites, sub, level, node)
            log_prior = sites.reach[level, node]
            for upper in range(level, deepest):
                log_prior += _log_branching(t, sub.size, t.sizes[level, node] if upper == level else 0)
            sites.places[found, 0], sites.places[found, 1] = level, node
            sites.logs[found] = log_prior + log_entries_under(t, sites, sub, level, node)
            found += 1
    return found

"""The moves on a tree: Gibbs on an object's path, Gibbs on a subtree's place, and split-merge of sibling nodes."""

import math

import numpy as np

from thali.model.jit.decorators import allocating, kernel
from thali.model.jit.random import chance, log_add, log_sum, pick, sample, uniform
from thali.model.partitions.conjugate import log_rising
from thali.model.trees.hosts import Guest, Hosts, consider, weigh_hosts, weigh_label
from thali.model.trees.tree import Tree, ancestor, attach, detach, parent, set_object


@kernel
def log_likelihood(t: Tree) -> float:
    total = 0.0
    for j in range(t.total.shape[2]):
        total += t.total[0, 0, j]
    return total


@kernel
def log_nested_crp(t: Tree) -> float:
    """A node of n objects gives α Γ(n) to its parent's CRP, and 1 / α^(n), rising, to its own."""
    total = -log_rising(t.alpha, float(t.sizes[0, 0]))
    for level in range(1, t.depth + 1):
        for place in range(t.floors.count[level, 0]):
            size = float(t.sizes[level, t.floors.clusters[level, place]])
            total += math.log(t.alpha) + math.lgamma(size) - (log_rising(t.alpha, size) if level < t.depth else 0.0)
    return total


@kernel
def _pick_host(t: Tree, h: Hosts, g: Guest, rng: np.ndarray) -> tuple[int, int]:
    logs = h.logs[: weigh_hosts(t, h, g)]
    chosen = pick(rng, logs, log_sum(logs))
    return h.places[chosen, 0], h.places[chosen, 1]


@kernel
def consider_row(t: Tree, h: Hosts, row: np.ndarray, heat: float) -> Guest:
    for j in range(len(row)):
        h.cells[j] = row[j]
    return consider(t, h, t.depth + 1, -1, heat)


@kernel
def draw_paths(t: Tree, h: Hosts, label_levels: np.ndarray, heat: float, rng: np.ndarray) -> None:
    """Each object's path with its labels' levels summed out, and then those levels."""
    for i in range(len(t.rows)):
        detach(t, t.depth + 1, i)
        g = consider_row(t, h, t.rows[i], heat)
        upper, host = _pick_host(t, h, g, rng)
        for label in range(label_levels.shape[1]):
            total = weigh_label(t, h, g, upper, host, t.features + label * (t.depth + 1))
            label_levels[i, label] = pick(rng, h.label_logs, total)
        set_object(t, i, t.rows[i], label_levels[i])
        attach(t, t.depth + 1, i, upper, host)


@allocating
def regraft(t: Tree, h: Hosts, level: int, heat: float, rng: np.ndarray) -> None:
    """Each subtree of a level, in the order of their first objects, which these moves cannot change."""
    done = np.zeros(t.sizes.shape[1], np.bool_)
    for i in range(len(t.rows)):
        node = ancestor(t, i, level)
        if not done[node]:
            done[node] = True
            detach(t, level, node)
            upper, host = _pick_host(t, h, consider(t, h, level, node, heat), rng)
            attach(t, level, node, upper, host)


@kernel
def _move(t: Tree, level: int, node: int, upper: int, host: int) -> None:
    detach(t, level, node)
    attach(t, level, node, upper, host)


@kernel
def _move_leavers(t: Tree, level: int, units: np.ndarray, leaves: np.ndarray, upper: int, host: int) -> None:
    """The second unit goes under the host, and the others that leave go where it has gone."""
    _move(t, level, units[1], upper, host)
    for place in range(2, len(units)):
        if leaves[place]:
            _move(t, level, units[place], level - 1, parent(t, level, units[1]))


@kernel
def _divide(t: Tree, level: int, units: np.ndarray, leaves: np.ndarray, heat: float, rng: np.ndarray) -> float:
    """Share one node's children between it and a new sibling, in sequence. The first two units start the two.

    `leaves` is drawn, unless it has the second unit leaving already. Returns the log probability of proposing it.
    """
    old, forced, log_proposal = parent(t, level, units[0]), leaves[1], 0.0
    for place in range(2, len(units)):
        detach(t, level, units[place])
    _move(t, level, units[1], level - 2, parent(t, level - 1, old))
    new, leaves[1] = parent(t, level, units[1]), True
    for place in range(2, len(units)):
        log_odds = math.log(t.sizes[level - 1, new] / t.sizes[level - 1, old])
        attach(t, level, units[place], level - 1, new)
        log_odds += heat * log_likelihood(t)
        _move(t, level, units[place], level - 1, old)
        log_odds -= heat * log_likelihood(t)
        if not forced:
            leaves[place] = chance(rng, log_odds)
        log_proposal -= log_add(0.0, -log_odds if leaves[place] else log_odds)
        if leaves[place]:
            _move(t, level, units[place], level - 1, new)
    return log_proposal


@allocating
def _pick_units(t: Tree, level: int, rng: np.ndarray) -> np.ndarray:
    """A random node of the level, another with the same grandparent, then the siblings of both. Or just the first."""
    is_object = level > t.depth
    count = len(t.rows) if is_object else t.floors.count[level, 0]
    units, found = sample(rng, count, count), 1
    for place in range(count):
        units[place] = units[place] if is_object else t.floors.clusters[level, units[place]]
    first = parent(t, level, units[0])
    for place in range(1, count):
        own = parent(t, level, units[place])
        if found == 1:
            wanted = parent(t, level - 1, own) == parent(t, level - 1, first)
        else:
            wanted = own == first or own == parent(t, level, units[1])
        if wanted:
            units[found] = units[place]
            found += 1
    return units[:found]


@kernel
def _log_target(t: Tree, heat: float) -> float:
    return log_nested_crp(t) + heat * log_likelihood(t)


@allocating
def split_merge(t: Tree, level: int, heat: float, rng: np.ndarray) -> bool:
    """Split a node whose children are of this level, or merge two siblings. Returns whether it did."""
    units = _pick_units(t, level, rng)
    if len(units) == 1:
        return False
    old, leaves = parent(t, level, units[0]), np.empty(len(units), np.bool_)
    for place in range(len(units)):
        leaves[place] = parent(t, level, units[place]) != old
    needed = _log_target(t, heat) + math.log(uniform(rng))
    if not leaves[1]:
        log_proposal = _divide(t, level, units, leaves, heat, rng)
        if needed < _log_target(t, heat) - log_proposal:
            return True
        _move_leavers(t, level, units, leaves, level - 1, old)
        return False
    _move_leavers(t, level, units, leaves, level - 1, old)
    merged = _log_target(t, heat)
    if needed >= merged:  # the probability of proposing the way back can only lower the ratio
        _move_leavers(t, level, units, leaves, level - 2, parent(t, level - 1, old))
        return False
    if needed >= merged + _divide(t, level, units, leaves, heat, rng):
        return False
    _move_leavers(t, level, units, leaves, level - 1, old)
    return True

"""The moves on a tree: Gibbs on an object's path, Gibbs on a subtree's place, and split-merge of sibling nodes.

The target is π = P(tree) P(the labels' levels) L^τ, where L is the likelihood and τ the inverse temperature. A site is
a node from which a detached subtree hangs, through new nodes for any levels between. x^(s) is a rising power.
"""

import math

import numpy as np

from thali.model.jit.decorators import allocating, kernel
from thali.model.jit.random import chance, log_add, log_sum, pick, sample, uniform
from thali.model.partitions.conjugate import log_rising
from thali.model.trees.sites import Sites, Subtree, prepare_subtree, weigh_label, weigh_sites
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
        for place in range(t.seatings.count[level, 0]):
            size = float(t.sizes[level, t.seatings.clusters[level, place]])
            total += math.log(t.alpha) + math.lgamma(size) - (log_rising(t.alpha, size) if level < t.depth else 0.0)
    return total


@kernel
def _draw_site(t: Tree, sites: Sites, sub: Subtree, rng: np.ndarray) -> tuple[int, int]:
    logs = sites.logs[: weigh_sites(t, sites, sub)]
    chosen = pick(rng, logs, log_sum(logs))
    return sites.places[chosen, 0], sites.places[chosen, 1]


@kernel
def prepare_row(t: Tree, sites: Sites, row: np.ndarray, inverse_temperature: float) -> Subtree:
    for j in range(len(row)):
        sites.entries[j] = row[j]
    return prepare_subtree(t, sites, t.depth + 1, -1, inverse_temperature)


@kernel
def draw_paths(t: Tree, sites: Sites, label_levels: np.ndarray, inverse_temperature: float, rng: np.ndarray) -> None:
    """Draw each object's path with its labels' levels summed out, and then those levels. Nothing is rejected.

    With n_l the number of a column's other labels that name level l, and P(site) as in `regraft` with s = 1,

        P(site | the rest) ∝ P(site) × P(features | site)^τ × Π_labels Σ_l (1 + n_l) P(label | l, site)^τ.
    """
    for i in range(len(t.rows)):
        detach(t, t.depth + 1, i)
        sub = prepare_row(t, sites, t.rows[i], inverse_temperature)
        upper, site = _draw_site(t, sites, sub, rng)
        for label in range(label_levels.shape[1]):
            total = weigh_label(t, sites, sub, upper, site, t.features + label * (t.depth + 1))
            label_levels[i, label] = pick(rng, sites.label_logs, total)
        set_object(t, i, t.rows[i], label_levels[i])
        attach(t, t.depth + 1, i, upper, site)


@allocating
def regraft(t: Tree, sites: Sites, level: int, inverse_temperature: float, rng: np.ndarray) -> None:
    """Prune each subtree of a level, and draw its site given the rest of the tree. Nothing is rejected.

        P(site | the rest) ∝ P(site) × P(the subtree's entries | site, and all other entries)^τ

    For a subtree of s objects, P(site) has a factor for each step down from a node of n other objects. It is
    m^(s) / (n + α)^(s) for a child of m objects, and α Γ(s) / (n + α)^(s) for a new child. Subtrees are taken in the
    order of their first objects, which these moves cannot change.
    """
    done = np.zeros(t.sizes.shape[1], np.bool_)
    for i in range(len(t.rows)):
        node = ancestor(t, i, level)
        if not done[node]:
            done[node] = True
            detach(t, level, node)
            upper, site = _draw_site(t, sites, prepare_subtree(t, sites, level, node, inverse_temperature), rng)
            attach(t, level, node, upper, site)


@kernel
def _move(t: Tree, level: int, node: int, upper: int, site: int) -> None:
    detach(t, level, node)
    attach(t, level, node, upper, site)


@kernel
def _move_leavers(t: Tree, level: int, units: np.ndarray, leaves: np.ndarray, upper: int, site: int) -> None:
    """The second unit goes under the site, and the others that leave go where it has gone."""
    _move(t, level, units[1], upper, site)
    for place in range(2, len(units)):
        if leaves[place]:
            _move(t, level, units[place], level - 1, parent(t, level, units[1]))


@kernel
def _allocate(
    t: Tree, level: int, units: np.ndarray, leaves: np.ndarray, inverse_temperature: float, rng: np.ndarray
) -> float:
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
        log_odds += inverse_temperature * log_likelihood(t)
        _move(t, level, units[place], level - 1, old)
        log_odds -= inverse_temperature * log_likelihood(t)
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
    count = len(t.rows) if is_object else t.seatings.count[level, 0]
    units, found = sample(rng, count, count), 1
    for place in range(count):
        units[place] = units[place] if is_object else t.seatings.clusters[level, units[place]]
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
def _log_target(t: Tree, inverse_temperature: float) -> float:
    return log_nested_crp(t) + inverse_temperature * log_likelihood(t)


@allocating
def split_merge(t: Tree, level: int, inverse_temperature: float, rng: np.ndarray) -> bool:
    """Split a node whose children are of this level, or merge two siblings. Returns whether it was accepted.

    Proposal: one node of the level is drawn uniformly, and then another with the same grandparent, which is as likely
    after the move as before. If their parents differ, those merge. If not, the second gets a new parent, and their
    siblings are detached and then allocated in random order. With m_old and m_new the objects under the two parents so
    far, a sibling joins the new one at the odds (m_new / m_old) (L with it there / L with it under the old one)^τ. The
    product of these choices' probabilities is q.

    A split is accepted with probability min(1, R), and the merge that undoes it with min(1, 1 / R), where

        R = π(split) / π(merged) / q.
    """
    units = _pick_units(t, level, rng)
    if len(units) == 1:
        return False
    old, leaves = parent(t, level, units[0]), np.empty(len(units), np.bool_)
    for place in range(len(units)):
        leaves[place] = parent(t, level, units[place]) != old
    threshold = _log_target(t, inverse_temperature) + math.log(uniform(rng))
    if not leaves[1]:
        log_proposal = _allocate(t, level, units, leaves, inverse_temperature, rng)
        if threshold < _log_target(t, inverse_temperature) - log_proposal:
            return True
        _move_leavers(t, level, units, leaves, level - 1, old)
        return False
    _move_leavers(t, level, units, leaves, level - 1, old)
    merged = _log_target(t, inverse_temperature)
    if threshold >= merged:  # the probability of proposing the way back can only lower the ratio
        _move_leavers(t, level, units, leaves, level - 2, parent(t, level - 1, old))
        return False
    if threshold >= merged + _allocate(t, level, units, leaves, inverse_temperature, rng):
        return False
    _move_leavers(t, level, units, leaves, level - 1, old)
    return True

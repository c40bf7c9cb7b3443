"""Collapsed Gibbs and split-merge on a CRP partition, for a likelihood in which members are moved one at a time.

The target is CRP(α) × L^τ, where L is the likelihood and τ the inverse temperature. The likelihood is three compiled
functions of its own state, each of which returns a change in log L:

    remove_member(state, member, k)      takes a member out of cluster k
    log_joining(state, member, k, floor) what adding the removed member to k would return; changes nothing
    add_member(state, member, was, k)    puts the removed member in k

`log_joining` may return any value below `floor` in place of one that is lower still.
While a split is proposed, members wait in the cluster numbered `members + 1`, which the likelihood may treat as it
likes.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from thali.model.jit.decorators import allocating, kernel
from thali.model.jit.random import HOPELESS, below, chance, log_add, log_sum, pick, sample, uniform
from thali.model.partitions.crp import Seating, log_seat, log_split, seat, unseat, vacant

Step = Callable[..., float]


class PartitionMoves(NamedTuple):
    """What one sweep does."""

    inverse_temperature: float = 1.0
    gibbs: bool = True
    split_merges: int = 0
    passes: int = 1


class PartitionUpdate(NamedTuple):
    """One partition, as it is updated."""

    seating: Seating
    first: int  # the likelihood's number for member 0
    alpha: float
    inverse_temperature: float
    rng: np.ndarray


def _gibbs_for(remove_member: Step, log_joining: Step, add_member: Step) -> Callable[[Any, PartitionUpdate], None]:
    @allocating
    def gibbs(state: Any, v: PartitionUpdate) -> None:
        """Draw each member's cluster given all the others' (Neal 2000, algorithm 3). Nothing is rejected.

        P(k) ∝ (the size of k, or α if k is new) × P(the member's data | it is in k, and all other data)^τ
        """
        s = v.seating
        logs = np.empty(len(s.clusters))
        for i in range(len(s.labels)):
            was = unseat(s, i)
            remove_member(state, v.first + i, was)
            options, own, highest = logs[: s.count[0] + 1], min(s.places[was], s.count[0]), -np.inf
            for turn in range(len(options)):  # its own cluster first, beside which most others are soon hopeless
                place = own if turn == 0 else turn - (turn <= own)
                log_prior = log_seat(s, s.clusters[place], v.alpha)
                floor = (highest - HOPELESS - log_prior) / v.inverse_temperature
                log_fit = log_joining(state, v.first + i, s.clusters[place], floor)
                options[place] = log_prior + v.inverse_temperature * log_fit
                highest = max(highest, options[place])
            k = s.clusters[pick(v.rng, options, log_sum(options))]
            add_member(state, v.first + i, was, k)
            seat(s, i, k)

    return gibbs


@kernel
def _second_anchor(s: Seating, rng: np.ndarray, i: int) -> int:
    """Another member: from i's cluster half the time, so that splits stay common among many clusters. -1 for none."""
    inside, size = uniform(rng) < 0.5, s.sizes[s.labels[i]]
    left = below(rng, size - 1 if inside else len(s.labels) - size)
    for j in range(len(s.labels)):
        if j != i and (s.labels[j] == s.labels[i]) == inside:
            if left == 0:
                return j
            left -= 1
    return -1


@kernel
def _log_split_odds(v: PartitionUpdate, old: int, new: int) -> float:
    """The prior odds of two clusters against their union, times the odds of picking the partner in each state."""
    first, second = v.seating.sizes[old], v.seating.sizes[new]
    return log_split(v.alpha, first, second) + math.log((first + second - 1) / (len(v.seating.labels) - first))


@allocating
def _other_members(s: Seating, rng: np.ndarray, i: int, j: int) -> np.ndarray:
    """The other members of the clusters of i and j, in random order."""
    order, found = sample(rng, len(s.labels), len(s.labels)), 0
    for place in range(len(order)):
        other = order[place]
        if other != i and other != j and (s.labels[other] == s.labels[i] or s.labels[other] == s.labels[j]):
            order[found] = other
            found += 1
    return order[:found]


def _split_merge_for(
    remove_member: Step, log_joining: Step, add_member: Step
) -> Callable[[Any, PartitionUpdate], bool]:
    @kernel
    def move(state: Any, v: PartitionUpdate, i: int, k: int) -> float:
        s, was = v.seating, unseat(v.seating, i)
        if k < len(s.clusters):
            seat(s, i, k)
        return remove_member(state, v.first + i, was) + add_member(state, v.first + i, was, k)

    @kernel
    def move_group(state: Any, v: PartitionUpdate, labels: np.ndarray, group: int, k: int) -> float:
        change = 0.0
        for i in range(len(labels)):
            if labels[i] == group:
                change += move(state, v, i, k)
        return change

    @kernel
    def allocate(
        state: Any, v: PartitionUpdate, j: int, new: int, others: np.ndarray, goal: np.ndarray
    ) -> tuple[float, float]:
        """Open `new` with j, and share out the rest of j's cluster: at random, or as `goal` has them if they are apart.

        Returns the change in the log likelihood, and the log probability of proposing that split.
        """
        s, old, waiting = v.seating, v.seating.labels[j], len(v.seating.clusters)
        change, log_proposal = move(state, v, j, new), 0.0
        for place in range(len(others)):
            change += move(state, v, others[place], waiting)
        for place in range(len(others)):
            i = others[place]
            change += remove_member(state, v.first + i, waiting)
            gap = log_joining(state, v.first + i, new, -np.inf) - log_joining(state, v.first + i, old, -np.inf)
            log_odds = math.log(s.sizes[new] / s.sizes[old]) + v.inverse_temperature * gap
            leaves = goal[i] == new if goal[j] == new else chance(v.rng, log_odds)
            log_proposal -= log_add(0.0, -log_odds if leaves else log_odds)
            change += add_member(state, v.first + i, waiting, new if leaves else old)
            seat(s, i, new if leaves else old)
        return change, log_proposal

    @allocating
    def split_merge(state: Any, v: PartitionUpdate) -> bool:
        """Sequentially allocated split-merge (Dahl 2003). Returns whether it was accepted.

        Proposal: i is uniform among the n members. With probability ½ each, j is uniform among the others of i's
        cluster or among those outside it. If the two are apart, their clusters merge. If not, each starts a cluster,
        and the rest of theirs are allocated in random order. With m_i and m_j the sizes so far, a member joins j at the
        odds (m_j / m_i) (L with it in j's cluster / L with it in i's)^τ. The product of these choices' probabilities
        is q.

        A split into sizes m_i and m_j, with m = m_i + m_j, is accepted with probability min(1, R), and the merge that
        undoes it with min(1, 1 / R), where

            R = α Γ(m_i) Γ(m_j) / Γ(m) × (L_split / L_merged)^τ × (m − 1) / (n − m_i) / q.
        """
        s, i = v.seating, below(v.rng, len(v.seating.labels))
        j = _second_anchor(s, v.rng, i)
        if j < 0:
            return False
        others, before, log_uniform = _other_members(s, v.rng, i, j), s.labels.copy(), math.log(uniform(v.rng))
        old, new = before[i], before[j]
        if old == new:
            new = vacant(s)
            change, log_proposal = allocate(state, v, j, new, others, before)
            if log_uniform < _log_split_odds(v, old, new) + v.inverse_temperature * change - log_proposal:
                return True
            move_group(state, v, s.labels, new, old)
            return False
        log_ratio = -_log_split_odds(v, old, new)
        log_ratio += v.inverse_temperature * move_group(state, v, before, new, old)
        if log_uniform >= log_ratio:  # the probability of proposing the way back can only lower the ratio
            move_group(state, v, before, new, new)
            return False
        if log_uniform >= log_ratio + allocate(state, v, j, new, others, before)[1]:
            return False
        move_group(state, v, before, new, old)
        return True

    return split_merge


def reseating_for(
    remove_member: Step, log_joining: Step, add_member: Step
) -> Callable[[Any, PartitionUpdate, PartitionMoves, np.ndarray], None]:
    gibbs, split_merge = (
        _gibbs_for(remove_member, log_joining, add_member),
        _split_merge_for(remove_member, log_joining, add_member),
    )

    @allocating
    def reseat(state: Any, v: PartitionUpdate, moves: PartitionMoves, counts: np.ndarray) -> None:
        """`counts` gains the split-merges proposed and accepted."""
        if moves.gibbs:
            gibbs(state, v)
        for _ in range(moves.split_merges):
            counts[0] += 1
            counts[1] += split_merge(state, v)

    return reseat

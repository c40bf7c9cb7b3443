"""The Chinese restaurant process: its probabilities, draws from it, and the bookkeeping of a partition that changes.

A new member joins a cluster of size m with probability m / (n + α), and opens one with probability α / (n + α).
"""

import math
from typing import NamedTuple

import numpy as np

from thali.model.jit.decorators import allocating, inlined, kernel
from thali.model.jit.random import uniform

ALPHA_STEPS = 5


class Seating(NamedTuple):
    """A partition whose clusters keep their numbers as others come and go, so that those can index statistics.

    There are members + 1 numbers, so one is always vacant and nothing caps the clusters.
    """

    labels: np.ndarray  # (members,): each one's cluster, or -1 while it has none
    sizes: np.ndarray  # by cluster number
    clusters: np.ndarray  # all the numbers: first the `count` in use, then the vacant ones
    places: np.ndarray  # where each number stands in `clusters`
    count: np.ndarray  # type: ignore[assignment]  # (1,)


@inlined
def _move_to(s: Seating, k: int, place: int) -> None:
    other = s.clusters[place]
    s.clusters[s.places[k]], s.places[other] = other, s.places[k]
    s.clusters[place], s.places[k] = k, place


@inlined
def vacant(s: Seating) -> int:
    """The number for a new cluster. It follows those in use, so `clusters[: count + 1]` lists a member's options."""
    return s.clusters[s.count[0]]


@inlined
def seat(s: Seating, i: int, k: int) -> None:
    """Put member i, which has no cluster, in cluster k, which may be vacant."""
    if s.sizes[k] == 0:
        _move_to(s, k, s.count[0])
        s.count[0] += 1
    s.labels[i] = k
    s.sizes[k] += 1


@inlined
def unseat(s: Seating, i: int) -> int:
    """Take member i from its cluster, which is returned. If that is left empty, it is the next `vacant` one."""
    k = s.labels[i]
    s.labels[i] = -1
    s.sizes[k] -= 1
    if s.sizes[k] == 0:
        s.count[0] -= 1
        _move_to(s, k, s.count[0])
    return k


@allocating
def new_seating(labels: np.ndarray) -> Seating:
    """Labels run from -1 to len(labels), and are copied."""
    n = len(labels)
    s = Seating(
        np.empty(n, np.int64), np.empty(n + 1, np.int64), np.empty(n + 1, np.int64), np.empty(n + 1, np.int64),
        np.empty(1, np.int64),
    )  # fmt: skip
    s.count[0] = 0
    for k in range(n + 1):
        s.sizes[k], s.clusters[k], s.places[k] = 0, k, k
    for i in range(n):
        s.labels[i] = -1
        if labels[i] >= 0:
            seat(s, i, labels[i])
    return s


@kernel
def write_labels(s: Seating, out: np.ndarray) -> None:
    """The labels, renumbered from 0 by first appearance, so that equal partitions are equal arrays. All are seated."""
    found = 0
    for i in range(len(out)):
        if s.places[s.labels[i]] >= found:
            _move_to(s, s.labels[i], found)
            found += 1
        out[i] = s.places[s.labels[i]]


@inlined
def log_seat(s: Seating, k: int, alpha: float) -> float:
    """The log of cluster k's weight for one more member: its size, or α if it is vacant."""
    return math.log(s.sizes[k] if s.sizes[k] else alpha)


@kernel
def log_crp(s: Seating, alpha: float) -> float:
    """log P(partition) = K log α + Σ_k log Γ(m_k) + log Γ(α) − log Γ(α + n), over the members that are seated."""
    total, n = s.count[0] * math.log(alpha), 0
    for place in range(s.count[0]):
        size = s.sizes[s.clusters[place]]
        total += math.lgamma(size)
        n += size
    return total + math.lgamma(alpha) - math.lgamma(alpha + n)


@inlined
def log_split(alpha: float, first: int, second: int) -> float:
    """log P(a partition with two clusters of these sizes) − log P(the one in which they are merged)."""
    return math.log(alpha) + math.lgamma(first) + math.lgamma(second) - math.lgamma(first + second)


@kernel
def draw_labels(rng: np.ndarray, alpha: float, out: np.ndarray) -> int:
    """Fill `out` with a draw from CRP(α), and return its number of clusters."""
    count = 0
    for i in range(len(out)):
        followed = uniform(rng) * (i + alpha)
        if followed < i:
            out[i] = out[int(followed)]
        else:
            out[i] = count
            count += 1
    return count


@inlined
def _log_alpha_density(alpha: float, clusters: int, members: int, shape: float, rate: float) -> float:
    """Of log α: α^(shape + K) e^(−rate α) Γ(α) / Γ(α + n)."""
    return (shape + clusters) * math.log(alpha) - rate * alpha + math.lgamma(alpha) - math.lgamma(alpha + members)


@kernel
def _metropolis_alpha(rng: np.ndarray, alpha: float, clusters: int, members: int, shape: float, rate: float) -> float:
    """Metropolis steps on log α, given a partition of n members in K clusters and a Gamma(shape, rate) prior.

    Proposal: α′ = α e^ε, with ε uniform from −1.5 to 1.5. It is accepted with probability min(1, R), where

        R = (α′ / α)^(shape + K) e^(−rate (α′ − α)) × Γ(α′) Γ(α + n) / (Γ(α) Γ(α′ + n)).
    """
    now = _log_alpha_density(alpha, clusters, members, shape, rate)
    for _ in range(ALPHA_STEPS):
        proposal = alpha * math.exp(3 * (uniform(rng) - 0.5))
        then = _log_alpha_density(proposal, clusters, members, shape, rate)
        if math.log(uniform(rng)) < then - now:
            alpha, now = proposal, then
    return alpha


@inlined
def log_gamma_density(value: float, shape: float, rate: float) -> float:
    return shape * math.log(rate) - math.lgamma(shape) + (shape - 1) * math.log(value) - rate * value


@inlined
def update_alpha(rng: np.ndarray, s: Seating, alpha: float, prior: tuple[float, float]) -> tuple[float, float]:
    """The next α given a partition, and its log prior density. A fixed α stays, and its density counts as 1."""
    shape, rate = prior
    if not shape:
        return alpha, 0.0
    alpha = _metropolis_alpha(rng, alpha, s.count[0], len(s.labels), shape, rate)
    return alpha, log_gamma_density(alpha, shape, rate)


def simulate_partition(members: int, alpha: float, rng: np.random.Generator) -> np.ndarray:
    """A draw from CRP(α), for Python callers. Clusters are numbered by first appearance."""
    labels, count = np.zeros(members, np.int64), 1
    for i in range(1, members):
        if rng.random() * (i + alpha) < alpha:
            labels[i], count = count, count + 1
        else:
            labels[i] = labels[rng.integers(i)]
    return labels

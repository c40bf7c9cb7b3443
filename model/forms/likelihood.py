"""The log likelihood of a structure, with the clusters' values and the missing entries integrated out.

With s = 1/σ², let entity i have the edge weight w_i, and d_i = w_i + s. Given its cluster's value z, it is normal with
mean z w_i / d_i and precision d_i. The clusters have the prior precision Q₀ = L + diag(Σ s w_i / d_i). Seeing some
entities adds w_i² / d_i for each, which gives Q₁. With b the sum of w_i x_i in each cluster, a feature x has

    2 log p(x) = Σ (log d_i − log 2π − d_i x_i²) + log |Q₀| − log |Q₁| + bᵀ Q₁⁻¹ b

Both matrices are as sparse as the graph, so Gaussian elimination is cheap. It runs for all of the data's vectors at
once, in lanes. The last lane is Q₀. Where all features have the same entries, they share one other lane.
"""

import math
from typing import NamedTuple

import numpy as np

from thali.model.forms.data import FormData
from thali.model.forms.graph import CLUSTERS, CLUSTERS_PER_ENTITY, EDGES, SHORTEST, Graph
from thali.model.jit.decorators import inlined, kernel

PIVOTS_IN_A_PRODUCT = 32  # so that it can neither overflow nor underflow


class Elimination(NamedTuple):
    """Working arrays. Clusters are numbered by `rank` in all the others."""

    rank: np.ndarray
    degree: np.ndarray  # how many later neighbours each has, once the earlier clusters are eliminated
    later: np.ndarray  # (clusters, most neighbours)
    slot: np.ndarray  # (clusters, clusters): the row of `off` for a cluster and a later one, or −1
    diagonal: np.ndarray  # (clusters, lanes)
    off: np.ndarray  # (slots, lanes)
    pull: np.ndarray  # (clusters, vectors): b
    inverse: np.ndarray  # (lanes,)
    multiplier: np.ndarray
    product: np.ndarray
    square: np.ndarray  # (vectors,)


def new_elimination(data: FormData) -> Elimination:
    (entities, vectors), lanes = data.vectors.shape, len(data.features)
    clusters = CLUSTERS_PER_ENTITY * entities
    band = 2 * math.isqrt(clusters) + 4
    return Elimination(
        np.zeros(clusters, np.int64),
        np.zeros(clusters, np.int64),
        np.zeros((clusters, band), np.int64),
        np.full((clusters, clusters), -1, np.int64),
        np.zeros((clusters, lanes)),
        np.zeros((clusters * band, lanes)),
        np.zeros((clusters, vectors)),
        np.zeros(lanes),
        np.zeros(lanes),
        np.zeros(lanes),
        np.zeros(vectors),
    )


@inlined
def _join(work: Elimination, one: int, other: int, slots: int) -> int:
    first, second = min(one, other), max(one, other)
    if work.slot[first, second] >= 0:
        return slots
    work.slot[first, second], work.later[first, work.degree[first]] = slots, second
    work.degree[first] += 1
    return slots + 1


@kernel
def plan(graph: Graph, work: Elimination) -> None:
    """Find which entries the elimination fills, in the order of `rank`. It holds until the edges' ends change."""
    for k in range(len(work.degree)):
        for a in range(work.degree[k]):
            work.slot[k, work.later[k, a]] = -1
        work.degree[k] = 0
    slots = 0
    for edge in range(graph.size[EDGES]):  # so an edge's slot is its number
        slots = _join(work, work.rank[graph.ends[edge, 0]], work.rank[graph.ends[edge, 1]], slots)
    for k in range(graph.size[CLUSTERS]):
        for a in range(work.degree[k]):
            for b in range(a):
                slots = _join(work, work.later[k, a], work.later[k, b], slots)


@inlined
def _fill(row: np.ndarray, value: float) -> None:
    for i in range(len(row)):
        row[i] = value


@inlined
def _add_scaled(row: np.ndarray, scale: float, other: np.ndarray) -> None:
    for i in range(len(row)):
        row[i] += scale * other[i]


@inlined
def _subtract_product(row: np.ndarray, one: np.ndarray, other: np.ndarray) -> None:
    for i in range(len(row)):
        row[i] -= one[i] * other[i]


@inlined
def _assemble(graph: Graph, data: FormData, work: Elimination) -> float:
    """Fill in the matrices and b. Returns the terms of 2 log p that are the entities' own."""
    entities = len(graph.cluster)
    s, total, prior = graph.lengths[entities] ** 2, 0.0, len(work.inverse) - 1
    for k in range(graph.size[CLUSTERS]):
        work.diagonal[k, prior] = 0.0
        for a in range(work.degree[k]):
            slot = work.slot[k, work.later[k, a]]
            if slot >= graph.size[EDGES]:
                _fill(work.off[slot], 0.0)
    for edge in range(graph.size[EDGES]):
        weight = 1 / (SHORTEST + graph.lengths[entities + 1 + edge])
        _fill(work.off[edge], -weight)
        for end in range(2):
            work.diagonal[work.rank[graph.ends[edge, end]], prior] += weight
    for i in range(entities):
        work.diagonal[work.rank[graph.cluster[i]], prior] += s / (1 + s * (SHORTEST + graph.lengths[i]))
    for k in range(graph.size[CLUSTERS]):
        _fill(work.diagonal[k], work.diagonal[k, prior])
        _fill(work.pull[k], 0.0)
    for i in range(entities):
        k, weight = work.rank[graph.cluster[i]], 1 / (SHORTEST + graph.lengths[i])
        _add_scaled(work.diagonal[k], weight * weight / (weight + s), data.seen[i])
        _add_scaled(work.pull[k], weight, data.vectors[i])
        total += data.entries[i] * math.log((weight + s) / (2 * math.pi)) - (weight + s) * data.squares[i]
    _fill(work.square, 0.0)
    return total


@inlined
def _eliminate(work: Elimination, k: int) -> None:
    pivot, pull, inverse, multiplier = work.diagonal[k], work.pull[k], work.inverse, work.multiplier
    one_lane, square, product = len(pivot) == 2, work.square, work.product
    for lane in range(len(pivot)):
        inverse[lane] = 1 / pivot[lane]
        product[lane] *= pivot[lane]
    if one_lane:
        shared = inverse[0]
        for r in range(len(pull)):
            square[r] += pull[r] * pull[r] * shared
    else:
        for r in range(len(pull)):
            square[r] += pull[r] * pull[r] * inverse[r]
    for a in range(work.degree[k]):
        x = work.later[k, a]
        link = work.off[work.slot[k, x]]
        for lane in range(len(pivot)):
            multiplier[lane] = link[lane] * inverse[lane]
        _subtract_product(work.diagonal[x], multiplier, link)
        if one_lane:
            _add_scaled(work.pull[x], -multiplier[0], pull)
        else:
            _subtract_product(work.pull[x], multiplier, pull)
        for b in range(a):
            y = work.later[k, b]
            _subtract_product(work.off[work.slot[min(x, y), max(x, y)]], multiplier, work.off[work.slot[k, y]])


@kernel
def log_likelihood(graph: Graph, data: FormData, work: Elimination) -> float:
    total, clusters = _assemble(graph, data, work), graph.size[CLUSTERS]
    for first in range(0, clusters, PIVOTS_IN_A_PRODUCT):
        _fill(work.product, 1.0)
        for k in range(first, min(first + PIVOTS_IN_A_PRODUCT, clusters)):
            _eliminate(work, k)
        for lane in range(len(work.product)):
            if data.features[lane]:
                total -= data.features[lane] * math.log(work.product[lane])
    for r in range(len(work.square)):
        total += work.square[r]
    return total / 2 + data.log_jacobian

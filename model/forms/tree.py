"""Edits of an unrooted tree that is held as a list of edges."""

import numpy as np

from thali.model.forms.graph import CLUSTERS, EDGES, Graph
from thali.model.jit.decorators import inlined, kernel


@inlined
def length_at(graph: Graph, edge: int) -> int:
    """The edge's position in `lengths`."""
    return len(graph.cluster) + 1 + edge


@inlined
def other_end(graph: Graph, edge: int, cluster: int) -> int:
    return graph.ends[edge, 0] + graph.ends[edge, 1] - cluster


@kernel
def edges_at(graph: Graph, cluster: int, excepted: int) -> tuple[int, int]:
    """The first two edges of a cluster besides the excepted one, with −1 for any that it lacks."""
    first = -1
    for edge in range(graph.size[EDGES]):
        if edge != excepted and (graph.ends[edge, 0] == cluster or graph.ends[edge, 1] == cluster):
            if first >= 0:
                return first, edge
            first = edge
    return first, -1


@inlined
def set_edge(graph: Graph, edge: int, one: int, other: int, length: float) -> None:
    graph.ends[edge, 0], graph.ends[edge, 1], graph.lengths[length_at(graph, edge)] = one, other, length


@inlined
def add_edge(graph: Graph, one: int, other: int, length: float) -> None:
    set_edge(graph, graph.size[EDGES], one, other, length)
    graph.size[EDGES] += 1


@kernel
def drop_edge(graph: Graph, edge: int) -> None:
    """The last edge takes its number."""
    last = graph.size[EDGES] - 1
    set_edge(graph, edge, graph.ends[last, 0], graph.ends[last, 1], graph.lengths[length_at(graph, last)])
    graph.size[EDGES] = last


@kernel
def drop_cluster(graph: Graph, cluster: int) -> None:
    """The last cluster takes the number of this one, which has no edges or entities left."""
    last = graph.size[CLUSTERS] - 1
    for edge in range(graph.size[EDGES]):
        for end in range(2):
            if graph.ends[edge, end] == last:
                graph.ends[edge, end] = cluster
    for entity in range(len(graph.cluster)):
        if graph.cluster[entity] == last:
            graph.cluster[entity] = cluster
    graph.size[CLUSTERS] = last


@kernel
def rank_tree(graph: Graph, rank: np.ndarray, degree: np.ndarray, neighbours: np.ndarray) -> bool:
    """Order the clusters from the leaves inward. False unless this is a tree with entities on just its leaves."""
    clusters = graph.size[CLUSTERS]
    for cluster in range(clusters):
        degree[cluster] = neighbours[cluster] = rank[cluster] = 0
    for edge in range(graph.size[EDGES]):
        for end in range(2):
            degree[graph.ends[edge, end]] += 1
            neighbours[graph.ends[edge, end]] += graph.ends[edge, 1 - end]  # once one is left, the sum is that one
    for entity in range(len(graph.cluster)):
        rank[graph.cluster[entity]] = 1
    for cluster in range(clusters):
        if (degree[cluster] <= 1) != (rank[cluster] == 1):
            return False
    ranked = 0
    for start in range(clusters):
        cluster = start
        while 0 <= degree[cluster] <= 1:
            rank[cluster], ranked = ranked, ranked + 1
            is_last, degree[cluster], inner = degree[cluster] == 0, -1, neighbours[cluster]
            if not is_last:
                degree[inner] -= 1
                neighbours[inner] -= cluster
                cluster = inner
    return ranked == clusters

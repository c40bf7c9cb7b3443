"""A structure of any form, as plain arrays: a graph of clusters, with each entity a leaf on one of them.

Five forms are lattices of columns and rows. A partition, a chain and a ring have one row, and the columns of a ring and
a cylinder wrap round. A column or a row is a line, and no line is empty. A tree is unrooted. Its inner clusters have
three edges and no entities, and its leaves have at least one entity.

A grid or a cylinder has at least two rows, since with one it would be a chain or a ring.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

FORMS = ("partition", "chain", "ring", "tree", "grid", "cylinder")
PARTITION, CHAIN, RING, TREE, GRID, CYLINDER = range(len(FORMS))
COLUMNS, ROWS, FORM, CLUSTERS, EDGES = range(5)  # the entries of `Graph.size`; the first two are a lattice's axes
CLUSTERS_PER_ENTITY = 2  # at most
# Added to every length. Without it, two entities with the same features would have an infinite likelihood.
SHORTEST = 1e-3


class Graph(NamedTuple):
    """The arrays have room for the largest structure, and `size` says how much of them is used."""

    size: np.ndarray
    cluster: np.ndarray  # (entities,): in a lattice, column × rows + row
    ends: np.ndarray  # (edges, 2) clusters
    # All that has the exponential prior: the length of each entity's own edge, then 1/σ, then each edge's length.
    lengths: np.ndarray

    def copy(self) -> "Graph":
        return Graph(*(array.copy() for array in self))


def graph_in(stacked: Mapping[str, np.ndarray], index: int) -> Graph:
    """A view of one of several graphs, whose arrays are stacked under their fields' names."""
    return Graph(*(stacked[name][index] for name in Graph._fields))


def blank_graph(entities: int) -> Graph:
    edges = 2 * CLUSTERS_PER_ENTITY * entities
    size, cluster, ends = (np.zeros(shape, np.int64) for shape in (5, entities, (edges, 2)))
    return Graph(size, cluster, ends, np.ones(entities + 1 + edges))


def used_edges(graph: Graph) -> tuple[np.ndarray, np.ndarray]:
    """The ends and the lengths of the edges between clusters."""
    return graph.ends[: graph.size[EDGES]], SHORTEST + graph.lengths[len(graph.cluster) + 1 :][: graph.size[EDGES]]


def covariance(graph: Graph) -> np.ndarray:
    """Of one feature over the entities: their block of the inverse of the Laplacian, with 1/σ² added for each."""
    entities, (ends, lengths) = len(graph.cluster), used_edges(graph)
    weights = np.zeros((entities + graph.size[CLUSTERS],) * 2)
    weights[np.arange(entities), entities + graph.cluster] = 1 / (SHORTEST + graph.lengths[:entities])
    weights[entities + ends[:, 0], entities + ends[:, 1]] = 1 / lengths
    weights += weights.T
    diagonal = weights.sum(1) + graph.lengths[entities] ** 2 * (np.arange(len(weights)) < entities)
    return np.linalg.inv(np.diag(diagonal) - weights)[:entities, :entities]

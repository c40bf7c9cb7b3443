"""The prior over the structures of one form: θ to the number of clusters, normalised. And exact draws from it."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, logsumexp, softmax

from thali.model.forms.graph import (
    CHAIN,
    CLUSTERS,
    CLUSTERS_PER_ENTITY,
    CYLINDER,
    EDGES,
    FORM,
    GRID,
    PARTITION,
    RING,
    TREE,
    Graph,
    blank_graph,
)
from thali.model.forms.lattice import lay_out


class Shape(NamedTuple):
    """The structures among which one chain moves. No move adds a row, since with many features it would be refused."""

    form: int
    rows: int = 1


def list_shapes(entities: int) -> list[Shape]:
    room = CLUSTERS_PER_ENTITY * entities
    grids = [Shape(GRID, rows) for rows in range(2, math.isqrt(room) + 1)]
    cylinders = [Shape(CYLINDER, rows) for rows in range(2, room // 3 + 1)]
    return [*map(Shape, (PARTITION, CHAIN, RING, TREE)), *grids, *cylinders]


@lru_cache(maxsize=4)
def _log_stirling(entities: int) -> np.ndarray:
    """[n, k]: the ways to divide n entities into k groups."""
    table = np.full((entities + 1, entities + 1), -np.inf)
    table[0, 0] = 0
    for n in range(1, entities + 1):
        table[n, 1:] = np.logaddexp(table[n - 1, :-1], table[n - 1, 1:] + np.log(np.arange(1, entities + 1)))
    return table


@lru_cache(maxsize=256)
def log_weights(shape: Shape, entities: int, theta: float) -> np.ndarray:
    """θ to the number of clusters, summed over the structures with 1, 2, ... columns, or so many leaves."""
    counts, ways = np.arange(1, entities + 1), _log_stirling(entities)[entities]
    if shape.form == TREE:
        return ways[1:] + np.log(np.maximum(2 * counts - 5, 1)).cumsum() + counts * np.log(theta)  # (2k − 5)!! trees
    columns, graph = counts[counts * shape.rows <= CLUSTERS_PER_ENTITY * entities], blank_graph(entities)
    symmetries = [lay_out(graph, shape.form, count, shape.rows) for count in columns.tolist()]
    layouts = sum(ways[lines] + gammaln(lines + 1) for lines in (columns, shape.rows))
    return layouts - np.array(symmetries) + columns * shape.rows * np.log(theta)


def log_normalisers(entities: int, theta: float) -> tuple[np.ndarray, np.ndarray]:
    """The log of the summed weights of each of `list_shapes`, and of each form."""
    shapes = list_shapes(entities)
    totals = np.array([logsumexp(log_weights(shape, entities, theta)) for shape in shapes])
    return totals, sum_by_form(shapes, totals)


def log_prior_in_shape(graph: Graph, shape: Shape, theta: float) -> float:
    counted = graph.size[CLUSTERS] // 2 + 1 if shape.form == TREE else graph.size[CLUSTERS]
    return float(counted * np.log(theta) - logsumexp(log_weights(shape, len(graph.cluster), theta)))


def sum_by_form(shapes: list[Shape], logs: np.ndarray) -> np.ndarray:
    """For each form that the shapes have, in order."""
    forms = np.array([shape.form for shape in shapes])
    return np.array([logsumexp(logs[forms == form]) for form in np.unique(forms)])


def _fill_groups(entities: int, groups: int, rng: np.random.Generator) -> np.ndarray:
    """A group for each entity, evenly over the ways that leave none empty."""
    table, found, opened = _log_stirling(entities), np.empty(entities, np.int64), groups
    for n in range(entities, 0, -1):
        opens = rng.random() < np.exp(table[n - 1, opened - 1] - table[n, opened])
        found[n - 1] = opened - 1 if opens else rng.integers(opened)
        opened -= opens
    return rng.permutation(groups)[found]


def _grow_tree(graph: Graph, leaves: int, rng: np.random.Generator) -> None:
    """Each leaf in turn sprouts from any edge. The leaves are the first clusters."""
    ends = [(0, 1)][: leaves - 1]
    for leaf in range(2, leaves):
        (one, other), fork = ends.pop(rng.integers(len(ends))), leaves + leaf - 2
        ends += [(one, fork), (other, fork), (leaf, fork)]
    graph.ends[: len(ends)] = np.reshape(ends, (-1, 2))
    graph.size[[FORM, CLUSTERS, EDGES]] = TREE, len(ends) + 1, len(ends)


def draw_graph(
    shape: Shape, entities: int, theta: float, mean_length: float, rng: np.random.Generator, columns: int | None = None
) -> Graph:
    (form, rows), graph, chances = shape, blank_graph(entities), softmax(log_weights(shape, entities, theta))
    columns = columns or 1 + int(rng.choice(len(chances), p=chances))
    graph.cluster[:] = _fill_groups(entities, columns, rng) * rows + _fill_groups(entities, rows, rng)
    if form == TREE:
        _grow_tree(graph, columns, rng)
    else:
        lay_out(graph, form, columns, rows)
    graph.lengths[:] = rng.exponential(mean_length, len(graph.lengths))
    return graph

"""The geometry of the five forms that are lattices. Gap g of an axis lies between its lines g and g + 1."""

import math

import numpy as np

from thali.model.forms.graph import CLUSTERS, COLUMNS, CYLINDER, EDGES, FORM, GRID, PARTITION, RING, ROWS, Graph
from thali.model.jit.decorators import entry, inlined, kernel


@inlined
def count_axes(form: int) -> int:
    return 2 if form in (GRID, CYLINDER) else 1


@inlined
def wraps(graph: Graph, axis: int) -> bool:
    return axis == COLUMNS and graph.size[FORM] in (RING, CYLINDER)


@inlined
def count_gaps(graph: Graph, axis: int) -> int:
    """A ring of two has one edge."""
    lines = graph.size[axis]
    return 0 if graph.size[FORM] == PARTITION else lines if lines > 2 and wraps(graph, axis) else lines - 1


@inlined
def cell(graph: Graph, axis: int, line: int, place: int) -> int:
    """The cluster at a place on a line."""
    return line * graph.size[ROWS] + place if axis == COLUMNS else place * graph.size[ROWS] + line


@inlined
def line_of(graph: Graph, axis: int, entity: int) -> int:
    return graph.cluster[entity] // graph.size[ROWS] if axis == COLUMNS else graph.cluster[entity] % graph.size[ROWS]


@inlined
def edge_at(graph: Graph, axis: int, gap: int, place: int) -> int:
    """The position in `lengths` of the edge that crosses a gap at this place."""
    before = 0 if axis == COLUMNS else count_gaps(graph, COLUMNS) * graph.size[ROWS]
    return len(graph.cluster) + 1 + before + gap * graph.size[1 - axis] + place


@kernel
def wire(graph: Graph) -> None:
    """Set the edges, and the counts of clusters and edges, from the numbers of lines."""
    edge = 0
    for axis in range(2):
        for gap in range(count_gaps(graph, axis)):
            for place in range(graph.size[1 - axis]):
                graph.ends[edge, 0] = cell(graph, axis, gap, place)
                graph.ends[edge, 1] = cell(graph, axis, (gap + 1) % graph.size[axis], place)
                edge += 1
    graph.size[CLUSTERS], graph.size[EDGES] = graph.size[COLUMNS] * graph.size[ROWS], edge


@kernel
def log_symmetries(form: int, columns: int, rows: int) -> float:
    """How many layouts are one structure, turned or mirrored. They share its prior."""
    if form == PARTITION:
        return math.lgamma(columns + 1)
    along = 2 * columns if columns > 2 and form in (RING, CYLINDER) else min(columns, 2)
    return math.log(along * min(rows, 2) * (2 if form == GRID and columns == rows else 1))


@inlined
def fewest_columns(form: int, rows: int) -> int:
    """A grid is laid with its long side across, and a cylinder of two columns would be a grid."""
    return rows if form == GRID else 3 if form == CYLINDER else 1


@kernel
def fills_its_lines(graph: Graph, seen: np.ndarray) -> bool:
    for axis in range(count_axes(graph.size[FORM])):
        empty = graph.size[axis]
        for line in range(empty):
            seen[line] = 0
        for entity in range(len(graph.cluster)):
            line = line_of(graph, axis, entity)
            empty -= 1 - seen[line]
            seen[line] = 1
        if empty:
            return False
    return True


@kernel
def rank_lattice(graph: Graph, rank: np.ndarray) -> None:
    """An order of elimination with a narrow band."""
    band = graph.size[ROWS] * (2 if wraps(graph, COLUMNS) else 1)
    axis = COLUMNS if band <= graph.size[COLUMNS] else ROWS
    for line in range(graph.size[axis]):
        for place in range(graph.size[1 - axis]):
            rank[cell(graph, axis, line, place)] = line * graph.size[1 - axis] + place


@entry
def lay_out(graph: Graph, form: int, columns: int, rows: int) -> float:
    """Make the graph this lattice, and return its `log_symmetries`: infinite if the form has no such size."""
    graph.size[FORM], graph.size[COLUMNS], graph.size[ROWS] = form, columns, rows
    wire(graph)
    return log_symmetries(form, columns, rows) if columns >= fewest_columns(form, rows) else math.inf

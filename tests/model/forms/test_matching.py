"""Lattices that are too large for moves of a few entities to unfold."""

import numpy as np
import pytest

from tests.support.forms import Structure, planted
from thali.model.forms.data import from_table
from thali.model.forms.graph import CHAIN, CYLINDER, GRID, RING, used_edges
from thali.model.forms.matching import match_lattice
from thali.model.forms.prior import Shape, draw_graph
from thali.model.forms.sweeper import Sweeper
from thali.model.forms.weighing import weigh_shapes


def lattice(shape, columns, rng):
    """With its entities shuffled, and their features."""
    graph = draw_graph(shape, columns * shape.rows, 0.05, 0.4, rng, columns)
    graph.cluster[:] = rng.permutation(len(graph.cluster))
    edges = list(map(tuple, used_edges(graph)[0].tolist()))
    return graph, from_table(planted(edges, graph.cluster.tolist(), 3000, rng), 1)


@pytest.mark.parametrize(("shape", "columns"), [(Shape(RING), 60), (Shape(GRID, 8), 9), (Shape(CYLINDER, 5), 10)])
def test_a_match_gives_the_planted_lattice(shape, columns):
    rng = np.random.default_rng(0)
    true, data = lattice(shape, columns, rng)
    found = true._replace(cluster=np.arange(len(true.cluster)))
    match_lattice(found, data.distances, 0, rng)
    assert Structure.of(found).signature == Structure.of(true).signature


@pytest.mark.parametrize(("shape", "columns"), [(Shape(CHAIN), 1), (Shape(CHAIN), 6), (Shape(CYLINDER, 4), 3)])
def test_a_match_leaves_no_line_empty_when_the_entities_are_all_alike(shape, columns):
    rng = np.random.default_rng(0)
    graph = draw_graph(shape, 6, 0.05, 0.4, rng, columns)
    match_lattice(graph, np.ones((6, 6)), 2, rng)
    assert [len(set(lines)) for lines in np.divmod(graph.cluster, shape.rows)] == [columns, shape.rows]


@pytest.mark.slow
def test_a_short_weighing_finds_the_rows_of_a_cylinder_of_fifty():
    rng, shapes = np.random.default_rng(1), [Shape(form, rows) for form in (GRID, CYLINDER) for rows in (3, 4, 5, 6)]
    true, data = lattice(Shape(CYLINDER, 5), 10, rng)
    found = weigh_shapes(Sweeper(data, 0.05, 0.4), shapes, np.zeros(len(shapes)), 2000, rng)
    best = max(found, key=lambda own: np.mean(own.bounds))
    assert Structure.of(best.graph).signature == Structure.of(true).signature

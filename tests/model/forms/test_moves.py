"""Each move starts from exact draws: of the prior, or of a posterior whose data were simulated from the draw."""

from functools import cache

import numpy as np
import pytest

from tests.support.montecarlo import assert_mean
from thali.model.forms.data import from_features
from thali.model.forms.graph import CHAIN, CYLINDER, GRID, PARTITION, RING, TREE, covariance, used_edges
from thali.model.forms.moves.table import MOVES
from thali.model.forms.prior import Shape, draw_graph
from thali.model.forms.sweeper import Sweeper

ENTITIES, FEATURES, THETA, MEAN_LENGTH = 6, 5, 0.45, 0.7
SHAPES = [*map(Shape, (PARTITION, CHAIN, RING, TREE)), Shape(GRID, 2), Shape(CYLINDER, 2)]


@cache
def problems(shape, count):
    """Each feature counts twice, so that the posterior is at a power of a half."""
    rng, found = np.random.default_rng(shape), []
    for _ in range(count):
        graph = draw_graph(shape, ENTITIES, THETA, MEAN_LENGTH, rng)
        values = np.linalg.cholesky(covariance(graph)) @ rng.standard_normal((ENTITIES, FEATURES))
        values[0, 0] = np.nan
        found.append((graph, Sweeper(from_features(values, 2), THETA, MEAN_LENGTH)))
    return found


def statistics(graph):
    own, between = graph.lengths[: ENTITIES + 1], used_edges(graph)[1]
    sizes = np.bincount(graph.cluster)
    logs = np.log(own).sum(), np.log(between).sum(), (np.log(between) ** 2).sum()
    return graph.size[3], sizes @ sizes, own.sum(), own[-1], between.sum(), *logs


def assert_invariant(shape, tries, beta, count, passes):
    rng, changes, accepted = np.random.default_rng(1), [], 0
    for start, sweeper in problems(shape, count):
        graph, sweeper.tries, sweeper.counts[:] = start.copy(), np.array(tries), 0
        likelihoods = sweeper.run(graph, np.full(passes, beta), rng)
        assert likelihoods[-1] == pytest.approx(sweeper.run(graph, np.empty(0), rng)[0])
        changes.append([*np.subtract(statistics(graph), statistics(start)), beta * (likelihoods[-1] - likelihoods[0])])
        accepted += sweeper.counts[:, 1].sum()
    assert accepted > count
    for number, change in enumerate(np.transpose(changes)):
        assert_mean(change, 0, f"the change in statistic {number}")


@pytest.mark.parametrize("shape", [*SHAPES, Shape(GRID, 3), Shape(CYLINDER, 3)])
def test_a_pass_keeps_the_posterior(shape):
    assert_invariant(shape, [1, 3, 1, 6, 3, 20, 6], 0.5, 200, 6)


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES)
def test_each_move_keeps_the_prior_and_the_posterior(shape):
    for move in MOVES:
        tries = [{"stretch": 2, "split_merge": 50}.get(name, 12) * (name == move) for name in MOVES]
        for beta in (0.0, 0.5):
            assert_invariant(shape, tries, beta, 800, 3)

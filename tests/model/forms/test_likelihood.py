import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.forms import Structure, covariances, dense_log_likelihood
from thali.model.forms.data import from_features, from_similarities, from_table, scale_of
from thali.model.forms.graph import covariance
from thali.model.forms.prior import Shape, draw_graph, list_shapes
from thali.model.forms.sweeper import Sweeper


def compiled(graph, data):
    return Sweeper(data, 0.5, 0.4).run(graph, np.empty(0), np.random.default_rng(0))[0]


def dense(graph):
    return covariances(Structure.of(graph), graph.lengths[None])[0]


@settings(deadline=None, max_examples=150)
@given(st.integers(3, 24), st.integers(1, 30), st.sampled_from([0, 0.05, 0.6]), st.floats(0.05, 1), st.integers(0, 999))
def test_the_sparse_likelihood_is_the_dense_one(entities, features, missing, theta, seed):
    rng, shapes = np.random.default_rng(seed), list_shapes(entities)
    graph = draw_graph(shapes[rng.integers(len(shapes) if seed % 2 else 5)], entities, theta, 0.4, rng)
    graph.lengths[entities] += 0.05  # or the dense inverse would be the less exact
    values = np.where(rng.random((entities, features)) < missing, np.nan, rng.normal(size=(entities, features)))
    assert covariance(graph) == pytest.approx(dense(graph))
    assert compiled(graph, from_features(values)) == pytest.approx(dense_log_likelihood(dense(graph), values), abs=1e-6)


@pytest.mark.parametrize("shape", [Shape(3), Shape(4, 2), Shape(4, 17), Shape(5, 2), Shape(5, 12), Shape(5, 25)])
def test_the_largest_structures_fit_the_working_arrays(shape):
    rng = np.random.default_rng(0)
    graph, values = draw_graph(shape, 150, 1.0, 0.01, rng), rng.normal(size=(150, 2))
    graph.lengths[150] = 0.5
    assert graph.size[3] > 200
    assert compiled(graph, from_features(values)) == pytest.approx(dense_log_likelihood(dense(graph), values))


def test_a_table_is_scored_in_its_own_units():
    rng = np.random.default_rng(1)
    graph, values = draw_graph(Shape(2), 6, 0.5, 0.4, rng), 70 + 9 * rng.normal(size=(6, 20))
    values[2, :7] = np.nan
    scale = scale_of(values)
    assert np.nanmean(((values - scale.centre) / scale.unit) ** 2, axis=1).max() == pytest.approx(1)
    expected = dense_log_likelihood(dense(graph) * scale.unit**2, values - np.nanmean(values))
    assert compiled(graph, from_table(values, 1)) == pytest.approx(expected)
    assert compiled(graph, from_table(values, 0.25)) == pytest.approx(expected / 4)


def test_similarities_count_as_the_features_whose_covariance_they_are():
    rng = np.random.default_rng(2)
    graph, values = draw_graph(Shape(1), 6, 0.5, 0.4, rng), rng.normal(size=(6, 40))
    values /= np.sqrt((values**2).mean(1).max())
    data = from_similarities(7 * values @ values.T, 40)
    assert compiled(graph, data) == pytest.approx(dense_log_likelihood(dense(graph), values))

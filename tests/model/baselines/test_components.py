import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm
from sklearn import decomposition

from tests.support.objects import learn, predict, table
from thali.model import Column, Objects, SettingError
from thali.model.baselines import ICA, PCA


def test_pca_is_scikit_learns_probabilistic_pca():
    images = PCA(3).simulate((40, 2, 4), np.random.default_rng(0)).values
    train, items = images[:30], images[30:]
    # scikit-learn divides by n − 1, where the maximum of the likelihood divides by n.
    shrunk = train.mean(0) + (train - train.mean(0)) * np.sqrt(29 / 30)
    expected = decomposition.PCA(2).fit(shrunk.reshape(30, -1)).score_samples(items.reshape(10, -1))
    assert predict(PCA(2, 1e-6), Objects(train), Objects(items)) == pytest.approx(expected)


@pytest.mark.parametrize("model", [PCA(1, 0.3), PCA(2), ICA(1, 0.3), ICA(2)])
def test_the_density_integrates_to_one(model):
    train = Objects(np.random.default_rng(1).uniform(-1, 1, (12, 1, 2)) @ [[1, 0.8], [0, 0.7]])
    axis, step = np.linspace(-6, 6, 81, retstep=True)
    grid = np.array(list(itertools.product(axis, axis)))[:, None]
    assert np.exp(predict(model, train, Objects(grid))).sum() * step**2 == pytest.approx(1, abs=1e-3)


def test_ica_finds_independent_parts_and_always_the_same_ones():
    parts, owners = np.kron(np.eye(3), np.ones(4)), np.array(list(itertools.product((0, 1), repeat=3)))
    train = Objects((owners @ parts).reshape(8, 3, 4))
    found, again = (learn(ICA(5), train, seed=seed).best_features for seed in (0, 1))
    assert sorted((2 * found.images).round(3).reshape(3, -1).tolist()) == sorted(parts.tolist())
    assert sorted(found.owners.tolist()) == sorted(owners.T.tolist())
    assert np.array_equal(found.images, again.images)


@pytest.mark.parametrize("kind", [PCA, ICA])
def test_components_that_vary_equally_are_dropped_together(kind):
    # Four objects with one pixel each have three equal components. Without them each pixel has a variance of 3/16.
    train, items = Objects(np.eye(4)[:, None]), np.random.default_rng(0).random((5, 1, 4))
    expected = norm.logpdf(items, 1 / 4, np.sqrt(3 / 16)).sum((1, 2))
    assert predict(kind(2), train, Objects(items)) == pytest.approx(expected)
    assert len(learn(kind(3), train).best_features.images) == 3


@pytest.mark.parametrize("model", [PCA(4), PCA(7), ICA(4), ICA(7)])
def test_the_order_of_balanced_objects_changes_nothing(model):
    rng = np.random.default_rng(0)
    images, items = np.kron(np.eye(8), np.ones(2)).reshape(8, 4, 4), Objects(rng.random((5, 4, 4)))
    one, other = Objects(images), Objects(rng.permutation(images))
    assert predict(model, one, items) == pytest.approx(predict(model, other, items), rel=1e-3)
    first, second = (learn(model, train).best_features.images for train in (one, other))
    assert first == pytest.approx(second, abs=1e-3)


@pytest.mark.parametrize("model", [PCA(), ICA()])
def test_labels_are_predicted_and_left_out_of_the_features(model):
    train = Objects(np.eye(2)[[0, 0, 1, 1], None], labels=np.array([0, 0, 1, 1]), categories=("a", "b"))
    chances = np.exp(predict(model, train, replace(train, labels=np.array([0, 1, 0, 1]))))
    assert chances[0] + chances[1] == pytest.approx(1)
    assert min(chances[0], chances[3]) > 0.9
    assert learn(model, train).best_features.images.shape == (1, 1, 2)


@pytest.mark.parametrize("model", [PCA(), ICA()])
def test_one_object_gives_no_components(model):
    one = Objects(np.ones((1, 2, 2)))
    assert predict(model, one, one) == pytest.approx(-2 * np.log(2 * np.pi * 0.1**2))


def test_columns_that_cannot_be_used_are_named():
    with pytest.raises(SettingError, match="model=ica cannot take missing entries, and column 'c1'"):
        learn(ICA(), table([[0, np.nan]]))
    with pytest.raises(SettingError, match="column 'shape' is categorical"):
        learn(PCA(), table([[2]], (Column("shape", "categorical"),)))

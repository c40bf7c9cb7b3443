"""A model's batch of settings against the same settings one at a time."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from thali.model import Column, Inference, LocalMAP, Objects
from thali.model.baselines import Exemplar
from thali.model.functions import GaussianProcess
from thali.model.mixtures import CRPMixture, RescorlaWagner

COUNT = 4
seeds = given(st.integers(0, 2**32))
few = settings(derandomize=True, max_examples=12, deadline=None)


def table(rng, rows, continuous=True, levels=3):
    values = np.column_stack([rng.integers(size, size=rows) for size in (2, levels, 3, 2)]).astype(float)
    values[:, 3] += continuous * rng.normal(size=rows)
    values[rng.random(values.shape) < 0.1] = np.nan
    target, third = Column("t", "categorical", tuple("xyz"[:levels])), Column("b", "categorical", tuple("uvw"))
    columns = (Column("a"), target, third, Column("c", "continuous" if continuous else "binary"))
    return Objects(values, kind="table", columns=columns, targets=(1,))


def each(model, batch):
    return [replace(model, **{name: values[i].tolist() for name, values in batch.items()}) for i in range(COUNT)]


def solved(model, train, inference):
    sampler = model.infer(train, inference)
    return sampler.collect(sampler.advance(sampler.init(np.random.default_rng(0)), sampler.steps))


def assert_forecasts_agree(model, train, batch, inference=Inference()):  # noqa: B008
    expected = [solved(own, train, inference).forecasts for own in each(model, batch)]
    found = model.batch_forecasts(train, inference, list(batch))(batch)
    assert np.exp(found) == pytest.approx(np.exp(expected), rel=1e-9, abs=1e-30)


def assert_predictions_agree(model, train, test, batch, field="log_probability"):
    expected = [getattr(own.predict(train, [{}], test, True, None), field)[0] for own in each(model, batch)]
    found = model.batch_predictions(train, test, Inference(), True, list(batch))(batch)
    assert found == pytest.approx(np.array(expected), rel=1e-7, abs=1e-9)


def some_of(rng, **ranges):
    names = rng.permutation(list(ranges))[: rng.integers(1, len(ranges) + 1)]
    return {name: np.exp(rng.uniform(*np.log(ranges[name]), COUNT)) for name in names}


@few
@seeds
def test_the_exemplar_model(seed):
    rng = np.random.default_rng(seed)
    batch = some_of(rng, specificity=(0.1, 12), background=(0.01, 10), decay=(0.001, 2))
    batch |= {"attention": rng.dirichlet(np.ones(3), COUNT)} if seed % 2 else {}
    model, train = Exemplar(attention=[1, 2, 0.5] if seed % 3 else None), table(rng, 25)
    assert_forecasts_agree(model, train, batch)
    assert_predictions_agree(model, train, table(rng, 12), batch)


def test_the_exemplar_model_on_images_whose_similarities_underflow():
    rng = np.random.default_rng(0)
    images = np.repeat(rng.random((4, 40, 40)) < 0.5, 3, 0) ^ (rng.random((12, 40, 40)) < 0.2)
    train = Objects(images.astype(np.uint8), labels=np.arange(12) // 6, categories=("a", "b"))
    batch = {"specificity": np.array([0.1, 1, 2, 9])}
    assert_forecasts_agree(Exemplar(decay=0.3), train, batch)
    assert_predictions_agree(Exemplar(decay=0.3), train, replace(train, labels=np.arange(12) % 3 - 1), batch)


@few
@seeds
def test_local_map(seed):
    rng = np.random.default_rng(seed)
    batch = some_of(rng, alpha=(0.1, 30), beta=(0.02, 2), target_beta=(0.02, 2))
    inference = Inference(LocalMAP(ties=("oldest", "newest")[seed % 2]))
    assert_forecasts_agree(CRPMixture(), table(rng, 40, continuous=False), batch, inference)


@few
@seeds
def test_rescorla_wagner(seed):
    rng = np.random.default_rng(seed)
    batch = some_of(rng, learning_rate=(0.01, 1), extinction_rate=(0.01, 1), initial=(0.01, 1), floor=(0.001, 0.2))
    assert_forecasts_agree(RescorlaWagner(), table(rng, 30, levels=2), batch)


@pytest.mark.parametrize("kernel", ["se", "linear", "2*periodic+matern32@3", "polynomial|se*linear|matern52"])
def test_gaussian_processes(kernel):
    rng, model = np.random.default_rng(0), GaussianProcess(kernel)
    train, test = (model.simulate((rows, 3), rng) for rows in (9, 5))
    batch = {name: rng.uniform(0.3, 2, COUNT) for name in ("length_scale", "period", "amplitude", "noise")}
    assert_predictions_agree(model, train, test, batch | {"degree": np.array([1, 2, 3, 2])}, "mean")
    assert_predictions_agree(model, train, test, {"noise": batch["noise"]}, "mean")

import numpy as np
from scipy.stats import gamma

from tests.support.features.helpers import finish
from tests.support.montecarlo import assert_counts, assert_mean
from thali.model import Inference
from thali.model.partitions.conjugate import simulate_column


def infer(model, objects, settings, seed=0, **inference):
    return finish(model.infer(objects, Inference(settings, **inference)), seed)


def simulate_rows(columns, labels_by_column, rng):
    return np.column_stack([simulate_column(columns, j, labels, rng) for j, labels in enumerate(labels_by_column)])


def assert_gamma(values, shape, rate):
    quantiles = gamma.cdf(values, shape, scale=1 / rate)
    assert_counts(np.bincount((quantiles * 4).astype(int), minlength=4), len(values), np.full(4, 0.25))
    assert_mean(quantiles, 0.5, within=0.06)

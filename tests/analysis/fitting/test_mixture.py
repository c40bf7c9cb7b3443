"""The density of a proposal, and the memory that a long search needs for it."""

import tracemalloc

import numpy as np
import pytest
from scipy.stats import multivariate_t

from thali.analysis.fitting import mixture
from thali.analysis.fitting.importance import Effort, Explorer
from thali.analysis.fitting.mixture import FREEDOM, TILE, Mixture


@pytest.mark.parametrize("points", [1, TILE, 2 * TILE, 3 * TILE + 1])
def test_the_density_is_right_however_the_points_fall_into_blocks(points, monkeypatch):
    monkeypatch.setattr(mixture, "AT_ONCE", 1)
    rng = np.random.default_rng(0)
    counts, centres, z = np.arange(1, 6), rng.standard_normal((5, 3)), rng.standard_normal((points, 3))
    factors = np.tril(rng.uniform(0.5, 1, (5, 3, 3)))
    right = sum(
        count * multivariate_t(centre, factor @ factor.T, FREEDOM).pdf(z)
        for count, centre, factor in zip(counts, centres, factors, strict=True)
    )
    np.testing.assert_allclose(Mixture(counts, centres, factors).density(z), right, rtol=1e-9)


def test_a_long_search_does_not_hold_every_stage_at_every_point():
    """No power of the likelihood reaches 2, so it takes all its stages."""
    dimensions, effort = 8, Effort(stage=600, enough=8000, most=12_000, stages=50, power=2.0)

    def evaluate(z):
        return -0.5 * (z**2).sum(1, keepdims=True)

    explorer = Explorer(evaluate, dimensions, effort, np.random.default_rng(0))
    tracemalloc.start()
    try:
        explorer.measure(evaluate)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert len(explorer.z) > effort.stages * effort.stage
    assert peak < 80e6  # 50 stages of 18 components, at 4,000 points, are 230 MB in one array

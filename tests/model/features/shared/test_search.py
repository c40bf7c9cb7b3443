"""The search for a start, where there are too many features to refactor."""

import numpy as np
import pytest

from thali.model import MCMC, Inference, Objects
from thali.model.features import IBP
from thali.model.features.shared import search


def strokes(count, rng):
    """Blurred random walks, which no small set of features explains."""
    images = np.zeros((count, 16, 16), np.uint8)
    for image in images:
        for row, column in (rng.integers(4, 12, 2) + rng.integers(-1, 2, (25, 2)).cumsum(0)).clip(0, 14):
            image[row : row + 2, column : column + 2] = 1
    return images


@pytest.mark.slow
def test_annealing_finds_a_better_start_among_many_features(monkeypatch):
    rng = np.random.default_rng(0)
    kernel = IBP(epsilon=0.01, lam=0.9, theta=0.03).infer(Objects(strokes(500, rng)), Inference(MCMC())).kernel

    def settled():
        return [kernel.run(kernel.start(rng), np.ones(30), rng).traces["log_joint"][-1] for _ in range(2)]

    annealed = settled()
    monkeypatch.setattr(search, "MANY_FEATURES", np.inf)
    assert min(annealed) > max(settled()) + 100

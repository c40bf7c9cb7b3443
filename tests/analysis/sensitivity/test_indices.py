"""The estimators, against indices that are known in closed form."""

import numpy as np
import pandas as pd
import pytest
from SALib.analyze import sobol

from tests.support.ishigami import FIRST_ORDER, TOTAL, VARIANCE, ishigami
from thali.analysis.fitting.bounds import Bounds
from thali.analysis.sensitivity.design import Design
from thali.analysis.sensitivity.indices import morris_indices, sobol_indices

KEYS = ["x1", "x2", "x3", "idle"]


def points(method, size, seed=0):
    design = Design(dict.fromkeys(KEYS, Bounds(-np.pi, np.pi)), [method], size, size)
    return design, pd.DataFrame(design.cells(seed))


def noisy_ishigami(size, seed, noise, deciding=KEYS):
    """Points with the same seed and `deciding` parameters share a task, and so their noise."""
    design, cells = points("sobol", size, seed)
    task = cells.groupby([*deciding, "seed"]).ngroup()
    error = np.random.default_rng(seed).normal(0, noise, len(cells))[task]
    return (ishigami(cells.x1, cells.x2, cells.x3).to_numpy() + error)[design.places()["sobol"]]


def errors_off(found, name, truth):
    return np.abs(found[name] - truth) / ((found[f"{name}_high"] - found[f"{name}_low"]) / 3.92 + 1e-12)


def test_without_noise_they_are_salibs():
    values = noisy_ishigami(128, 0, 0)
    found, plain = sobol_indices(values), sobol.analyze(points("sobol", 4)[0].problem, values[:, :-1].ravel(), False)
    assert found["noise_share"] == 0 and np.allclose(found["total"], plain["ST"])
    assert np.allclose(found["first_order"], plain["S1"], atol=0.005)  # SALib centres on a few more points


@pytest.mark.parametrize("deciding", [KEYS, ["x1"], []])
def test_noise_is_measured_and_taken_out_whichever_points_share_tasks(deciding):
    found = sobol_indices(noisy_ishigami(1024, 1, 3, deciding))
    assert errors_off(found, "noise_share", 9 / (9 + VARIANCE)) < 4
    assert errors_off(found, "first_order", [*FIRST_ORDER, 0]).max() < 4
    assert errors_off(found, "total", [*TOTAL, 0]).max() < 4
    assert np.max(found["total_high"] - found["total_low"]) < 0.3 < found["total_with_noise"][-1]


@pytest.mark.slow
def test_the_intervals_cover():
    found = [sobol_indices(noisy_ishigami(64, seed, 2)) for seed in range(50)]
    for name, truth in {"first_order": [*FIRST_ORDER, 0], "total": [*TOTAL, 0]}.items():
        covered = np.mean([(one[f"{name}_low"] <= truth) & (truth <= one[f"{name}_high"]) for one in found])
        assert covered > 0.95 - 3 * np.sqrt(0.95 * 0.05 / 50)


def test_pure_noise_and_constants_get_no_indices():
    noise = sobol_indices(np.random.default_rng(0).normal(size=(64, 7)))
    assert noise["noise_share_high"] == 1 and "total" not in noise
    assert sobol_indices(np.full((8, 7), 0.1) + 1e-15 * np.eye(8, 7)).keys() == {"n_samples", "mean", "sd"}


def test_morris_gives_a_lines_slopes_and_the_size_of_noise():
    design, cells = points("morris", 400)
    places, units = design.places()["morris"], Bounds(-np.pi, np.pi).unit(cells[KEYS])
    line = units @ [3, -2, 1, 0]
    exact = morris_indices(design, units[places], line[places])
    assert np.allclose(
        [exact["mu"], exact["mu_star"], exact["sigma"]], [[3, -2, 1, 0], [3, 2, 1, 0], [0] * 4], atol=1e-4
    )
    noisy = morris_indices(design, units[places], np.random.default_rng(0).normal(line, 0.1)[places])
    expected = 1.5 * 0.1 * 2 / np.sqrt(np.pi)  # E|N(0, 2σ²)| over the step; 400 such have a relative error of 3.8%
    assert np.allclose([noisy["mu_star_noise"], noisy["mu_star"][-1]], expected, rtol=0.15)


@pytest.mark.parametrize("method", ["sobol", "morris"])
def test_a_larger_design_begins_with_the_smaller(method):
    small, large = points(method, 8)[1], points(method, 16)[1]
    assert small.equals(large.head(len(small))) and not small[KEYS].equals(points(method, 8, seed=1)[1][KEYS])

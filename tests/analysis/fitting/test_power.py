"""Power from one pool, against experiments that are each simulated afresh. People are measured with normal noise."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtri

from tests.support.fitting.populations import as_fit, excludes_zero, groups, model_with, posterior_draws
from tests.support.fitting.worlds import CHOICE
from thali.analysis.fitting.power import experiment_design, power_table, true_ranks
from thali.analysis.fitting.regression import regress
from thali.analysis.fitting.search import Power, Search
from thali.analysis.fitting.stand_ins import assign_sessions


def pool_of(real, members, effect, size, experiments=20, name="arm"):
    """The real people's file is sorted by arm."""
    table = pd.DataFrame({"participant": range(real), f"covariate.{name}": groups(2 * np.arange(real) // real)})
    search = Search((), CHOICE, participants=members, power=Power((effect,), (size,), experiments, 0.5))
    return search, assign_sessions(table, members, 1, in_proportion=True)


@pytest.mark.parametrize("real", [40, 120, 200, 700])
@pytest.mark.parametrize("terms", [["arm"], ["score", "group"]])
def test_an_experiment_has_the_studys_proportions(real, terms):
    search, table = pool_of(real, 300, 0.5, 50)
    design, _ = experiment_design(search, model_with(*terms), table, 50)
    assert design.means[:, 0, -1].sum() == pytest.approx(0)


def test_a_real_covariate_is_not_replaced_by_the_made_up_one():
    assert [name for name in pool_of(4, 8, 0.5, 4, name="Group")[1] if "roup" in name] == ["covariate.Group"]


@pytest.mark.slow
def test_a_group_that_is_measured_worse_costs_power():
    rng, (search, table), model = np.random.default_rng(0), pool_of(10, 3000, 0.9, 40, 300), model_with("arm")
    errors = np.where(table["covariate.arm"] == "a", 0.1, 2)[:, None]
    draws = posterior_draws(rng.normal(ndtri(true_ranks(search, model, table)), errors), errors, rng, 200)
    found = power_table(search, model, table, list(map(as_fit, draws))).iloc[0]
    design, arm = experiment_design(search, model, table, 40)[0], np.arange(40)[:, None] >= 20
    hits, errors = [], np.where(arm, 2, 0.1)
    for _ in range(300):
        measured = rng.normal(rng.normal(0.9 * (arm - 0.5), 1), errors)
        regression = regress(design, posterior_draws(measured, errors, rng, 200), rng, 300)
        hits.append(excludes_zero(regression.coefficients(design.blocks[0])[:, 1]))
    assert found["power"] == pytest.approx(np.mean(hits), abs=3.3 * np.sqrt(2 * 0.25 / 300))

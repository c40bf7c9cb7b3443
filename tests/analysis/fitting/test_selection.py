"""Random-effects model selection against the package groupBMC, and against cases whose answers are plain."""

import numpy as np
import pandas as pd
import pytest
from groupBMC.groupBMC import GroupBMC
from scipy.stats import beta

from thali.analysis.fitting.selection import selection_tables


def tables(logs):
    frame = pd.DataFrame(logs).rename_axis(index="participant", columns="model").stack().rename("log_evidence")
    rows = frame.reset_index().sample(frac=1, random_state=0)
    frequencies, probabilities = selection_tables(rows)
    return frequencies.sort_values("model"), probabilities.sort_index().to_numpy().reshape(np.shape(logs))


@pytest.mark.parametrize(("people", "models", "gap"), [(3, 2, 1), (12, 2, 0.3), (20, 3, 2), (60, 6, 5), (40, 4, 40)])
def test_it_agrees_with_group_bmc(people, models, gap):
    rng = np.random.default_rng(people)
    logs = rng.normal(-200, 50, (people, 1)) + gap * (rng.normal(size=(people, models)) + rng.normal(0, 0.4, models))
    theirs = GroupBMC(logs.T, max_iter=10_000, tolerance=1e-12).get_result()
    found, probabilities = tables(logs)
    assert found["frequency"].to_numpy() == pytest.approx(theirs.frequency_mean, abs=1e-4)
    assert found["exceedance"].to_numpy() == pytest.approx(theirs.exceedance_probability, abs=2e-4)
    assert found["protected_exceedance"].to_numpy() == pytest.approx(theirs.protected_exceedance_probability, abs=2e-4)
    assert probabilities == pytest.approx(theirs.attribution.T, abs=1e-4)


def test_where_each_persons_model_is_certain_the_frequency_is_a_beta():
    found, probabilities = tables(np.where(np.arange(500)[:, None] < 270, [0, -5000], [-5000, 0]))
    first, posterior = found.iloc[0], beta(270.5, 230.5)
    assert (first["low"], first["high"]) == pytest.approx(posterior.interval(0.95))
    assert first["exceedance"] == pytest.approx(posterior.sf(0.5), abs=1e-4)
    assert 0.5 < first["protected_exceedance"] < 0.6  # 270 to 230 is much what equal frequencies would give
    assert probabilities.sum(0) == pytest.approx([270, 230])

"""The evidences that the experiment `structure` compares must be probabilities of the same entries."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from tests.support.pipeline.helpers import prepare


def log_evidence(spec, values, rng):
    settings = replace(spec.inference.sampler, sweeps=20, burn_in=10, init="prior", evidence=3000)
    train = replace(spec.train, values=values, names=spec.train.names[:2], columns=spec.train.columns[:2])
    sampler = spec.model().infer(train, replace(spec.inference, sampler=settings))
    return sampler.collect(sampler.advance(sampler.init(rng), sampler.steps)).estimates["log_evidence"]


@pytest.mark.slow
@pytest.mark.parametrize("model", ["crp_mixture", "crosscat", "ibp"])
def test_each_evidence_sums_to_one_over_the_entries_that_are_not_hidden(model, tmp_path):
    """Were the hidden entry scored as a 0, the sum would be about a half."""
    (tmp_path / "table.csv").write_text("a,b,c\n0,1,1\n1,0,1\n1,1,0\n0,0,1\n", encoding="utf-8")
    spec = prepare("experiment=structure", f"data.path={tmp_path / 'table.csv'}", f"model={model}").plan.tasks[0].spec
    rng = np.random.default_rng(0)
    tables = [np.reshape([*seen, np.nan], (2, 2)) for seen in product([0, 1], repeat=3)]
    assert sum(np.exp(log_evidence(spec, table, rng)) for table in tables) == pytest.approx(1, abs=0.15)

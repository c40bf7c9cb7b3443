import numpy as np
import pytest

from tests.support.analysis.runs import Task, make_batch
from thali.analysis.summary.arviz import to_arviz

DRAWS = np.random.default_rng(0).normal(size=(2, 3, 30))
TASKS = [
    Task(cell, chain, traces={"alpha": DRAWS[cell, chain]}, estimates={"log_evidence": -3.0})
    for cell, chain in np.ndindex(2, 3)
]


def test_draws_keep_their_chain_numbers():
    tasks = [*TASKS[:4], Task(1, 1, status="failed"), TASKS[5], Task(1, 0, variant="other", traces={"alpha": [9]})]
    posterior = to_arviz(make_batch(tasks), 1, "only")["posterior"]
    assert list(posterior.data_vars) == ["alpha"]
    assert posterior["alpha"].dims == ("chain", "draw")
    assert posterior["chain"].values.tolist() == [0, 2]
    assert np.array_equal(posterior["alpha"], DRAWS[1, [0, 2]])


def test_an_unknown_condition_is_named():
    with pytest.raises(ValueError, match="'other' in cell 0"):
        to_arviz(make_batch(TASKS), 0, "other")

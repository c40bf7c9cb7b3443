"""The strengths of arguments about a Gaussian property, against simulation and closed forms."""

import numpy as np
import pytest

from tests.support.arguments import arguments, counted, pooled
from thali.core.validate import SettingError
from thali.model.induction import gaussian_strengths

LISTED = [
    ([0], [], [1]),
    ([0, 1], [], [2]),
    ([3], [4], [5]),
    ([0, 2, 4], [1], [3]),
    ([1, 2, 3], [], range(6)),
    ([5], [0], [2, 3, 5]),
    ([1], [0], [0, 2]),
]


@pytest.mark.parametrize("rank", [3, 8])
def test_strengths_are_shares_of_simulated_properties(rank):
    rng = np.random.default_rng(rank)
    factors = rng.normal(size=(3, 6, rank)) + np.array([0.3, 0.8, 2.0])[:, None, None]
    properties = np.vstack([rng.normal(size=(100_000, rank)) @ factor.T > 0 for factor in factors])
    expected, error = counted(properties, LISTED)
    found = gaussian_strengths(factors @ factors.transpose(0, 2, 1), arguments(6, LISTED), rng)
    allowed = 4.5 * np.hypot(error, expected * found.error[0]) + 1e-4
    assert (np.abs(pooled(found.log_probability) - expected) < allowed).all()
    assert not found.error[:, :3].any()


@pytest.mark.parametrize("entities", [10, 40])
def test_the_error_is_honest_where_the_answer_is_known(entities):
    """With all correlations 1/2, n entities have the property with probability 1 / (n + 1)."""
    covariances, test = np.eye(entities)[None] + 1, arguments(entities, [([0, 1, 2], [], range(entities))])
    runs = [gaussian_strengths(covariances, test, np.random.default_rng(seed)) for seed in range(4)]
    misses = np.array([run.log_probability.item() for run in runs]) - np.log(4 / (entities + 1))
    errors = np.array([run.error.item() for run in runs])
    assert errors.max() < 0.01
    assert 0.1 < np.sqrt(np.mean((misses / errors) ** 2)) < 3


def test_identical_entities_share_every_property():
    same, rng = np.full((1, 5, 5), 0.3), np.random.default_rng(0)
    found = gaussian_strengths(same, arguments(5, [([0], [], [1]), ([0], [], range(5)), ([], [0], [1])]), rng)
    assert pooled(found.log_probability) == pytest.approx([1, 1, 0])
    with pytest.raises(SettingError, match="premises of the argument '0' are impossible"):
        gaussian_strengths(same, arguments(5, [([0], [1], [2])]), rng)

"""The similarity-coverage and raw-covariance models."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from tests.support.arguments import arguments, counted, pooled
from tests.support.features.helpers import finish
from thali.model import Arguments, Column, Inference, Objects, SettingError
from thali.model.baselines import RawCovariance, SimilarityCoverage
from thali.model.baselines.similarity_coverage import similarities
from thali.model.data_table import binary_columns

VALUES = (np.random.default_rng(0).random((5, 12)) < 0.5).astype(float)
TRAIN = Objects(VALUES, tuple("abcde"), "table", binary_columns(12))
LISTED = [([0], [], [1]), ([0, 3], [], [2]), ([1, 2], [], range(5))]


def strengths(model, test):
    draws = finish(model.infer(TRAIN, Inference()), 0).draws
    return pooled(model.predict(TRAIN, draws, test, True, np.random.default_rng(0)).log_probability)


@pytest.mark.parametrize(("measure", "metric"), [("matching", "hamming"), ("jaccard", "jaccard")])
def test_similarity_and_coverage_by_their_definition(measure, metric):
    alike, category = 1 - cdist(VALUES > 0, VALUES > 0, metric), [[0, 1, 4], range(5), range(5)]
    test = Arguments.of(arguments(5, LISTED))._replace(category=np.array([np.isin(range(5), own) for own in category]))

    def covered(premises, members):
        return sum(max(alike[premise, member] for premise in premises) for member in members) / len(members)

    expected = [
        0.7 * covered(premises, conclusion) + 0.3 * covered(premises, own)
        for (premises, _, conclusion), own in zip(LISTED, category, strict=True)
    ]
    assert strengths(SimilarityCoverage(0.7, measure), test.as_test(("1", "2", "3"))) == pytest.approx(expected)


def test_similarity_takes_any_column_and_skips_missing_entries():
    columns = (
        Column("hue", "categorical", ("r", "g", "b")),
        Column("size", "continuous"),
        Column("same", "continuous"),
    )
    train = Objects(np.array([[0, 0.1, 7], [2, 0.2, 7], [np.nan, 0.5, np.nan]]), kind="table", columns=columns)
    assert similarities(train, "matching")[0] == pytest.approx([1, (0 + 0.75 + 1) / 3, 0])
    assert similarities(train, "matching")[1, 2] == pytest.approx(0.25)


def test_a_raw_covariance_property_is_a_random_blend_of_the_features():
    blends = np.random.default_rng(1).normal(size=(200_000, 12)) @ (VALUES - VALUES.mean()).T
    expected, error = counted(blends > 0, LISTED)
    assert (np.abs(strengths(RawCovariance(), arguments(5, LISTED)) - expected) < 4.5 * error).all()


def test_what_they_cannot_judge_is_refused():
    with pytest.raises(SettingError, match="lacks the property, and the argument '0' has one"):
        SimilarityCoverage().check_test(TRAIN, arguments(5, [([0], [1], [2])]))
    with pytest.raises(SettingError, match="judges only arguments"):
        RawCovariance().check_test(TRAIN, TRAIN)
    with pytest.raises(SettingError, match="the entity 'b' has no entry"):
        RawCovariance().infer(Objects(np.array([[0, 1], [np.nan, np.nan]]), ("a", "b"), "table"), Inference())

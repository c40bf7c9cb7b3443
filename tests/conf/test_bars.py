from importlib.resources import files

import numpy as np
import pytest
import yaml

from tests.support.pipeline.helpers import FILES
from thali.pipeline.study import builtin_studies, load_study

TRAINING = {
    "unitized": [(2, 4), (17, 19), (8, 10), (23, 25), (14, 16), (5, 7), (20, 22), (11, 13)],
    "separate": [(2, 4), (11, 16), (4, 20), (5, 8), (8, 17), (14, 17), (14, 20), (5, 16)],
}
ITEMS = {
    "seen_both": (2, 4),
    "seen_unit": (20, 22),
    "seen_sep": (8, 17),
    "new_unit": (29, 31),
    "new_sep": (4, 13),
    "one_bar": (8,),
    "unit_plus_bar": (1, 3, 30),
    "three_bars": (18, 22, 30),
    "diagonal": (),
}


def draw(columns):
    image = np.zeros((10, 35), np.uint8)
    image[[0, 9]] = 1
    rows = np.arange(1, 9)
    for column in columns or (10 + rows, 23 + rows):
        image[rows, column] = 1
    return image


@pytest.mark.parametrize("name", [name for name in builtin_studies() if name not in FILES])
def test_built_in_studies_load_and_give_credit(name):
    study = load_study(name)
    assert study.name == name
    assert study.title and study.description and study.citation and study.effects


@pytest.mark.parametrize("name", sorted(set(FILES) - {"structure"}))
def test_studies_of_other_peoples_files_give_credit(name):
    study = yaml.safe_load((files("thali.conf") / "study" / name / "study.yaml").read_text(encoding="utf-8"))
    assert study["title"] and study["description"] and study["citation"]


@pytest.mark.parametrize("name", TRAINING)
def test_the_stimuli_are_the_published_ones(name):
    condition = load_study("bars").conditions[name]
    np.testing.assert_array_equal(condition.train.values, [draw(columns) for columns in TRAINING[name]])
    np.testing.assert_array_equal(condition.test.values, [draw(columns) for columns in ITEMS.values()])
    assert condition.test.names == tuple(ITEMS)


def test_each_mean_is_a_sum_of_whole_ratings_over_its_group():
    human = load_study("bars").human
    assert human.groupby("condition").n.agg(["size", "mean"]).to_dict("split")["data"] == [[9, 19], [9, 18]]
    totals = human["mean"] * human.n
    np.testing.assert_allclose(totals, totals.round(), atol=0.01)
    assert human.se.between(0.18, 0.46).all()

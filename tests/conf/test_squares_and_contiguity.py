"""The stimuli of two built-in studies are what their descriptions say."""

import numpy as np
import pytest

from tests.support.squares import SQUARES, square
from thali.pipeline.study import load_study

SQUARE_ITEMS = {
    "seen_both": (18, 0),
    "seen_rot": (18, 30),
    "seen_size": (12, 0),
    "new_rot": (18, 45),
    "new_size": (32, 0),
}


def bar_and_post():
    bar, post = np.zeros((2, 14, 15), np.uint8)
    bar[3:11, 2:13] = post[1:13, 7] = 1
    return {"whole_bar": bar, "broken_bar": bar & ~post, "post": post, "both": bar | post}


@pytest.mark.parametrize("name", SQUARES)
def test_the_squares_are_the_published_ones(name):
    condition = load_study("squares").conditions[name]
    np.testing.assert_array_equal(condition.train.values, [square(*shape) for shape in SQUARES[name]])
    np.testing.assert_array_equal(condition.test.values, [square(*shape) for shape in SQUARE_ITEMS.values()])
    assert condition.test.names == tuple(SQUARE_ITEMS)


@pytest.mark.parametrize(("name", "seen"), [("hidden", "both"), ("open", "broken_bar")])
def test_the_whole_bar_is_never_seen_alone(name, seen):
    condition, drawn = load_study("contiguity").conditions[name], bar_and_post()
    np.testing.assert_array_equal(condition.train.values, [drawn["post"]] * 4 + [drawn[seen]] * 4)
    np.testing.assert_array_equal(condition.test.values, [drawn[item] for item in condition.test.names])

"""The first refactoring that the search would try, on states whose fault is known."""

import numpy as np
import pytest

from tests.support.features import reference
from tests.support.features.helpers import dense, make_model, packed, pictures
from thali.model.features.shared.pixels import Pixels
from thali.model.features.shared.refactoring import refactorings

GROUPS = pytest.mark.parametrize("translations", ["none", "both", "both turned mirrored"])
BLANK = "/00000" * 3
STEM, LEFT, RIGHT = pictures(f"11100/10000{BLANK}", "00000/00000/11000/10000/11000", "00011/00001/00011/00000/00000")


def scatter(images, owned, translations, rng):
    """A state in which each object has all its features at one shift."""
    shifts = rng.integers(len(reference.list_shifts(translations, (5, 5))), size=len(owned[0]))
    return reference.State(np.where(owned, shifts, -1), np.array(images), translations, 1.0, 0.01, 0.99, 0.2)


def first_tried(state, objects):
    spec = make_model(state.translations, (5, 5)).spec()
    draw = next(refactorings(spec, Pixels(objects.reshape(len(objects), -1), (5, 5)), packed(state)))
    return dense(draw, (5, 5), state.translations)


def assert_explains(found, objects, owners):
    assert np.array_equal(reference.cover(found), objects)
    assert sorted(map(tuple, found.placement >= 0)) == sorted(map(tuple, owners))


@GROUPS
def test_a_feature_that_is_too_general_is_made_into_its_kinds(translations):
    kinds = np.arange(30) % 3 == np.arange(3)[:, None]
    whole = scatter([STEM, STEM | LEFT, STEM | RIGHT], kinds, translations, np.random.default_rng(0))
    objects, general = reference.cover(whole), whole._replace(placement=whole.placement.max(0)[None], images=STEM[None])
    assert_explains(first_tried(general, objects), objects, kinds)


@GROUPS
def test_pieces_that_many_objects_have_in_one_relation_are_made_one(translations):
    pieces = scatter([STEM, LEFT], np.ones((2, 30), bool), translations, np.random.default_rng(0))
    objects = reference.cover(pieces)
    assert_explains(first_tried(pieces, objects), objects, np.ones((1, 30), bool))


def test_where_nothing_promises_each_feature_is_left_out_from_the_least_owned():
    state = scatter([STEM, RIGHT], [np.arange(30) < 20, np.arange(30) >= 20], "both", np.random.default_rng(0))
    assert np.array_equal(first_tried(state, reference.cover(state)).images, STEM[None])


def test_noise_too_small_to_subtract_from_one_still_leads_to_the_kinds():
    kinds = np.arange(30) % 3 == np.arange(3)[:, None]
    whole = scatter([STEM, STEM | LEFT, STEM | RIGHT], kinds, "none", np.random.default_rng(0))
    general = whole._replace(placement=whole.placement.max(0)[None], images=STEM[None], epsilon=1e-20)
    assert_explains(first_tried(general, reference.cover(whole)), reference.cover(whole), kinds)

"""Transformations and the contiguity prior by themselves, and the combinations that are refused."""

import itertools

import numpy as np
import pytest

from tests.support.features import exact
from tests.support.features.general import CASES
from tests.support.montecarlo import assert_counts, assert_mean
from tests.support.squares import square
from thali.model import Inference, Objects, SettingError
from thali.model.features import IBP, TransformedIBP
from thali.model.features.shared.contiguity import draw_image, log_normaliser
from thali.model.transformations import Transformations, read_amounts


def every_placement(transformations, image):
    count = transformations.bounds(image.shape)[-1]
    placed = transformations.place(np.tile(image.ravel(), (count, 1)), image.shape, np.arange(count))
    return placed.reshape(count, *image.shape)


def test_wrapped_shifts_are_numbered_as_in_the_packed_engine():
    image = np.arange(1, 13).reshape(3, 4)
    rolled = [np.roll(image, shift, (0, 1)) for shift in itertools.product(range(3), range(4))]
    np.testing.assert_array_equal(every_placement(Transformations("both"), image), rolled)


def test_clipped_shifts_lose_what_leaves_the_frame():
    found = every_placement(Transformations("horizontal", "clip"), np.array([[1, 2, 3, 4]]))
    assert found[:, 0].tolist() == [[1, 2, 3, 4], [0, 1, 2, 3], [3, 4, 0, 0], [2, 3, 4, 0]]


def test_rotations_are_anticlockwise_and_come_before_the_shift():
    image = np.arange(1, 17).reshape(4, 4)
    turned = [np.roll(np.rot90(image, quarters), down, 0) for quarters in (0, 1, 3) for down in range(4)]
    np.testing.assert_array_equal(every_placement(Transformations("vertical", rotations=(0, 90, 270)), image), turned)


@pytest.mark.parametrize(("mirror", "flip"), [("left_right", np.fliplr), ("up_down", np.flipud)])
def test_an_image_is_mirrored_before_it_is_rotated(mirror, flip):
    image = np.arange(1, 17).reshape(4, 4)
    expected = [np.rot90(each, quarters) for quarters in (0, 1) for each in (image, flip(image))]
    np.testing.assert_array_equal(every_placement(Transformations(rotations=(0, 90), mirror=mirror), image), expected)


def test_squares_map_onto_squares():
    placing = Transformations(rotations=(30,), scales=read_amounts("scales", ["16/9", "2/3", 1]))
    turned, *scaled = every_placement(placing, square(18, 0))
    np.testing.assert_array_equal(scaled, [square(side, 0) for side in (18, 12, 32)])
    np.testing.assert_array_equal(turned, square(18, 30))


def test_an_unknown_kind_of_shift_or_edge_stands_for_no_other():
    with pytest.raises(KeyError, match="diagonal"):
        Transformations("diagonal").bounds((2, 2))
    with pytest.raises(ValueError, match="mirror"):
        every_placement(Transformations("both", "mirror"), np.eye(2))


def test_label_bits_stay_where_they_are():
    sources = Transformations("both", "clip", scales=(0.5,)).sources((2, 2), 6, np.arange(4))
    assert (sources[:, 4:] == [4, 5]).all()
    assert not np.isin(sources[:, :4], [4, 5]).any()


@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (4, 1), (3, 4)])
@pytest.mark.parametrize(("theta", "coupling"), [(0.3, 0.5), (0.5, 5.0), (0.001, 2.0)])
def test_the_normaliser_of_small_images(shape, theta, coupling):
    weights = exact.image_prior(shape, shape[0] * shape[1], theta, coupling)[1]
    assert log_normaliser(shape, theta, coupling) == pytest.approx(np.log(weights.sum()), abs=1e-9)


def whole_transfer_matrix(height, width, theta, coupling):
    within = exact.image_prior((1, width), width, theta, coupling)[1]
    weights, log_total = within, 0.0
    for _ in range(height - 1):
        for _ in range(width):
            weights = (np.exp(coupling * np.eye(2)) @ weights.reshape(2, -1)).T.ravel()
        log_total += np.log(weights.sum())
        weights = weights / weights.sum() * within
    return log_total + np.log(weights.sum())


# A coupling of 0.88 at θ = 0.5 is the critical point, where a low rank does worst.
@pytest.mark.parametrize(("theta", "coupling"), [(0.5, 0.88), (0.45, 0.6), (0.5, 2.0)])
def test_the_normaliser_where_the_rank_is_cut(theta, coupling):
    expected = whole_transfer_matrix(18, 15, theta, coupling)
    assert log_normaliser((15, 18), theta, coupling) == pytest.approx(expected, abs=1e-6)


@pytest.mark.slow
def test_a_higher_rank_changes_nothing_on_a_large_image():
    assert log_normaliser((38, 38), 0.5, 0.88) == pytest.approx(log_normaliser((38, 38), 0.5, 0.88, 24), abs=1e-5)


def test_images_are_drawn_from_the_contiguity_prior():
    rng, weights = np.random.default_rng(0), exact.image_prior((2, 3), 6, 0.4, 0.6)[1]
    drawn = np.array([draw_image((2, 3), 0.4, 0.6, rng).ravel() for _ in range(2000)])
    assert_counts(np.bincount(drawn @ 2 ** np.arange(6)[::-1], minlength=64), len(drawn), weights / weights.sum())


@pytest.mark.parametrize("part", ["contiguity", "types"])
def test_simulated_data_have_the_exact_evidence(part):
    model, shape, rng = CASES[part].model, (2, *CASES[part].objects.shape), np.random.default_rng(0)
    blank = [not model.simulate(shape, rng).values.any() for _ in range(1500)]
    assert_mean(blank, exact.evidence(model, np.zeros(shape, np.uint8)), "P(no ink)", within=0.06)


@pytest.mark.parametrize(
    ("key", "values"),
    [
        ("coupling", [-0.1, 6, np.nan, "1", None]),
        ("edges", ["mirror", None]),
        ("pi", [0, 1, None]),
        ("rotations", [[], "15", 15, [0, 360], [np.nan], [True], [[1]]]),
        ("scales", [[0], [-1, 1], ["1/0"], ["big"], ["1/2", 0.5], [np.inf]]),
    ],
)
def test_a_bad_value(key, values):
    for value in values:
        with pytest.raises(SettingError, match=rf"^model\.{key} "):
            TransformedIBP(**{key: value})


def test_unsupported_combinations_are_refused_by_name():
    with pytest.raises(SettingError, match=r"^model\.theta_prior .* model\.coupling"):
        IBP(coupling=1.0, theta_prior=[1, 1])
    with pytest.raises(SettingError, match=r"^model\.translations=both .* 21,660 transformations"):
        TransformedIBP(rotations="published", scales="published").infer(Objects(square(9, 0)[None]), Inference())

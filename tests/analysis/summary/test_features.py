import numpy as np
import pytest

from tests.support.analysis.runs import Task, make_study, summary
from thali.analysis.stats.matching import SHIFT_AXES, match_features, most_slots

SHAPE = (12, 15)
OWNERS = np.array([[1, 1, 0, 0], [0, 1, 1, 0], [0, 0, 0, 1]])


def disguised(rng, images, shifts):
    """Each image shifted at random, with a few pixels flipped."""
    axes = SHIFT_AXES[shifts]
    moved = [np.roll(image, rng.integers(12, size=len(axes)), axes) if axes else image for image in images]
    return np.array(moved) ^ (rng.random(images.shape) < 0.02)


def planted_tasks(rng, images, shifts, declared):
    """Features 0 and 1 are in every draw, and feature 2 in those of chain 0 alone."""
    tasks = []
    for chain in range(4):
        orders = [rng.permutation(2 if chain else 3) for _ in range(11)]
        draws = [(OWNERS[order], disguised(rng, images[order], shifts)) for order in orders]
        tasks.append(Task(chain=chain, features=draws, shifts=declared))
    return tasks


@pytest.mark.parametrize("shifts", SHIFT_AXES)
def test_features_are_matched_whatever_their_order_and_shift(shifts):
    rng = np.random.default_rng(0)
    images = rng.random((3, *SHAPE)) < 0.25
    tasks = planted_tasks(rng, images, shifts, shifts)
    tables = summary(tasks, make_study(shape=SHAPE))
    matched = tables["matched_features"]
    assert matched[["frequency", "n_chains"]].to_numpy().tolist() == [[1, 4], [1, 4], [0.25, 1]]
    for row in matched.itertuples():
        planted = images[OWNERS.tolist().index(row.owners.tolist())]
        found = row.image.reshape(SHAPE) > 0.5
        assert any((np.roll(found, shift, (0, 1)) == planted).all() for shift in np.ndindex(SHAPE))
    np.testing.assert_allclose(tables["sharing"].shared[0].reshape(4, 4), OWNERS.T @ np.diag([1, 1, 0.25]) @ OWNERS)
    best = tables["features"].query("chain == 3")
    assert np.array_equal(np.stack(best.owners), tasks[3].features[0][0])
    assert np.array_equal(np.stack(best.image).reshape(-1, *SHAPE), tasks[3].features[0][1])


def test_only_the_declared_shifts_are_matched():
    rng = np.random.default_rng(1)
    tasks = planted_tasks(rng, rng.random((3, *SHAPE)) < 0.25, "vertical", "horizontal")
    assert summary(tasks, make_study(shape=SHAPE))["matched_features"].frequency.max() < 0.4


def test_draws_without_features_count_and_twins_stay_apart():
    twins = (OWNERS[:2], np.zeros((2, 4, 6)))
    matched = summary([Task(features=[twins, twins, ([], []), twins, ([], [])])])["matched_features"]
    assert matched.frequency.tolist() == [0.5, 0.5]


@pytest.mark.parametrize("shifts", ["none", "both"])
def test_many_large_features_are_matched_among_passing_ones(shifts):
    rng = np.random.default_rng(2)
    lasting = rng.random((100, 28, 28)) < 0.1
    draws = [disguised(rng, np.concatenate([lasting, rng.random(lasting.shape) < 0.1]), shifts) for _ in range(12)]
    images = np.array(draws, np.float32).reshape(-1, 28, 28)
    labels, _, counts = match_features(images, np.arange(len(images)).reshape(1, 12, 200), shifts)
    assert (labels.reshape(12, 200)[:, :100] == np.arange(100)).all()
    assert np.bincount(counts[0]).tolist() == [0, most_slots(200) - 100, *[0] * 10, 100]


def test_sharing_is_bounded_for_many_objects():
    draw = ([np.arange(3000) < 1500], np.ones((1, 4, 6)))
    sharing = summary([Task(features=[draw, draw])], make_study(objects=3000))["sharing"].iloc[0]
    assert len(sharing.objects) == 100
    assert np.array_equal(sharing.shared.reshape(100, 100), np.outer(sharing.objects < 1500, sharing.objects < 1500))

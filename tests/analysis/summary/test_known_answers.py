"""Learned features against patterns, and learned partitions against true ones."""

from dataclasses import replace

import numpy as np
import pytest

from tests.support.analysis.conditions import condition_of
from tests.support.analysis.runs import Task, make_study, study_of, summary
from thali.analysis.summary.partitions import adjusted_rand
from thali.analysis.summary.patterns import dice, inked
from thali.core.study import Effect, Side

HOOK = np.zeros((4, 6))
HOOK[0, :3] = HOOK[1, 0] = 1
MOVED = np.roll(HOOK, (3, 4), (0, 1))
HALF = Side("", quantity="constant", constant=0.5)
SHAPE, COLOUR = [0, 0, 1, 1], [0, 1, 0, 1]


def draws(*images):
    return [(np.ones((len(own), 4)), own) for own in images]


def found(tasks, **subject):
    tasks = [replace(task, traces={"log_joint": np.random.default_rng(task.chain).normal(size=200)}) for task in tasks]
    effect = Effect(Side("only", quantity="found", pattern="hook", **subject), HALF)
    return summary(tasks, make_study(0, patterns={"hook": HOOK, "rest": 1 - HOOK}, effects={"it": effect}))


@pytest.mark.parametrize("shifts", ["none", "horizontal", "vertical", "both"])
def test_dice_is_the_best_of_every_allowed_shift(shifts):
    rng = np.random.default_rng(0)
    features, ignored = rng.integers(2, size=(20, 4, 6)).astype(float), (rng.random((4, 6)) < 0.2).astype(float)
    downs, rights = (
        range(4 if shifts in ("vertical", "both") else 1),
        range(6 if shifts in ("horizontal", "both") else 1),
    )
    moved = np.array([np.roll(features, (down, right), (1, 2)) for down in downs for right in rights])[
        ..., ignored == 0
    ]
    pattern = HOOK[ignored == 0]
    expected = (2 * (moved @ pattern) / (moved.sum(-1) + pattern.sum())).max(0)
    np.testing.assert_allclose(dice(features, HOOK, ignored, shifts), expected)


def test_a_real_valued_feature_counts_whatever_its_sign_and_scale():
    np.testing.assert_array_equal(inked(np.array([0.01 - 0.2 * HOOK, HOOK, 0 * HOOK])), [HOOK, HOOK, 0 * HOOK])


@pytest.mark.parametrize(("shifts", "share"), [("both", 1), ("horizontal", 0), ("none", 0)])
def test_a_pattern_is_found_only_under_the_shifts_of_the_model(shifts, share):
    tables = found([Task(chain=c, shifts=shifts, features=draws(*[[1 - HOOK, MOVED]] * 3)) for c in range(4)])
    assert tables["patterns"].set_index("pattern").found.to_dict() == {"hook": share, "rest": 1}
    assert tables["effects"].holds.tolist() == [bool(share)]


def test_draws_without_features_count_and_the_best_draw_does_not():
    tables = found([Task(chain=c, features=draws([HOOK], [HOOK], [], [], [])) for c in range(2)])
    assert tables["effects"].greater.tolist() == [0.25]


def test_a_pattern_that_only_some_chains_find_is_not_shown():
    effects = found([Task(chain=c, features=draws([HOOK if c else MOVED])) for c in range(4)])["effects"]
    assert (effects.greater[0], effects.holds[0]) == (0.75, False)


def test_ignored_pixels_and_a_looser_match():
    tasks = [Task(method="exact", features=draws([np.ones((4, 6))]))]
    assert [found(tasks, **s)["effects"].holds[0] for s in ({}, {"ignore": "rest"}, {"match": 0.25})] == [0, 1, 1]


def test_a_model_without_features_has_no_value():
    assert found([Task(method="exact")])["effects"].value.isna().all()


def test_the_adjusted_rand_index_is_scikit_learns():
    metrics, rng = pytest.importorskip("sklearn.metrics"), np.random.default_rng(0)
    for size, most in np.ndindex(12, 5):
        learned, true = rng.integers(most + 1, size=(2, size + 2))
        expected = metrics.adjusted_rand_score(true, learned)
        assert adjusted_rand(np.append(7 * learned, 0), np.append(true, -1)) == pytest.approx(expected)


def agreed(partitions, truth, quantity="adjusted_rand", partition=None):
    truths = {"shape": np.array(SHAPE), "colour": np.array(COLOUR), "view 1": np.array(COLOUR)}
    stimuli = condition_of(np.zeros((4, 4)), tuple("abcd"), truth=truths)
    effect = Effect(Side("only", quantity=quantity, truth=truth, partition=partition), HALF)
    return summary([Task(chain=c, partitions=partitions) for c in range(2)], study_of(stimuli, effects={"it": effect}))


def test_a_true_grouping_meets_its_namesake_or_else_its_best_match():
    tables = agreed([{"view 1": SHAPE, "view 2": [5, 3, 5, 3], "columns": [0, 0, 0, 1]}], "colour", partition="view 1")
    assert tables["agreement"].set_index("truth").adjusted_rand.to_dict() == pytest.approx(
        {"shape": 1, "colour": 1, "view 1": -0.5}
    )
    assert tables["effects"].greater[0] == pytest.approx(-0.5)
    assert tables["partitions"].partition.tolist() == ["columns", "view 1", "view 2"] * 2


def test_objects_are_never_compared_with_columns():
    assert agreed([{"objects": SHAPE, "columns": COLOUR}], "colour")["effects"].greater[0] == pytest.approx(-0.5)


def test_each_draw_counts_by_its_own_best_view():
    partitions = [{"view 1": COLOUR}, {"view 1": SHAPE}, {"view 1": COLOUR, "view 2": SHAPE}, {"view 1": COLOUR}]
    assert agreed(partitions, "shape", "recovered", "view *")["effects"].greater[0] == pytest.approx(2 / 3)
    assert agreed(partitions, "shape", partition="level *")["effects"].value.isna().all()

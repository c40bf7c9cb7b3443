"""The stimuli of the built-in feature studies are what their descriptions say."""

from collections import Counter
from itertools import combinations, product

import numpy as np
import pytest

from thali.pipeline.study import load_study


def shapes_of(image):
    """A scene's shapes, by their cell in the 3 × 3 grid."""
    cells = image.reshape(3, 3, 3, 3).swapaxes(1, 2)
    return {place: cells[place].tobytes() for place in np.ndindex(3, 3) if cells[place].any()}


def placements(image):
    shapes = shapes_of(image)
    moved = ({(r + down, c + right): s for (r, c), s in shapes.items()} for down, right in np.ndindex(3, 3))
    return [placed for placed in moved if np.max(list(placed)) < 3]


def test_the_scenes_are_every_placement_of_three_pairs():
    study = load_study("scenes")
    pairs = [placements(image) for image in study.patterns.values()]
    triples = product(*(pairs[n] + pairs[n + 1] for n in (0, 2, 4)))
    expected = {frozenset(scene.items()) for a, b, c in triples if len(scene := a | b | c) == 6}
    scenes = [frozenset(shapes_of(image).items()) for image in study.conditions["scenes"].train.values]
    assert (set(scenes), len(scenes)) == (expected, 144)


def test_foils_use_each_shape_once_and_have_been_seen_but_seldom():
    condition = load_study("scenes").conditions["scenes"]
    scenes, items = [shapes_of(image).items() for image in condition.train.values], condition.test.values
    seen = [sum(placed.items() <= scene for placed in placements(item) for scene in scenes) for item in items]
    assert seen[:6] == [72] * 6
    assert all(0 < count < 10 for count in seen[6:])
    true, foils = (Counter(s for item in half for s in shapes_of(item).values()) for half in (items[:6], items[6:]))
    assert true == foils
    assert len(foils) == 12


def test_any_two_characters_share_one_stroke_and_copies_are_noisy():
    study = load_study("unitization")
    strokes = np.array([study.patterns[f"stroke_{n}"] for n in range(1, 7)])
    for a, b in combinations(range(1, 5), 2):
        shared = study.patterns[f"character_{a}"] * study.patterns[f"character_{b}"]
        assert (strokes == shared).all((1, 2)).sum() == 1
    for name, condition in study.conditions.items():
        assert set(Counter(condition.train.names).values()) == {int(name.split()[0])}
    flipped = condition.train.values != [study.patterns[name] for name in condition.train.names]
    assert flipped.mean() == pytest.approx(1 / 75, abs=0.003)


def test_parts_are_equally_common_in_both_sets_and_unseen_items_are_in_neither():
    study = load_study("parts")
    correlated, independent = (condition.train.values for condition in study.conditions.values())
    np.testing.assert_array_equal(correlated.sum(0), independent.sum(0))
    assert [len(np.unique(objects, axis=0)) for objects in (correlated, independent)] == [4, 16]
    test = study.conditions["correlated"].test
    for name, item in zip(test.names, test.values, strict=True):
        counts = [(objects == item).all((1, 2)).sum() for objects in (correlated, independent)]
        assert counts == ([4, 1] if name.startswith("seen") else [0, 0])


def test_the_two_orders_show_the_same_images():
    study = load_study("order")
    last, first = (condition.train for condition in study.conditions.values())
    assert last.names == ("a",) * 3 + ("b",) * 3 + ("ab",) * 3
    np.testing.assert_array_equal(np.roll(last.values, 3, 0), first.values)
    for name, image in zip(last.names, last.values, strict=True):
        assert any((np.roll(study.patterns[name], shift, (0, 1)) == image).all() for shift in np.ndindex(6, 6))

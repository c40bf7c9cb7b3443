"""Generated scenes and pooled choices. All responses here are made up."""

from collections import Counter
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.montecarlo import assert_counts
from tests.support.pipeline.helpers import prepare
from tests.support.study_files import load, refusal, write
from thali.model.tiles import Alphabet
from thali.pipeline.errors import InputError
from thali.pipeline.store.stored_study import describe_study, restore_study
from thali.pipeline.study import load_study
from thali.pipeline.study.fields import Field
from thali.pipeline.study.scenes import placing
from thali.pipeline.study.scenes.layout import ShapeLayout

STUDY = """
scenes: {replicates: 2}
conditions:
  mine:
    grid: [3, 4]
    touching: true
    chunks: {bar: A B C, post: D / E, hook: F G / . H, dot: I}
    train: {count: 8, one_of_each: [[bar, hook], [post, dot]]}
    choices:
      whole: {first: [bar, post], second: {mixtures: 3}}
      part: {first: {parts: 2, of: bar}, second: post}
"""
GIVEN = """
conditions:
  only: {train: train.npy, test: train.npy}
choices:
  each: {first: [0, 1], second: 2}
  listed: [{first: 0, second: 1}, {first: 2, second: 0}]
"""


def tiles_of(image, size=3):
    places = np.ndindex(image.shape[0] // size, image.shape[1] // size)
    tiles = {(r, c): image[size * r : size * (r + 1), size * c : size * (c + 1)] for r, c in places}
    return {place: tile.tobytes() for place, tile in tiles.items() if tile.any()}


def every_arrangement(chunks, grid, touching):
    for corners in product(np.ndindex(grid), repeat=len(chunks)):
        own = [{(r + top, c + left) for r, c in chunk} for chunk, (top, left) in zip(chunks, corners, strict=True)]
        taken = set().union(*own)
        touch = all(any(abs(r - y) + abs(c - x) == 1 for r, c in one for y, x in taken - one) for one in own)
        if len(taken) == sum(map(len, chunks)) and taken <= set(np.ndindex(grid)) and (touch or not touching):
            yield corners


LAYOUTS = st.sets(st.tuples(st.integers(0, 1), st.integers(0, 2)), min_size=1, max_size=3).map(
    lambda places: tuple((r - min(r for r, _ in places), c - min(c for _, c in places)) for r, c in places)
)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(LAYOUTS, min_size=2, max_size=3), st.tuples(st.integers(1, 3), st.integers(2, 3)), st.booleans())
def test_every_arrangement_comes_once_before_any_comes_again(chunks, grid, touching):
    expected, arrangements = (
        list(every_arrangement(chunks, grid, touching)),
        placing.Arrangements(chunks, grid, touching),
    )
    assert arrangements.exist() == bool(expected)
    if expected:
        assert sorted(map(tuple, arrangements.draw(len(expected), np.random.RandomState(0)))) == expected


def test_arrangements_that_are_too_many_to_list_are_drawn_uniformly(monkeypatch):
    monkeypatch.setattr(placing, "FEW_WAYS", 0)
    chunks = [((0, 0), (1, 1)), ((0, 0), (0, 1))]
    expected = list(every_arrangement(chunks, (3, 4), True))
    found = Counter(map(tuple, placing.Arrangements(chunks, (3, 4), True).draw(5000, np.random.RandomState(0))))
    assert set(found) == set(expected) and len(set(found.values())) > 2
    assert_counts(list(found.values()), 5000, np.full(len(expected), 1 / len(expected)))


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.text("AbZ.. /\n\té1", max_size=12))
def test_a_layout_is_refused_or_keeps_its_letters(text):
    try:
        layout = ShapeLayout.parse(Field(text))
    except InputError:
        return
    assert [spot.letter for spot in layout.spots] == [letter for letter in text if letter.isalnum()]
    assert ShapeLayout.parse(Field(" ".join(str(layout)))) == layout


def test_the_built_in_pairs_are_the_144_scenes_and_the_blocks_are_balanced():
    conditions = load_study("chunks", scenes={"replicates": 1}, seed=5).conditions
    assert len(np.unique(conditions["pairs"].train.values, axis=0)) == 144
    scenes = [set(tiles_of(image).values()) for image in conditions["balanced"].train.values]
    test = dict(zip(conditions["balanced"].test_names, conditions["balanced"].test.values, strict=True))
    for names, together in ((("ABC", "BCD"), 32), (("part EF/G.", "part .F/GH"), 64)):
        block = sorted({tile for name in names for tile in tiles_of(test[name]).values()})
        counts = [sum(set(block[:size]) <= scene for scene in scenes) for size in (1, 2, 3)]
        assert counts == [96, 64, together]


def test_a_mixture_has_its_rivals_places_and_no_part_of_a_chunk(tmp_path):
    for condition in load(tmp_path, STUDY.replace("mixtures: 3", "mixtures: 30")).conditions.values():
        items = [tiles_of(image) for image in condition.test.values]
        assert len(condition.choices["whole"]) == 60
        for first, second in condition.choices["whole"]:
            assert items[first].keys() == items[second].keys() and len(set(items[second].values())) == len(items[first])
            assert not set(items[first].values()) & set(items[second].values())
        assert not [name for name in condition.test_names if "mixture" in name and ("FG" in name or "G/H" in name)]
        assert [condition.test_names[first] for first, _ in condition.choices["part"]] == ["part AB", "part BC"]


def test_each_replicate_and_seed_has_its_own_shapes_and_more_replicates_change_none(tmp_path):
    path = str(write(tmp_path / "study.yaml", STUDY))

    def bars(**options):
        return [own.test.values[0].tobytes() for own in load_study(path, **options).conditions.values()]

    assert len({*bars(), *bars(seed=1)}) == 4 and bars(scenes={"replicates": 3})[:2] == bars()
    assert bars(seed=4, scenes={"seed": 1}) == bars(seed=1)
    ran = prepare(f"study={path}", "model=frequency", "model.tile=3", "seed=1", "scenes.replicates=1").study
    assert ran.conditions["mine"].test.values[0].tobytes() == bars(seed=1)[0]


def test_shapes_of_ones_own_are_dealt_to_the_letters(tmp_path):
    shapes = (np.arange(1, 13)[:, None] >> np.arange(4) & 1).reshape(12, 2, 2).astype(np.uint8)
    np.save(tmp_path / "shapes.npy", shapes)
    study = load(tmp_path, STUDY.replace("replicates: 2", "shapes: shapes.npy"))
    used = {tile for image in study.conditions["mine"].train.values for tile in tiles_of(image, 2).values()}
    assert len(used) == 9 and used <= {shape.tobytes() for shape in shapes}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("A B C", "A B C J K", "line 7: conditions.mine.chunks.bar: 'bar' is 1 × 5 places, and does not fit the 3 × 4"),
        (
            "[3, 4]",
            "[2, 3]",
            "line 8: conditions.mine.train.one_of_each: the chunks 'bar', 'post' do not fit the 2 × 3",
        ),
        ("A B C", "AB C", "'AB' is not one letter"),
        ("F G / . H", "F G / H", "rows differ in length"),
        ("A B C", "[A, B, C]", "expected a layout"),
        ("[post, dot]]", "[post, dit]]", "no chunk is called 'dit'. Did you mean 'dot'?"),
        ("[post, dot]]", "[post]]", "no scene has 'dot'"),
        ("[post, dot]]", "dot, dot]", "no way to avoid that"),
        ("parts: 2", "parts: 3", "'bar' has no smaller part of 3"),
        ("second: post", "second: {parts: 2, of: bar}", "both sides have the display 'part AB'"),
        ("post: D / E, hook: F G / . H", "post: A / E, hook: A G / . H", "too few shapes to make a mixture for 'bar'"),
        ("touching: true", "displays: {odd: A Z}", "'odd' has the shape Z, which no chunk has"),
        ("replicates: 2", "shapes: train.npy", "there are 3 shapes, and the chunks need 9"),
        ("count: 8", "count: 1e12", "past the limit"),
        ("scenes: {replicates: 2}", "test: train.npy", "cannot be at the top"),
        ("scenes: {replicates: 2}", "kind: table", "make a study of `kind: images`"),
    ],
)
def test_a_mistaken_inventory_is_refused_by_name(tmp_path, old, new, message):
    assert message in refusal(load, tmp_path, STUDY.replace(old, new))


def test_choices_between_given_items_are_read_and_stored(tmp_path):
    study = load(tmp_path, GIVEN)
    stored = restore_study(describe_study(study), None, lambda array: array).conditions["only"]
    pairs = {name: own.tolist() for name, own in stored.choices.items()}
    assert pairs == {"each": [[0, 2], [1, 2]], "listed": [[0, 1], [2, 0]]}
    assert "has no test item '7'" in refusal(load, tmp_path, GIVEN.replace("second: 2", "second: 7"))
    assert "both sides have the item '1'" in refusal(load, tmp_path, GIVEN.replace("second: 2", "second: 1"))


@pytest.mark.parametrize("rows", ["whole,0.75,0.05\npart,0.5,0.1", "whole,75,5\npart,50,10"])
def test_means_are_shares_or_percentages_of_a_conditions_choices(tmp_path, rows):
    write(tmp_path / "means.csv", f"item,mean,se\n{rows}\n")
    found = load(tmp_path, f"{STUDY}human: means.csv").human[["condition", "item", "mean", "se"]]
    assert found.to_numpy().tolist() == [["mine", "whole", 0.75, 0.05], ["mine", "part", 0.5, 0.1]]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("item,mean\nwhole,75\npart,0.5", "the mean for 'whole' in condition 'mine' is 75"),
        ("item,mean\nwhole,175\npart,50", "is 175. Expected a percentage"),
        ("item,mean\nwhole,75%", "Leave out the % sign"),
        ("item,mean\nbar,0.7", "the item 'bar' is not"),
        ("participant,item,response\np,whole,2", "is 2. Expected 1 where the first side was chosen"),
    ],
)
def test_what_is_no_share_of_a_choice_is_refused(tmp_path, table, message):
    write(tmp_path / "means.csv", table)
    assert message in refusal(load, tmp_path, f"{STUDY}human: means.csv")


@pytest.mark.parametrize(("rows", "warned"), [("whole,7.5\npart,5", True), ("whole,75\npart,5", False)])
def test_means_that_look_like_counts_are_warned_of(tmp_path, rows, warned):
    write(tmp_path / "means.csv", f"item,mean\n{rows}\n")
    assert any("counts" in text for text in load(tmp_path, f"{STUDY}human: means.csv").warnings) == warned


def test_the_scenes_give_a_model_their_tile_and_refuse_another(tmp_path):
    study = write(tmp_path / "study.yaml", STUDY.replace("replicates: 2", "tile: 6"))
    session = prepare(f"study={study}", "model=frequency")
    train = restore_study(describe_study(session.study), None, lambda array: array).conditions["mine"].train
    assert Alphabet.of(train, None).shapes.shape == (9, 6, 6)
    assert "are 6 pixels wide" in refusal(prepare, f"study={study}", "model=frequency", "model.tile=3")


def test_an_effect_on_a_choice_needs_tasks_in_every_replicate(tmp_path):
    effect = "effects: {known: {greater: {choice: whole, with: {model.smoothing: 2}}, than: 0.5}}"
    session = prepare(f"study={write(tmp_path / 'study.yaml', STUDY + effect)}", "model=frequency", "model.tile=3")
    members = session.plan.members.to_pandas()
    assert members["condition"][members["variant"] != ""].tolist() == ["mine_1", "mine_2"]
    stored = restore_study(describe_study(session.study), None, lambda array: array)
    assert stored.effects["known"].greater.conditions == ("mine_1", "mine_2")
    assert "has no choice 'hole'" in refusal(load, tmp_path, STUDY + effect.replace("whole", "hole"))


def test_keys_and_commands_that_do_not_apply_are_refused():
    assert "generates no scenes" in refusal(prepare, "study=bars", "scenes.replicates=2")
    assert "Did you mean 'replicates'?" in refusal(prepare, "study=chunks", "scenes.replicate=2")
    assert "cannot score the pooled" in refusal(prepare, "study=chunks", "scenes.replicates=1", verb="fit")

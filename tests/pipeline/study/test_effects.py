"""Compound effects, patterns and true groupings in a study file."""

import numpy as np
import pytest

from tests.support.study_files import refusal
from thali.pipeline.study import load_study

TABLE = "name,cue,size,kind\na,1,0,cat\nb,1,1,dog\nc,0,1,cat\n"
TRIALS = "kind: table\ntable: {target: kind}\ntest: t.csv\nconditions:\n  only:\n    train: t.csv\n"
IMAGES = "conditions: {x: {train: i.npy}, y: {train: i.npy}}\ntest: i.npy\npatterns: i.npy\n"


def load(folder, text):
    (folder / "t.csv").write_text(TABLE)
    np.save(folder / "i.npy", np.eye(4)[:3].reshape(3, 2, 2))
    (folder / "study.yaml").write_text(text)
    return load_study(str(folder / "study.yaml"))


def claims(folder, study, effect):
    first = load(folder, f"{study}effects:\n  e: {effect}").effects["e"]
    return [first, *first.also]


def test_lists_are_crossed_and_all_pairs_them(tmp_path):
    crossed = claims(tmp_path, TRIALS, "{greater: {item: [a, b]}, than: [{item: c}, -2]}")
    sides = [(claim.greater.item, claim.than.item or claim.than.constant) for claim in crossed]
    assert sides == [("a", "c"), ("a", -2), ("b", "c"), ("b", -2)]
    paired = claims(tmp_path, TRIALS, "{all: [{greater: {item: a}, than: 0}, {greater: 1, than: {item: b}}]}")
    assert [(claim.greater.item, claim.than.item) for claim in paired] == [("a", None), (None, "b")]


def test_a_list_spreads_through_a_difference_and_is_gathered_by_an_average(tmp_path):
    effect = "{greater: {difference: [{item: [a, b]}, {average: {trial: [0, 2], level: cat}}]}, than: 0}"
    first, second = claims(tmp_path, TRIALS, effect)
    assert [claim.greater.parts[0].item for claim in (first, second)] == ["a", "b"]
    assert [(side.trial, side.level) for side in second.greater.parts[1].parts] == [(0, 0), (2, 0)]
    assert len(list(first.measures())) == 6


def test_analysis_sees_every_part_with_its_overrides(tmp_path):
    side = "{condition: [x, y], pattern: 0, ignore: 1, match: 0.8, with: {model.alpha: 3}}"
    study = load(tmp_path, f"{IMAGES}effects:\n  e: {{greater: {{average: {side}}}, than: 0.5}}")
    parts = study.effects["e"].greater.parts
    assert [(p.condition, p.pattern, p.ignore, p.match, p.variant) for p in parts] == [
        (condition, "0", "1", 0.8, "model.alpha=3") for condition in "xy"
    ]


@pytest.mark.parametrize(
    ("study", "greater", "message"),
    [
        (TRIALS, "1", "both sides are constants"),
        (TRIALS, "high", "expected a number"),
        (TRIALS, "[]", "the list is empty"),
        (TRIALS, "{item: []}", "the list is empty"),
        (TRIALS, "{difference: [{item: a}]}", "two sides, not 1"),
        (TRIALS, "{average: {item: a}, with: {seed: 1}}", "`average` stands alone"),
        (TRIALS, "{item: a, trial: 0}", "can measure only one"),
        (TRIALS, "{item: a, level: cat}", "goes only with `trial`"),
        (TRIALS, "{trial: 3}", "trials 0 to 2"),
        (TRIALS, "{trial: 0.5}", "trials 0 to 2"),
        (TRIALS, "{trial: 0, level: dogs}", "Did you mean 'dog'?"),
        (TRIALS, "{trial: 0, quantity: mean}", "not one of"),
        (TRIALS, "{truth: shape}", "no true grouping 'shape'"),
        (TRIALS, "{pattern: a}", "no pattern 'a'"),
        (TRIALS, f"{{difference: [{[1] * 40}, {[2] * 40}]}}", "more than 1,000"),
        (IMAGES, "{item: 0}", "`condition` is missing"),
        (IMAGES, "{condition: x, trial: 0}", "no labels or discrete target"),
        (IMAGES, "{condition: x, pattern: 0, match: 90}", "at most 1"),
    ],
)
def test_a_bad_effect_is_refused_with_its_place(tmp_path, study, greater, message):
    error = refusal(claims, tmp_path, study, f"{{greater: {greater}, than: 0}}")
    assert message in error
    assert "effects.e" in error


def test_an_effect_takes_the_studys_least_size_unless_it_has_its_own(tmp_path):
    claim = "greater: {item: a}, than: {item: b}"
    effects = f"""least_size: 1e-2
effects:
  usual: {{{claim}}}
  any: {{{claim}, least_size: 0, by_construction: It was seen.}}
  large: {{all: [{{{claim}}}], least_size: 2}}
"""
    found = load(tmp_path, TRIALS + effects).effects.values()
    assert [(one.least_size, one.by_construction) for one in found] == [(0.01, ""), (0, "It was seen."), (2, "")]


@pytest.mark.parametrize(
    ("top", "own", "message"),
    [
        ("least_size: -1", "", "line 7: least_size: must be 0 or more, not -1"),
        ("least_size: .inf", "", "least_size: expected a number"),
        ("", "least_size: small", "effects.e.least_size: expected a number, not 'small'"),
        ("", "by_construction: true", "effects.e.by_construction: give the reason in words"),
    ],
)
def test_a_bad_least_size_or_reason_is_refused(tmp_path, top, own, message):
    text = f"{TRIALS}{top}\neffects:\n  e: {{greater: {{item: a}}, than: 0, {own}}}"
    assert message in refusal(load, tmp_path, text)


@pytest.mark.parametrize(
    ("truth", "groups", "members"),
    [
        ("[x, y, x]", [0, 1, 0], "objects"),
        ("{groups: {x: [c], y: a}}", [0, -1, 1], "objects"),
        ("{groups: {x: [cue, kind]}, of: columns}", [0, -1, 0], "columns"),
        ("{path: t.csv, names: name, column: size}", [0, 1, 1], "objects"),
        ("{path: t.csv, column: kind}", [0, 1, 0], "objects"),
    ],
)
def test_the_ways_to_give_a_true_grouping(tmp_path, truth, groups, members):
    condition = load(tmp_path, f"{TRIALS}    truth: {{t: {truth}}}").conditions["only"]
    assert (condition.truth["t"].tolist(), condition.truth_of["t"]) == (groups, members)


@pytest.mark.parametrize(
    ("truth", "message"),
    [
        ("[x, y]", "each of the 3 objects, not 2"),
        ("{groups: {x: [a, d]}}", "'d' is not among the objects"),
        ("{groups: {x: [a, b], y: [b]}}", "'b' is in two groups"),
        ("{groups: {x: [a]}}", "at least two members"),
        ("{of: columns}", "either `groups` or `path`"),
        ("{path: t.csv}", "`column` is missing"),
        ("{path: t.csv, column: kinds}", "Did you mean 'kind'?"),
    ],
)
def test_a_bad_true_grouping_is_refused(tmp_path, truth, message):
    assert message in refusal(load, tmp_path, f"{TRIALS}    truth: {{t: {truth}}}")

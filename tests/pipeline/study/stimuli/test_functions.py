import numpy as np
import pytest

from tests.support.study_files import load, refusal, write

POINTS = "kind: function\nconditions: {a: {train: {rows: [[0, 1], [2, 5], [4, 9]]}}}\n"


@pytest.mark.parametrize(
    ("test", "names"),
    [
        ("[0.5, 3, 3]", ("0.5", "3", "3 (2)")),
        ("{from: 0, to: 0.3, step: 0.1}", ("0", "0.1", "0.2", "0.3")),
        ("{from: -1, to: 1, points: 3}", ("-1", "0", "1")),
        ("{rows: [[7], [8]]}", ("7", "8")),
    ],
)
def test_test_items_are_named_by_their_x(tmp_path, test, names):
    items = load(tmp_path, f"{POINTS}test: {test}").conditions["a"].test
    assert items.names == names
    assert items.values[:, 0].tolist() == [float(name.split()[0]) for name in names]
    assert np.isnan(items.values[:, 1]).all()


def test_the_default_grid_reaches_beyond_the_points(tmp_path):
    condition = load(tmp_path, POINTS).conditions["a"]
    assert (condition.train.kind, condition.train.targets) == ("function", (1,))
    np.testing.assert_allclose(condition.test.values[:, 0], np.linspace(-1, 5, 61), atol=1e-12)


def test_columns_by_name_and_incomplete_rows_counted(tmp_path):
    write(tmp_path / "f.csv", "Effect;age;dose\n1,5;30;1\nNA;31;2\n2,5;32;3\n")
    write(tmp_path / "t.csv", "name,dose,age\nhigh,9,40\n")
    study = load(tmp_path, "kind: function\nfunction: {x: [dose, age], y: effect}\ndata: f.csv\ntest: t.csv")
    assert study.conditions["all"].train.values.tolist() == [[1, 30, 1.5], [3, 32, 2.5]]
    assert study.conditions["all"].test.names == ("high",)
    assert "left out 1 rows that lack x or y" in " ".join(study.notes)


def test_held_out_points_keep_their_y(tmp_path):
    folds = load(tmp_path, POINTS + "function: {hold_out: {folds: 3}}").conditions.values()
    assert sorted(fold.test.values.tolist() for fold in folds) == [[[0, 1]], [[2, 5]], [[4, 9]]]
    assert all(fold.test.values[0, 0] not in fold.train.values[:, 0] for fold in folds)


@pytest.mark.parametrize(
    ("content", "more", "message"),
    [
        ("x,y\n1,high\n", "", "f.csv, row 2, column 'y': 'high' is not a number"),
        ("x,z\n1,2\n", "", "no column 'y' (function.y)"),
        ("x,y\n1,2\n", "test: {from: 1, to: 0}", "`from` must be less than `to`"),
        ("x,y\n1,2\n", "test: {from: 0, to: 1, step: 1e-9}", "at most 100,000 points"),
        ("x,y\n1,2\n", "test: {rows: [[~, 1]]}", "must have its x"),
    ],
)
def test_bad_functions_are_refused(tmp_path, content, more, message):
    write(tmp_path / "f.csv", content)
    assert message in refusal(load, tmp_path, f"kind: function\ndata: f.csv\n{more}")

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.study_files import load, refusal, write
from thali.core.objects import Column
from thali.pipeline.study import TableSource, load_study

NAN = np.nan
ANIMALS = "animal,wings,size,colour\nowl,1,0.5,brown\ncat,0,NA,grey\nemu,yes,2.5,brown\n"
ON_FILE = "kind: table\ndata: a.csv\n"


def table(folder, content=ANIMALS, more=""):
    write(folder / "a.csv", content)
    return load(folder, ON_FILE + more)


def same(values, expected):
    np.testing.assert_array_equal(values, np.array(expected, float))


def test_types_and_names_are_inferred(tmp_path):
    study = table(tmp_path)
    train = study.conditions["all"].train
    assert train.columns == (
        Column("wings", "binary", ("0", "1")),
        Column("size", "continuous"),
        Column("colour", "categorical", ("brown", "grey")),
    )
    assert (train.kind, train.names, train.targets) == ("table", ("owl", "cat", "emu"), ())
    same(train.values, [[1, 0.5, 0], [0, NAN, 1], [1, 2.5, 0]])
    assert "1 continuous ('size')" in " ".join(study.notes)


@pytest.mark.parametrize(
    "content",
    [
        ANIMALS.replace(",", ";").replace(".", ",").replace("\n", "\r\n").encode("utf-8-sig"),
        ANIMALS.replace(",", "\t").encode("utf-16"),
        "Some animals\n\n" + ANIMALS + ",,,\n",
        ANIMALS.replace("animal", ""),
    ],
)
def test_ordinary_files_give_the_same_table(tmp_path, content):
    clean, ordinary = (table(tmp_path, text).conditions["all"].train for text in (ANIMALS, content))
    assert (ordinary.columns, ordinary.names) == (clean.columns, clean.names)
    same(ordinary.values, clean.values)


def test_declared_columns_are_the_only_ones_and_keep_their_order(tmp_path):
    study = table(tmp_path, more="table: {columns: {colour: [grey, brown, red], wings: binary}, target: colour}")
    train = study.conditions["all"].train
    assert (train.columns[0].levels, train.targets) == (("grey", "brown", "red"), (0,))
    same(train.values, [[1, 1], [0, 0], [1, 1]])
    assert "left out: 'size'" in " ".join(study.notes)


def test_others_and_ignore(tmp_path):
    more = "table: {columns: {colour: {binary: [grey, brown]}}, others: continuous, ignore: size}"
    train = table(tmp_path, more=more).conditions["all"].train
    assert train.columns == (Column("colour", "binary", ("grey", "brown")), Column("wings", "continuous"))


def test_names_in_any_column_of_a_long_table_and_empty_columns_left_out(tmp_path):
    content = "size;remark;animal\n" + "".join(f"1.25{n},5;;animal {n}\n" for n in range(10))
    study = table(tmp_path, content)
    train = study.conditions["all"].train
    assert (train.columns, train.names[9], train.values[9, 0]) == ((Column("size", "continuous"),), "animal 9", 1259.5)
    assert "left out: 'remark'" in " ".join(study.notes)


def test_a_declared_level_is_never_missing(tmp_path):
    study = table(tmp_path, "id,tail\na,none\nb,long\nc,?\n", "table: {columns: {tail: [none, long]}}")
    same(study.conditions["all"].train.values, [[0], [1], [NAN]])


def test_tags_become_binary_columns(tmp_path):
    write(tmp_path / "a.csv", "id,parts\na,b;a\nb,\nc,NA\nd,-9\n")
    study = load(tmp_path, "kind: table\ndata: {path: a.csv, missing: -9}\ntable: {columns: {parts: tags}}")
    train = study.conditions["all"].train
    assert [column.name for column in train.columns] == ["parts:a", "parts:b"]
    same(train.values, [[1, 1], [0, 0], [NAN, NAN], [NAN, NAN]])


def test_inf_is_missing_only_when_declared(tmp_path):
    content = "id,size\na,inf\nb,2\nc,3\n"
    assert "a.csv, row 2, column 'size': 'inf' is not a number" in refusal(table, tmp_path, content)
    study = load(tmp_path, "kind: table\ndata: {path: a.csv, missing: Inf}")
    same(study.conditions["all"].train.values, [[NAN], [2], [3]])


def test_a_file_without_a_header_loses_no_row(tmp_path):
    assert table(tmp_path, "1,0,1\n0,0,1\n").conditions["all"].train.values.shape == (2, 3)
    assert table(tmp_path, "owl,1,0,1\ncat,0,0,1\n").conditions["all"].train.names == ("owl", "cat")


def test_rows_in_place_with_repeats_and_test_items(tmp_path):
    study = load(
        tmp_path,
        """
        kind: table
        table: {columns: {tone: binary, context: categorical, shock: binary}, target: shock}
        conditions:
          a: {train: [{rows: [[1, A, 1]], repeat: 2}, {rows: [{tone: 1, context: B}]}]}
        test: [{rows: {new: [1, C, 1], blank: [~, ~, ~]}}, {rows: {open: [0, A]}}]
        """,
    )
    train, test = study.conditions["a"].train, study.conditions["a"].test
    same(train.values, [[1, 0, 1], [1, 0, 1], [1, 1, NAN]])
    same(test.values, [[1, 2, 1], [NAN, NAN, NAN], [0, 0, NAN]])
    assert (test.names, test.columns, test.targets) == (("new", "blank", "open"), train.columns, (2,))


def test_each_shuffled_pass_has_every_row(tmp_path):
    text = "kind: table\nconditions: {a: {train: {rows: [[2], [3], [4], [5]], repeat: 6, shuffle: 1}}}"
    passes, again = (load(tmp_path, text).conditions["a"].train.values.reshape(6, 4) for _ in range(2))
    same(np.sort(passes), [[2, 3, 4, 5]] * 6)
    same(passes, again)
    assert len(np.unique(passes, axis=0)) > 1


def test_conditions_for_each_value_with_lists_split(tmp_path):
    write(
        tmp_path / "a.csv", "set,shown,asked\n10,\"['A1', 'A1', 'B2']\",B1\n10,\"['A1', 'A1', 'B2']\",A2\n9,[B2],B1\n"
    )
    study = load(
        tmp_path,
        """
        kind: table
        table: {columns: {is_a: binary, size: continuous}, names: code}
        data: {path: a.csv, derive: {is_a: {of: code, matches: A}, size: {of: code, extract: '\\d'}}}
        conditions:
          sets:
            for_each: set
            train: {split: {shown: '[AB]\\d'}, distinct: set, derive: {code: shown}}
            test: {derive: {code: asked}}
        """,
    )
    assert list(study.conditions) == ["9", "10"]
    assert (study.conditions["10"].test.names, study.conditions["9"].test.names) == (("B1", "A2"), ("B1",))
    same(study.conditions["10"].train.values, [[1, 1], [1, 1], [0, 2]])


@settings(max_examples=15, derandomize=True, deadline=None)
@given(folds=st.integers(1, 4), share=st.sampled_from([0.1, 0.25]), seed=st.integers(0, 99))
def test_folds_hide_different_entries_and_lose_none(tmp_path_factory, folds, share, seed):
    values = np.random.default_rng(seed).integers(2, 9, (10, 4)).astype(float)
    values[0, 0] = NAN
    content = "a,b,c,d\n" + "\n".join(",".join(map(str, row)) for row in values)
    more = f"table: {{hold_out: {{share: {share}, folds: {folds}, seed: {seed}}}}}"
    conditions = table(tmp_path_factory.mktemp("folds"), content, more).conditions
    assert list(conditions) == (["all"] if folds == 1 else [f"all_fold{n + 1}" for n in range(folds)])
    names = [name for condition in conditions.values() for name in condition.test.names]
    assert len(set(names)) == len(names) == round(39 * share * folds)
    for condition in conditions.values():
        restored = condition.train.values.copy()
        for item, row, name in zip(condition.test.values, condition.test.extends, condition.test.names, strict=True):
            [column] = np.flatnonzero(~np.isnan(item))
            assert np.isnan(restored[row, column])
            assert name == f"{row}:{'abcd'[column]}"
            restored[row, column] = item[column]
        same(restored, values)


def test_held_out_entries_follow_the_studys_own_items(tmp_path):
    test = table(tmp_path, more="test: a.csv\ntable: {hold_out: {share: 0.5, most: 2}}").conditions["all"].test
    assert (test.extends >= 0).tolist() == [False, False, False, True, True]


def test_the_data_file_can_come_from_the_command_line(tmp_path, monkeypatch):
    study = str(write(tmp_path / "study" / "study.yaml", "kind: table\ndata: {missing: grey}"))
    assert "Give data.path=FILE" in refusal(load_study, study)
    monkeypatch.chdir(write(tmp_path / "my data, 1.csv", ANIMALS).parent)
    given = TableSource.parse({"path": "my data, 1.csv", "drop": {"animal": "owl"}})
    same(load_study(study, data=given).conditions["all"].train.values, [[0, NAN, NAN], [1, 2.5, 0]])
    assert "would not be read" in refusal(load_study, "bars", data=given)


@pytest.mark.parametrize(
    ("content", "more", "message"),
    [
        (ANIMALS, "table: {columns: {size: binary}}", "a.csv, row 2, column 'size': '0.5' is not 0 or 1"),
        (ANIMALS, "table: {columns: {colour: continuous}}", "a.csv, row 2, column 'colour': 'brown' is not a number"),
        (ANIMALS, "table: {columns: {colour: [brown]}}", "row 3, column 'colour': 'grey' is not one of 'brown'"),
        (ANIMALS, "table: {target: color}", "Did you mean 'colour'?"),
        (ANIMALS, "table: {names: anmal}", "Did you mean 'animal'?"),
        (ANIMALS, "table: {hold_out: {share: 0.5, folds: 3}}", "at most 1 / `folds`"),
        (ANIMALS, "table: {hold_out: 0.5}\nconditions: {a: {train: {repeat: 2}}}", "copies of what is hidden"),
        (ANIMALS, "table: {hold_out: 0.01}", "too few"),
        (ANIMALS, "table: {ignore: [wings, size, colour]}", "no column is left"),
        (ANIMALS, "test: {rows: [{wings: 1, sise: 2}]}", "'sise' is not one of the columns"),
        (ANIMALS, "test: {rows: [[1, 2], [1]]}", "line 3: test.rows: 1 entries"),
        (ANIMALS, "test: {keep: {animal: dog}}", "no rows for test"),
        (ANIMALS, "conditions: {a: {for_each: group}}", "no column 'group' (for_each)"),
        (ANIMALS.replace("emu,yes,2.5,brown", "emu,1,2.5,Brown"), "", "is also spelled"),
        (ANIMALS + "Total,2,3,\n", "", "row 5: 'Total' looks like a summary"),
        ("country,1990,2000\nPeru,1,2\n", "", "could be a header or data"),
    ],
)
def test_bad_tables_are_refused_by_file_and_column(tmp_path, content, more, message):
    assert message in refusal(table, tmp_path, content, more)

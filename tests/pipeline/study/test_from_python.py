"""Dicts, DataFrames and arrays give the study that files of the same data give. All responses here are made up."""

import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import yaml
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tests.support.notebooks import study_of, task_keys
from tests.support.repository import ROOT
from tests.support.study_files import IMAGES, refusal
from thali.pipeline.planning.task import fingerprint


def floats(most, width=64):
    """With no negative zero, whose sign a CSV keeps."""
    return st.floats(-most, most, width=width).map(lambda value: value + 0.0)


FEW = settings(max_examples=10, deadline=None, derandomize=True, database=None, phases=[Phase.generate])
WORDS = st.sampled_from(["red", "007", "Zoë", "a,b", 'say "hi"', "object", "x y"])
COLUMNS = {
    "bool": st.booleans(),
    "boolean": st.none() | st.booleans(),
    "int8": st.integers(-100, 100),
    "Int64": st.none() | st.integers(-(2**40), 2**40),
    "float64": st.none() | floats(1e100),
    "float32": st.none() | floats(1e6, 32),
    "Float32": st.none() | floats(1e6, 32),
    "string": st.none() | WORDS.filter(lambda word: word != "007"),
    "object": st.none() | WORDS.filter(lambda word: word != "007"),
}
ONE = {"conditions": {"only": {"train": IMAGES}}, "test": IMAGES}


def on_disk(study, folder):
    """The study's file, with its frames written by pandas and its arrays by NumPy."""

    def save(value):
        name = f"{len(list(folder.iterdir()))}.{'npy' if isinstance(value, np.ndarray) else 'csv'}"
        if isinstance(value, np.ndarray):
            np.save(folder / name, value)
        else:
            value.to_csv(folder / name, index=any(value.index.names) or value.index.dtype.kind not in "iu")
        return name

    (folder / "study.yaml").write_text(json.dumps(study, default=save))
    return folder / "study.yaml"


def assert_as_from_files(study, **model):
    with tempfile.TemporaryDirectory() as folder:
        file = on_disk(study, Path(folder))
        found, wanted = study_of(study=study), study_of(study=file)
        if model:
            assert task_keys("run", study=study, **model) == task_keys("run", study=file, **model)
    assert fingerprint(found.conditions) == fingerprint(wanted.conditions)
    assert fingerprint(dict(found.patterns)) == fingerprint(dict(wanted.patterns))
    for own, other in zip(found.conditions.values(), wanted.conditions.values(), strict=True):
        assert (own.train.names, own.test_names) == (other.train.names, other.test_names)
    if wanted.human is not None:
        pd.testing.assert_frame_equal(found.human, wanted.human)
    return found


def table(train, **more):
    return {"kind": "table", "conditions": {"only": {"train": train}}, **more}


def trained(train, **more):
    return study_of(study=table(train, **more)).conditions["only"].train


@st.composite
def frames(draw):
    rows, kinds = draw(st.integers(2, 6)), draw(st.lists(st.sampled_from(list(COLUMNS)), min_size=1, max_size=4))
    columns = {
        f"{kind} {place}": pd.Series(draw(st.lists(COLUMNS[kind], min_size=rows, max_size=rows)), dtype=kind)
        for place, kind in enumerate(kinds)
    }
    return pd.DataFrame({"kind": np.arange(rows) % 2, **columns})


@FEW
@given(frames(), st.booleans())
def test_a_frame_of_stimuli_gives_the_study_and_the_keys_of_its_csv(frame, is_indexed):
    frame = frame.set_axis(pd.Index([f"s{n}" for n in frame.index], name="name")) if is_indexed else frame
    declared = {"columns": dict.fromkeys(frame.columns, "infer")}
    assert_as_from_files(table(frame, test=frame, table=declared), model="exemplar")


@FEW
@given(
    st.sampled_from([bool, np.uint8, np.int64, np.float32]), st.integers(0, 99), st.sampled_from([(4, 3, 5), (3, 6)])
)
def test_arrays_give_the_study_and_the_keys_of_their_files(dtype, seed, shape):
    train, test = (np.random.default_rng(seed).random((2, *shape)) < 0.5).astype(dtype)
    study = {"conditions": {"a": {"train": {"path": train, "labels": list("abab")[: len(train)]}}}, "test": test}
    found = assert_as_from_files(study | {"patterns": np.ones((1, *shape[1:]))}, model="exemplar")
    nested = study_of(study=study | {"test": test.tolist()})
    assert fingerprint(nested.conditions) == fingerprint(found.conditions)


@FEW
@given(
    st.lists(st.tuples(WORDS | st.just("NA"), st.integers(0, 2), st.none() | st.floats(-9, 9, width=32)), max_size=12),
    st.sampled_from(["float32", "Float64", "object"]),
    st.sampled_from([[], ["participant"], ["participant", "item"]]),
)
def test_responses_are_those_of_their_csv(rows, dtype, index):
    frame = pd.DataFrame([("p", 0, 1.5), *rows], columns=["participant", "item", "response"])
    frame = frame.astype({"response": dtype, "participant": "category"})
    found = assert_as_from_files(ONE | {"human": frame.set_index(index) if index else frame})
    assert found.human["participant"].tolist() == frame.dropna()["participant"].tolist()


def test_tables_of_data_joins_and_truths_may_be_frames():
    rows = pd.DataFrame({"name": list("abcd"), "code": [1, 2, 1, 2], "plot": list("xxyy")})
    codes, kinds = (
        pd.DataFrame({"code": [2, 1], "size": [0.5, 7]}),
        pd.DataFrame({"who": list("dcba"), "k": list("uuvv")}),
    )
    study = {
        "kind": "table",
        "table": {"columns": ["size"]},
        "data": {"path": rows, "join": {"path": codes, "by": "code"}},
    }
    truth = {"objects": {"path": kinds, "names": "who", "column": "k"}}
    found = assert_as_from_files(study | {"conditions": {"all": {"truth": truth}}}).conditions["all"]
    assert found.train.values[:, 0].tolist() == [7, 0.5, 7, 0.5]
    for grouping in (kinds.set_index("who")["k"], np.array([5, 5, 3, 3]), pd.Series(list("vvuu"))):
        own = study_of(study=study | {"conditions": {"all": {"truth": {"objects": grouping}}}}).conditions["all"]
        assert own.truth["objects"].tolist() == found.truth["objects"].tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("name", ["bars", "taxonomy", "extrapolation"])
def test_a_study_files_content_gives_its_study(name, monkeypatch):
    monkeypatch.chdir(ROOT / "conf" / "study" / name)
    found, wanted = study_of(study=yaml.safe_load(Path("study.yaml").read_bytes())), study_of(study=name)
    assert fingerprint(found.conditions) == fingerprint(wanted.conditions)
    assert (found.effects, found.published, found.notes) == (wanted.effects, wanted.published, wanted.notes)


def test_a_frame_overrides_the_file_of_a_study():
    bars = study_of(study="bars")
    condition, item = bars.human.loc[0, ["condition", "item"]]
    frame = pd.DataFrame({"participant": [1.0, 20.0], "condition": condition, "item": item, "response": [3, 4]})
    for given_as in ({"human": frame}, {"human": {"path": pa.table(frame)}}, {"human": frame.to_dict("records")}):
        assert study_of(study="bars", **given_as).human["participant"].tolist() == ["1", "20"]
    assert study_of({"human.path": frame}, study="bars").human["response"].tolist() == [3, 4]


def test_a_categorical_keeps_its_order_and_its_words():
    frame = pd.DataFrame({"size": pd.Categorical(["small", "NA", None, "big"], ["small", "NA", "big"]), "on": True})
    train = trained(frame)
    assert train.columns[0].levels == ("small", "NA", "big")
    np.testing.assert_array_equal(train.values, [[0, 1], [1, 1], [np.nan, 1], [2, 1]])


def test_text_that_is_read_as_missing_gets_a_warning_and_real_gaps_get_none():
    def warnings(gap):
        return study_of(study=table(pd.DataFrame({"on": 1, "region": ["EU", gap, "EU", "AS"]}))).warnings

    assert "'NA' was read as missing" in warnings("NA")[0]
    assert [warnings(gap) for gap in (None, np.nan, pd.NA, pd.NaT)] == [()] * 4


def test_odd_titles_and_single_columns_are_kept():
    frame = pd.DataFrame([[0, 1, 2], [3, 4, 5.5]], columns=pd.MultiIndex.from_tuples([("a", 1), ("a", 2.0), ("b", "")]))
    assert [column.name for column in trained(frame).columns] == ["a_1", "a_2", "b"]
    assert trained(frame.set_axis([5, 6, 7], axis=1)).values.tolist() == frame.to_numpy().tolist()
    one = trained(pd.DataFrame({"size": [1.5, 2.5]}, index=["ant", "bee"]))
    assert (one.names, one.values.tolist()) == (("ant", "bee"), [[1.5], [2.5]])


@pytest.mark.parametrize("rows", [[[0, 1, 2], [3, 4, 5]], [[np.nan, np.nan, 2], [3, 4, 5]]])
def test_an_arrays_first_row_is_never_a_header(rows):
    for given_as in (rows, np.array(rows), np.ma.masked_invalid(np.array(rows, float))):
        np.testing.assert_array_equal(trained(given_as).values, rows)


def test_a_word_in_a_frame_is_never_a_header():
    assert len(trained(pd.DataFrame({"a": ["thing", "object", "thing"], "b": list("xyx")}))) == 3


def test_reordering_a_frame_renames_no_item():
    frame = pd.DataFrame({"a": [1, 0, 1], "b": [1, 1, 0]})
    for kind in ("table", "images"):
        test = study_of(study=table(frame, test=frame.iloc[[2, 0, 1]]) | {"kind": kind}).conditions["only"].test
        assert dict(zip(test.names, test.values.reshape(3, 2).tolist(), strict=True))["2"] == [1, 0]


def test_a_matrix_of_links_keeps_all_its_columns():
    links = np.array([[0, 1, 1], [1, 0, 0], [0, 0, 1]])
    for matrix in (links, pd.DataFrame(links), pd.DataFrame(links, list("abc"), list("abc"))):
        study = {"kind": "relation", "relation": {"relations": {"likes": ["one", "one"]}}}
        study["conditions"] = {"only": {"train": {"path": matrix, "layout": "matrix"}}}
        values = study_of(study=study).conditions["only"].train.values
        assert len(values) == 9 and values[:, -1].tolist() == links[values[:, 1], values[:, 2]].tolist()


def test_functions_take_arrays_of_points_and_of_xs():
    study = {"kind": "function", "conditions": {"only": {"train": np.array([[0, 1.0], [1, 3]])}}}
    found = study_of(study=study | {"test": np.linspace(0, 1, 3)}).conditions["only"]
    assert found.train.values.tolist() == [[0, 1], [1, 3]] and found.test.names == ("0", "0.5", "1")


def test_images_may_be_named_by_a_dict():
    test = study_of(study=ONE | {"test": {"sun": IMAGES[2], "moon": IMAGES[0]}}).conditions["only"].test
    assert test.names == ("sun", "moon") and np.array_equal(test.values, IMAGES[[2, 0]])


def test_arrays_for_a_start_give_the_keys_of_their_npz(tmp_path):
    start = {"Z": np.ones((3, 1), int), "Y": np.ones((1, 35), int)}
    np.savez(tmp_path / "start.npz", **start)
    keys = task_keys("run", {"sampler.init": start}, study=ONE)
    assert keys == task_keys("run", {"sampler.init": tmp_path / "start.npz"}, study=ONE)
    swept = task_keys(
        "run", study=ONE, grid={"sampler.init": [start, start | {"Y": 0 * start["Y"] + np.eye(1, 35, dtype=int)}]}
    )
    assert len(set(swept)) == 2 * len(keys) and set(keys) < set(swept)


RATINGS = pd.DataFrame({"participant": "a", "item": [0, 1], "response": [1, "two"]}, index=[40, 17])


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"human": RATINGS}, "the DataFrame `human`, row 2 (index 17): the response 'two' is not a number"),
        ({"human": RATINGS["response"]}, "`human` is a Series, which is one column"),
        ({"human": RATINGS.to_dict("list")}, "study: human: this seems to be a dict of columns"),
        ({"human": [RATINGS, RATINGS]}, "Join them with pandas.concat"),
        ({"human": RATINGS.iloc[:0]}, "the DataFrame `human` is empty"),
        ({"human": np.array([[0, 1, 2], [3, 3, 3]])}, "the array `human` has no column titles"),
        ({"test": list(IMAGES)}, "could be one image, or an object in each row"),
        ({"test": [[0, 1], [1]]}, "the list `test`: element 1 has the shape (1,)"),
        ({"test": [IMAGES, IMAGES * np.nan]}, "the array `test[1]`: object 1, row 1, column 1"),
        ({"train": IMAGES}, "study: train: it belongs to a condition"),
        ({"conditions": {"a": IMAGES}}, "study: conditions.a: a condition is a dict"),
        ({"kind": "table"}, "the array `conditions.only.train` has the shape (3, 5, 7)"),
        ({"title": len}, "study: title: a study holds only data"),
    ],
)
def test_a_mistake_is_named_by_its_argument(changes, said):
    assert said in refusal(study_of, study=ONE | changes)

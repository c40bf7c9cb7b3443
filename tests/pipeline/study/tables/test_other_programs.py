"""The same made-up trials, as R, MATLAB, SPSS and Stata hold them. R itself wrote the files in files/r."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

from tests.support.study_files import TRIALS, assert_trials, load, load_train, read, refusal, write
from thali.pipeline.study.tables import cache, formats
from thali.pipeline.study.tables.files import decode

FROM_R = Path(__file__).parent / "files" / "r"
NOT_TRIALS = ("make.R", "integers.rds", "tapply.rds", "stimuli.rds")
VERSIONS = pytest.mark.parametrize("version", ["v7", "v7.3"])


@pytest.mark.parametrize("name", sorted(path.name for path in FROM_R.iterdir() if path.name not in NOT_TRIALS))
def test_what_r_writes(name):
    assert_trials(read(FROM_R / name, table="*" if name == "people.rds" else None)[0])


def test_a_matrixs_row_names_are_people():
    assert_trials(read(FROM_R / "tapply.rds", conditions=["first"])[0], TRIALS.assign(condition="first"))
    rows = read(FROM_R / "integers.rds", conditions=["a"])[0].drop(columns="condition").to_numpy().tolist()
    assert rows == [["ann", "sun", 1], ["ann", "moon", 3], ["bo", "moon", 4]]


def test_row_names_name_stimuli_and_a_factor_declares_its_levels(tmp_path):
    shutil.copy(FROM_R / "stimuli.rds", tmp_path)
    train = load(tmp_path, "{kind: table, data: stimuli.rds}").conditions["all"].train
    assert (train.names, train.columns[1].levels) == (("1010", "0101"), ("spots", "none"))
    assert train.values.tolist() == [[1, 0], [0, 1]]


def test_a_slow_r_file_is_parsed_once_for_each_content(tmp_path, monkeypatch):
    parsed, parse = [], formats.read_r_data
    monkeypatch.setenv("THALI_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(cache, "SLOW_SECONDS", -1)
    monkeypatch.setattr(formats, "read_r_data", lambda *arguments: parsed.append(1) or parse(*arguments))
    path = shutil.copy(FROM_R / "list.rds", tmp_path / "a.rds")
    assert read(path)[1] == read(path)[1]
    assert_trials(read(path)[0])
    assert len(parsed) == 1
    shutil.copy(FROM_R / "stimuli.rds", path)
    for _ in range(2):
        assert load(tmp_path, "{kind: table, data: a.rds}").conditions["all"].train.columns[1].levels[0] == "spots"
    [kept] = (tmp_path / "cache").glob("*/*")  # the file's earlier content is gone
    write(kept, b"torn")
    load(tmp_path, "{kind: table, data: a.rds}")
    assert len(parsed) == 3


def strings(values):
    return np.array(values, np.dtypes.StringDType(na_object=np.nan)).reshape(-1, 1)


def structs(records):
    array = np.empty((1, len(records)), [(name, object) for name in records[0]])
    for index, record in enumerate(records):
        array[0, index] = tuple(record.values())
    return array


def as_table(frame):
    return frame.astype({name: pd.StringDtype("python") for name in frame if name != "response"}).reset_index(drop=True)


def vectors(rows):
    return {"item": strings(list(rows.item)), "response": rows.response.to_numpy()[:, None]}


def per_person(held):
    groups = TRIALS.groupby(["participant", "condition"])
    return structs(
        [{"participant": strings(who), "condition": strings(what), **held(rows)} for (who, what), rows in groups]
    )


LAYOUTS = {
    "table": lambda: as_table(TRIALS).astype({"item": "category"}),
    "struct for each trial": lambda: structs(
        [
            {name: np.array([[v]]) if name == "response" else strings(v) for name, v in row.items()}
            for row in TRIALS.to_dict("records")
        ]
    ),
    "vectors for each person": lambda: per_person(vectors),
    "struct for each person": lambda: per_person(lambda rows: {"trials": structs([vectors(rows)])}),
    "table for each person": lambda: per_person(lambda rows: {"trials": as_table(rows[["item", "response"]])}),
    "nested": lambda: structs([{"name": strings("pilot"), "results": structs([{"all": as_table(TRIALS)}])}]),
}


@VERSIONS
@pytest.mark.parametrize("layout", LAYOUTS)
def test_what_matlab_holds(tmp_path, version, layout):
    save = pytest.importorskip("matio").save_to_mat
    save(tmp_path / "a.mat", {"data": LAYOUTS[layout](), "note": strings("spring term")}, version=version)
    assert_trials(read(tmp_path / "a.mat", table="data.results.all" if layout == "nested" else None)[0])


@VERSIONS
def test_matlab_images_keep_their_axes_and_names(tmp_path, version):
    images = np.arange(24).reshape(2, 3, 4) % 5 == 0
    pytest.importorskip("matio").save_to_mat(tmp_path / "a.mat", {"X": images, "names": strings(["ü", "b"])}, version)
    train, _ = load_train(tmp_path, "a.mat")
    assert (train.values.tolist(), train.names) == (images.tolist(), ("ü", "b"))


def test_a_trials_own_vector_does_not_make_rows(tmp_path):
    savemat(
        tmp_path / "a.mat", {"data": structs([row | {"trace": np.arange(3.0)} for row in TRIALS.to_dict("records")])}
    )
    assert_trials(read(tmp_path / "a.mat")[0])


def test_without_its_library_a_new_matlab_file_says_what_to_do(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matio", None)
    assert "pip install mat-io" in refusal(read, write(tmp_path / "a.mat", b"MATLAB 7.3".ljust(124) + b"\x00\x02IM"))


def test_spss_labels_are_used_where_the_study_speaks_in_words(tmp_path):
    frame = pd.DataFrame(
        {"participant": [1, 1, 2, 3], "item": [2, 1, 2, 2], "response": [1, 2, 99, 2], "arm": [1, 1, 1, 2]}
    )
    labels = {"item": {1: "moon", 2: "sun"}, "response": {1: "never", 2: "often"}, "arm": {1: "main", 2: "pilot"}}
    pyreadstat.write_sav(
        frame, path := tmp_path / "a.sav", variable_value_labels=labels, missing_ranges={"response": [99]}
    )
    for options in ({"keep": {"arm": "main"}}, {"keep": {"arm": 1}}):
        assert read(path, conditions=["a"], **options)[0].to_numpy().tolist() == [
            ["1", "a", "sun", 1],
            ["1", "a", "moon", 2],
        ]
    assert read(path, conditions=["a"], recode={"response": {"never": 0, "often": 5}})[0].response.tolist() == [0, 5, 5]


@pytest.mark.parametrize(("declared", "levels"), [("", ("tone", "shock")), (": [1, 2]", ("1", "2"))])
def test_labelled_choices_and_targets(tmp_path, declared, levels):
    frame = pd.DataFrame({"participant": 1, "cue": [0, 1, 1], "outcome": [1, 2, 2], "response": [2, 2, 1]})
    labels = dict.fromkeys(["outcome", "response"], {1: "tone", 2: "shock"})  # noqa: RUF024
    pyreadstat.write_dta(frame, tmp_path / "a.dta", variable_value_labels=labels)
    table = f"table: {{columns: {{cue: binary, outcome{declared}}}, target: outcome}}"
    study = load(tmp_path, f"kind: table\n{table}\nhuman: {{path: a.dta, trials: choices}}")
    assert (study.conditions["sequence_1"].train.target_levels, study.human.response.tolist()) == (levels, [1, 1, 0])


def test_a_merged_copy_beside_the_raw_files_is_left_out(tmp_path):
    shutil.copy(FROM_R / "factors.sav", tmp_path)
    assert_trials(read(tmp_path)[0])
    write(tmp_path / "raw.csv", TRIALS.to_csv(index=False))
    frame, notes = read(tmp_path)
    assert_trials(frame)
    assert "'factors.sav'" in notes


WESTERN = ["Zoë", "José", "€5", "ÄÖÜ", "°C", "½", "œuf", "“q”", "–", "µ", "p1", "0"]


@given(st.data(), st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]))
def test_text_is_decoded_as_it_was_written(data, encoding):
    words = WESTERN if encoding == "cp1252" else [*WESTERN, "Зоя", "猫", "😀", "−1", "\x1b[0m", "\x1a"]
    rows = data.draw(st.lists(st.tuples(st.sampled_from(words), st.integers(0, 99)), min_size=1, max_size=30))
    text = "participant,response\n" + "".join(f"{number},{word}\n" for word, number in rows)
    text = text[: data.draw(st.sampled_from([None, -1]))]
    assert decode(text.encode(encoding), Path("a.csv"), []) == text


def test_one_late_accent_or_stray_byte_is_no_obstacle():
    text = "p,1\n" * 100_000
    assert decode(text.encode() + "ë".encode(), Path("a.csv"), []) == text + "ë"
    assert decode(text.encode() + b"\xeb\x81", Path("a.csv"), []) == text + "ë\x81"


def test_a_label_may_be_missing_and_a_labelled_column_filtered_by_number(tmp_path):
    frame = pd.DataFrame({"participant": [1, 2, 3, 4], "item": [1, 1, 1, 2], "response": [8, 9, 7, 6]})
    labels = {"item": {1: "sun", 2: "moon"}, "response": {7: "None", 8: "Don't know", 9: "Missing"}}
    pyreadstat.write_sav(frame, path := tmp_path / "a.sav", variable_value_labels=labels)
    assert read(path, conditions=["a"], missing="Don't know", keep={"item": 1})[0].response.tolist() == [7]


def test_psychtoolbox_may_keep_its_keys_as_one_text(tmp_path):
    savemat(
        tmp_path / "a.mat", {"participant": "p1", "item": np.array(["sun", "moon"] * 4, object), "response": "ffjfjjff"}
    )
    frame, _ = read(tmp_path / "a.mat", conditions=["a"], recode={"response": {"f": 0, "j": 1}})
    assert frame.response.tolist() == [0, 0, 1, 0, 1, 1, 0, 0]

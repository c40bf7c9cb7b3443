"""A code applies to its own column, numbers match by value, and what is declared beats what is guessed."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.study_files import load, read, refusal, write
from thali.pipeline.study.tables.codes import Codes


def responses(tmp_path, entries, separator=",", **options):
    rows = [("participant", "item", "response"), *((f"p{n}", "sun", entry) for n, entry in enumerate(entries))]
    frame, notes = read(write(tmp_path / "a.csv", "\n".join(map(separator.join, rows))), conditions=["a"], **options)
    return frame.response.tolist(), notes


def trials(tmp_path, columns, content, **human):
    write(tmp_path / "h.csv", content)
    text = f"kind: table\ntable: {{columns: {columns}, target: kind}}\nhuman: {{path: h.csv, trials: choices}}"
    return load(tmp_path, text, human)


@given(
    st.integers(-9999, 9999),
    st.integers(-9999, 9999),
    st.sampled_from(["{}", "{:.1f}", "{:.3f}", "{:.6f}", "{:e}", " {:+} "]),
)
def test_a_number_matches_its_code_and_no_other(code, number, form):
    assert Codes([str(code)]).has(form.format(code))
    assert Codes([str(code)]).has(form.format(number)) == (number == code)


def test_names_that_look_like_numbers_stay_apart():
    assert [Codes(["7", "007"]).find(entry) for entry in ("7.00", "007", "07")] == ["7", "007", None]
    assert not Codes(["12345678901234567890"]).has("12345678901234567891")
    assert not Codes(["1"]).has("1,000") and Codes(["1"]).has("1,000", ".,")


def test_codes_match_with_a_decimal_comma(tmp_path):
    options = {"missing": -999, "recode": {"response": {1: 7}}}
    assert responses(tmp_path, ["1,000", "-999,000", "2,500"], ";", **options)[0] == [7, 2.5]


def test_filters_and_names_match_by_value(tmp_path):
    path = write(
        tmp_path / "a.csv", "participant,condition,item,phase,response\np,1.0000,2.000,2.000,5\np,1,2,1.000,6\n"
    )
    frame, _ = read(path, conditions=["1"], items=["2"], keep={"phase": 2})
    assert frame.to_numpy().tolist() == [["p", "1", "2", 5]]


@pytest.mark.parametrize(
    "options",
    [
        {"recode": {"response": {1: 0, 2: 1}}},
        {"derive": {"response": {"of": "response", "add": -1}}},
        {
            "derive": {"half": {"of": "response", "add": -2}, "key": {"of": "half", "add": 1}},
            "columns": {"response": "key"},
        },
    ],
)
def test_a_code_is_the_files_value_and_not_what_becomes_of_it(tmp_path, options):
    assert responses(tmp_path, "0120", missing=0, **options)[0] == [0, 1]


def test_a_code_that_matches_nothing_gets_a_note(tmp_path):
    derive = {"other": {"of": "item", "map": {"sun": 1, "son": 2}}}
    recode = {"response": {"f": 1, "j": 0}, "item": {"Q9": "moon"}}
    _, notes = responses(tmp_path, "f1", missing=[-99], recode=recode, derive=derive)
    for key, code in {"missing": "-99", "recode.response": "j", "recode.item": "Q9", "derive.other.map": "son"}.items():
        assert f"human.{key}: no row has '{code}'." in notes


@pytest.mark.parametrize("space", [" ", '" "'])
def test_the_space_bar_is_a_key_and_a_time_out_is_not(tmp_path, space):
    entries = [space, "", "n", "null", space]
    assert responses(tmp_path, entries, recode={"response": {" ": 1, "n": 0}})[0] == [1, 0, 1]
    assert responses(tmp_path, entries, recode={"response": {" ": 1, "": 0, "n": 0}})[0] == [1, 0, 0, 1]
    assert responses(tmp_path, entries, derive={"response": {"of": "response", "map": {" ": 1, "n": 0}}})[0] == [
        1,
        0,
        1,
    ]
    values, notes = responses(tmp_path, entries, recode={"response": {"n": 0}})
    assert values == [0] and "2 responses are a space" in notes


def test_spaces_that_pad_a_file_are_no_keys(tmp_path):
    assert responses(tmp_path, ["", "n"], ", ", recode={"response": {" ": 1, "n": 0}})[0] == [0]


def test_a_declared_none_is_a_response_and_psychopys_none_is_not(tmp_path):
    content = "participant,cue,outcome,response\np,0,none,none\np,1,shock,None\np,1,none,shock\n"
    study = trials(tmp_path, "{cue: binary, kind: [none, shock]}", content, derive={"kind": "outcome"})
    assert study.conditions["sequence_1"].train.values[:, 1].tolist() == [0, 1, 0]
    assert study.human[["trial", "response"]].to_numpy().tolist() == [[0, 0], [2, 1]]
    content = "participant,cue,kind,response\np,0,none,f\np,1,shock,None\n"
    study = trials(tmp_path, "{cue: binary, kind: [none, shock]}", content, recode={"response": {"f": "none"}})
    assert len(study.human) == 1


def test_an_option_may_be_called_none(tmp_path):
    path = write(tmp_path / "a.csv", "participant,left,right,response\np,none,sun,none\np,sun,none,None\n")
    frame, _ = read(path, conditions=["a"], items=["sun", "none"], options=["left", "right"])
    assert (frame.options.tolist(), frame.response.tolist()) == ([["none", "sun"]], [0])


def test_a_code_for_responses_leaves_stimuli_alone_unless_they_cannot_hold_it(tmp_path):
    content = "participant,size,big,kind,response\np,99,99,A,99\np,0,0,B,A\np,50,1,B,0\n"
    columns = "{size: continuous, big: binary, kind: [A, B]}"
    study = trials(tmp_path, columns, content, missing=[99, 0])
    np.testing.assert_array_equal(study.conditions["sequence_1"].train.values[:, :2], [[99, np.nan], [0, 0], [50, 1]])
    assert "'0', '99' is a value of 'size'" in " ".join(study.notes) and len(study.human) == 1
    study = trials(tmp_path, columns, content, missing={"response": [99, 0], "size": 99, "big": 99})
    np.testing.assert_array_equal(study.conditions["sequence_1"].train.values[:, 0], [np.nan, 0, 50])


def test_codes_for_stimuli_leave_names_alone(tmp_path):
    write(tmp_path / "s.csv", "name,size,age\n99,99.000,99\n98,1,2\n")
    for missing, row in (([99], [np.nan, np.nan]), ({"size": 99}, [np.nan, 99])):
        train = (
            load(tmp_path, json.dumps({"kind": "table", "data": {"path": "s.csv", "missing": missing}}))
            .conditions["all"]
            .train
        )
        np.testing.assert_array_equal(train.values[0], row)
        assert train.names == ("99", "98")


def test_stimuli_from_the_file_of_responses_keep_their_zeros(tmp_path):
    write(tmp_path / "h.csv", "participant,item,big,response\np,a,0,0\np,b,1,3\n")
    rows = {"same_as": "human"}
    spec = {"kind": "table", "table": {"columns": ["big"]}, "conditions": {"c": {"train": rows}}, "test": rows}
    study = load(tmp_path, json.dumps(spec | {"human": {"path": "h.csv", "missing": 0}}))
    assert (study.conditions["c"].train.values.tolist(), study.human.item.tolist()) == ([[0], [1]], ["b"])


def test_only_spaces_are_no_responses_and_say_so(tmp_path):
    assert "space bar" in refusal(responses, tmp_path, ['" "', ""])


def test_one_code_on_the_command_line_keeps_the_studys_others(tmp_path):
    write(tmp_path / "h.csv", "participant,item,response\np,0,1\np,1,7\n")
    text = "conditions: {a: {train: train.npy}}\ntest: train.npy\nhuman: {path: h.csv, recode: {response: {1: 7}}}"
    assert load(tmp_path, text, {"recode": {"response": {7: 1}}}).human.response.tolist() == [7, 1]


def test_a_column_of_words_cannot_hold_a_numbers_code(tmp_path):
    content = "participant,colour,kind,response\np,red,A,A\np,-99,B,A\np,blue,B,-99\n"
    study = trials(tmp_path, "{colour: categorical, kind: [A, B]}", content, missing=-99)
    assert study.conditions["sequence_1"].train.columns[0].levels == ("blue", "red")

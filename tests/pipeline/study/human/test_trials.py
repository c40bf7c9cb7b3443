"""Responses on trials, among options and along curves. All are made up."""

import numpy as np
import pyarrow as pa
import pytest

from tests.support.study_files import load, refusal, write

OWN = """
kind: table
table: {columns: {big: binary, kind: [A, B]}, target: kind}
human: {path: h.csv, trials: choices}
"""
TRIALS = """participant,name,n,big,kind,response
p1,Ann Lee,1,0,A,B
p2,Bo Li,1,1,B,b
p1,Ann Lee,2,1,B,
p2,Bo Li,2,0,A,A
p3,Cy Wu,2,1,B,B
p3,Cy Wu,1,0,A,A
"""
FIXED = OWN + "conditions: {one: {train: {rows: [[0, A], [1, B]]}}}"
CHOICES = "conditions: {a: {train: train.npy}}\ntest: train.npy\nhuman: {path: h.csv, options: [left, middle, right]}"
CURVES = """
kind: function
conditions: {a: {train: {rows: [[0, 0], [1, 1]]}}}
test: [0, 1, 2, 3]
human: {path: h.csv, columns: {x: x, response: y}}
"""
POINTS = "participant,x,y\np,2.5,5\np,0.5,0\np,0.5,2\nq,0,7\n"


def study_of(folder, text, content, **human):
    write(folder / "h.csv", content)
    return load(folder, text, human)


def rows(study, *columns):
    return study.human[list(columns)].to_numpy().tolist()


def test_people_with_the_same_order_share_a_condition(tmp_path):
    study = study_of(tmp_path, OWN, TRIALS, columns={"trial": "n"})
    trains = {name: condition.train.values.tolist() for name, condition in study.conditions.items()}
    assert trains == {"sequence_1": [[0, 0], [1, 1]], "sequence_2": [[1, 1], [0, 0]]}
    assert rows(study, "participant", "condition", "trial", "response") == [
        ["p1", "sequence_1", 0, 1],
        ["p2", "sequence_2", 0, 1],
        ["p2", "sequence_2", 1, 0],
        ["p3", "sequence_1", 1, 1],
        ["p3", "sequence_1", 0, 0],
    ]
    assert study.human["item"].isna().all()
    assert "1 with no response" in " ".join(study.notes)


def test_without_a_column_of_trials_the_files_order_holds(tmp_path):
    assert rows(study_of(tmp_path, OWN, TRIALS), "condition", "trial")[-2:] == [["sequence_2", 0], ["sequence_2", 1]]


def test_personal_details_stay_out(tmp_path):
    study = study_of(tmp_path, OWN, TRIALS)
    assert "Lee" not in repr([study.human.to_dict(), study.notes, [c.train for c in study.conditions.values()]])


def test_a_file_for_each_participant_and_a_session_for_each_problem(tmp_path):
    for name in ("007", "8"):
        write(tmp_path / "people" / f"{name}.csv", "problem,big,kind,response\nx,0,A,A\ny,1,A,B\n")
    study = load(tmp_path, OWN.replace("h.csv", "people/"), {"columns": {"session": "problem", "group": "problem"}})
    assert rows(study, "participant", "condition", "trial", "group")[:3] == [
        ["007", "sequence_1", 0, "x"],
        ["007", "sequence_2", 0, "y"],
        ["8", "sequence_1", 0, "x"],
    ]


def test_padding_is_drawn_as_correct_and_never_counted(tmp_path):
    content = "participant,big,kind,response\np,1,B,\np,0,A,B\np,1,,\np,0,,\n"
    study = study_of(tmp_path, OWN, content, padding=True, derive={"kind": {"of": "kind", "fill": "big"}})
    assert rows(study, "trial", "response", "counted") == [[1, 1, True], [2, 1, False], [3, 0, False]]


def test_ratings_on_the_studys_own_trials(tmp_path):
    study = study_of(
        tmp_path, FIXED, "participant;n;response\np;2;80,5\nq;1;3\n", trials="ratings", columns={"trial": "n"}
    )
    assert rows(study, "condition", "trial", "response") == [["one", 1, 80.5], ["one", 0, 3]]


def test_a_choice_names_its_item_or_its_column(tmp_path):
    content = "participant,left,middle,right,response\np,2,0,1,1\np,2,,0,Right\np,1,,0,f\np,1,,0,\n"
    study = study_of(tmp_path, CHOICES, content, recode={"response": {"f": "left"}})
    table = pa.Table.from_pandas(study.human)
    assert table["options"].to_pylist() == [["2", "0", "1"], ["2", "0"], ["1", "0"]]
    assert table["response"].to_pylist() == [2, 1, 0]


def test_points_of_curves_keep_their_x(tmp_path):
    assert rows(study_of(tmp_path, CURVES, POINTS), "item", "x", "response")[0] == [None, 2.5, 5]


def test_resampled_curves_are_not_extrapolated(tmp_path):
    study = study_of(tmp_path, CURVES, POINTS, resample=True)
    assert rows(study, "participant", "item", "response") == [["p", "1", 2], ["p", "2", 4], ["q", "0", 7]]
    assert "x" not in study.human


@pytest.mark.parametrize(
    ("rule", "values"),
    [
        ({"of": "number", "quotient": 10}, [1, 12]),
        ({"of": "number", "remainder": 10, "multiply": 3, "divide": 2}, [1.5, 6]),
        ({"of": "number", "add": -1, "bit": 0}, [0, 1]),
        ({"of": "number", "bit": 2}, [0, 1]),
        ({"of": "code", "extract": r"\+(\d+)"}, [90, 0]),
        ({"of": "code", "count": "[A-D]"}, [3, 1]),
        ({"of": "code", "matches": "^AB"}, [1, 0]),
        ({"of": "number", "one_of": [124, 5]}, [0, 1]),
        ({"of": "number", "map": {11: 7}}, [7, 124]),
        ({"text": "{number}.{later}"}, [11.5, 124.5]),
    ],
)
def test_derived_columns(tmp_path, rule, values):
    content = "participant,item,number,code\np,0,11,AB1C0+90\np,1,124,A+0\np,2,NA,\n"
    text = "conditions: {a: {train: train.npy}}\ntest: train.npy\nhuman: h.csv"
    study = study_of(tmp_path, text, content, derive={"response": rule, "later": {"text": 5}})
    np.testing.assert_array_equal(study.human["response"], values)


def test_rows_are_filtered_before_and_after_deriving(tmp_path):
    content = "subj,item,response\nintro,,\n11,0,1\n12,0,1\n21,0,2\n31,0,3\n"
    text = "conditions: {a: {train: train.npy}}\ntest: train.npy\nhuman: h.csv"
    derive, drop = {"participant": {"of": "subj", "quotient": 10}}, {"subj": "intro", "participant": 3}
    study = study_of(tmp_path, text, content, derive=derive, drop=drop, distinct="participant")
    assert rows(study, "participant", "response") == [["1", 1], ["2", 2]]
    assert "1 by human.drop.subj, 1 by human.distinct, 1 by human.drop.participant" in " ".join(study.notes)


@pytest.mark.parametrize(
    ("text", "content", "human", "message"),
    [
        (OWN, TRIALS.replace("A,A", "A,C"), {}, "h.csv, row 5: the response 'C' is not one of 'A', 'B'"),
        (OWN, TRIALS.replace("2,0,A", "1,0,A"), {"columns": {"trial": "n"}}, "row 5: this participant has a trial 1"),
        (OWN, TRIALS.replace("2,0,A", "2,3,A"), {}, "row 5, column 'big': '3' is not 0 or 1"),
        (OWN, TRIALS, {"columns": {"block": "kind"}}, "row 2: the block 'A' is not a number"),
        (OWN.replace(", target: kind", ""), TRIALS, {}, "one binary or categorical `target`"),
        (OWN.replace("columns: {big: binary, kind: [A, B]}, ", ""), TRIALS, {}, "`columns` must list"),
        (OWN.replace("path: h.csv, ", ""), TRIALS, {}, "Give human.path=FILE"),
        (OWN, TRIALS, {"options": "big"}, "cannot be combined"),
        (OWN, TRIALS, {"derive": {"a": "b", "b": "a"}}, "derived from each other"),
        (OWN, TRIALS, {"derive": {"a": {"of": "kind", "add": 1}}}, "row 2: human.derive.a: 'A' is not a number"),
        (OWN, TRIALS, {"derive": {"a": {"of": "kind", "matches": "("}}}, "not a regular expression"),
        (OWN, TRIALS, {"derive": {"a": {"of": "response", "fill": "n"}}}, "have both 'B' and 'b'"),
        (FIXED, "participant,response\np,A\n", {}, "1 rows of this participant, but condition 'one' has 2 trials"),
        (FIXED, "participant,n,response\np,0,A\n", {"columns": {"trial": "n"}}, "row 2: trial 0, but"),
        (CHOICES, "participant,left,middle,right,response\np,0,,1,2\n", {}, "row 2: the response '2' must name one"),
        (CHOICES, "participant,left,middle,right,response\np,0,,0,0\n", {}, "two or more different options"),
        (CHOICES, "", {"padding": True}, "human.padding needs human.trials"),
        (CURVES, "participant,x,y\np,4,1\n", {}, "reach only from 0 to 3"),
        (CURVES, "participant,x,y\np,,1\n", {}, "row 2: the x '' is missing"),
    ],
)
def test_bad_trials_are_refused(tmp_path, text, content, human, message):
    assert message in refusal(study_of, tmp_path, text, content, **human)

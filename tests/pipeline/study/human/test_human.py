import json

import numpy as np
import pandas as pd
import pytest

from tests.support.study_files import CSV, TRIALS, assert_trials, read, refusal, write

WIDE = "participant,condition,age,sun,moon\n007,first,31,1.5,2\nZoë,second,29,4.25,-1\n"
MEANS = "condition,item,mean,se,n\nfirst,sun,1.5,0.4,18\nsecond,sun,2,,NA\n"


def test_only_mapped_columns_are_kept(tmp_path):
    theirs = TRIALS.set_axis(["Subject ID", "group", "stim", "slider.response"], axis=1).assign(
        response="space", email="a@example.org"
    )
    columns = {"participant": "subject_id", "condition": "group", "item": "stim", "response": "slider.response"}
    frame, notes = read(write(tmp_path / "a.csv", theirs.to_csv()), columns=columns)
    assert_trials(frame)
    assert "example.org" not in notes


def test_items_may_be_given_in_another_case_or_as_files(tmp_path):
    text = CSV.replace("first,sun", "First,img/sun.png").replace("second,moon", "second,C:\\stim\\MOON.JPG")
    assert_trials(read(write(tmp_path / "a.csv", text))[0])


def test_an_id_is_text_even_where_it_looks_like_a_number(tmp_path):
    path = write(tmp_path / "a.csv", "participant,item,response\nNA,7.0,1\n1e3,007,2\n01,7,3\n")
    frame, _ = read(path, conditions=["only"], items=["7", "007"])
    assert frame[["participant", "item"]].to_numpy().tolist() == [["NA", "7"], ["1e3", "007"], ["01", "7"]]


def test_wide_tables_have_a_column_for_each_item(tmp_path):
    assert_trials(read(write(tmp_path / "a.csv", WIDE))[0])
    frame, notes = read(write(tmp_path / "a.csv", "0,1,2\n0,1,2\n3,,5\n"), conditions=["only"], items="012")
    assert (frame.participant.tolist(), frame.response.tolist()) == (list("11122"), [0, 1, 2, 3, 5])
    assert "each row is one participant" in notes and "Other entries with no response: 1." in notes


def test_wide_columns_may_each_have_a_condition(tmp_path):
    path = write(tmp_path / "a.csv", "participant,A1,B1\np,1,2\n")
    recode = {"item": {"A1": "sun", "B1": "sun"}, "condition": {"A1": "first", "B1": "second"}}
    assert read(path, recode=recode)[0].to_numpy().tolist() == [["p", "first", "sun", 1], ["p", "second", "sun", 2]]
    assert "no column 'B2'" in refusal(read, path, recode={"item": {"A1": "sun", "B2": "moon"}})


def test_published_means(tmp_path):
    frame, notes = read(write(tmp_path / "a.csv", MEANS))
    assert list(frame) == ["condition", "item", "mean", "se", "n"]
    np.testing.assert_array_equal(frame[["mean", "se", "n"]], [[1.5, 0.4, 18], [2, np.nan, np.nan]])
    assert "Condition 'first' has no human data for 'moon'" in notes
    assert read(write(tmp_path / "a.csv", "condition,item,mean\nfirst,sun,1\n"))[0].se.isna().all()


def test_a_file_for_each_participant(tmp_path):
    for name, rows in TRIALS.groupby("participant"):
        text = rows.drop(columns="participant").to_csv(index=False)
        write(tmp_path / "flat" / f"{name}.csv", text)
        write(tmp_path / "nested" / name / "ratings.csv", text)
    write(tmp_path / "flat" / "007.log", "started")
    frame, notes = read(tmp_path / "flat")
    assert_trials(frame)
    assert "each file is one participant" in notes and "'007.log'" in notes
    assert set(read(tmp_path / "nested" / "*" / "*.csv")[0].participant) == {"007/ratings", "Zoë/ratings"}
    write(tmp_path / "flat" / "007.json", "[]")
    assert "counted twice" in refusal(read, tmp_path / "flat")
    assert_trials(read(tmp_path / "flat" / "*.csv")[0])


def test_filters_count_their_rows_and_report_values_that_never_occur(tmp_path):
    extra = pd.DataFrame([("007", "first", "practice", 1, 0), ("pilot", "first", "sun", 1, 1)])
    table = pd.concat([TRIALS.assign(block=1.0), extra.set_axis([*TRIALS, "block"], axis=1)])
    path = write(tmp_path / "a.csv", table.to_csv())
    frame, notes = read(path, keep={"block": 1}, drop={"participant": ["pilot", "p9"]})
    assert_trials(frame)
    assert "1 by human.keep.block, 1 by human.drop.participant" in notes and "no row has 'p9'" in notes
    assert "no responses. Rows left out: 6 by human.keep.block" in refusal(read, path, keep={"block": 5})
    assert "Did you mean 'block'?" in refusal(read, path, keep={"blok": 1})


def test_missing_codes_and_labelled_responses(tmp_path):
    text = CSV.replace("2.0", "Agree") + "p,first,sun,-99.0\np,first,sun,Skip\np,first,sun,#N/A\n"
    frame, notes = read(write(tmp_path / "a.csv", text), missing=-99, recode={"response": {"agree": 2, "Skip": None}})
    assert_trials(frame)
    assert "3 with no response" in notes


@pytest.mark.parametrize("name", ["a.json", "a.csv"])
def test_a_jspsych_export(tmp_path, name):
    trials = [{"trial_type": "instructions", "response": " ", "view_history": [{"page": 0}, {"page": 1}]}]
    for row in TRIALS.itertuples():
        answer = {"Q0": row.response} if name == "a.json" else json.dumps({"Q0": row.response})
        trial = {"trial_type": "survey-likert", "stimulus": f"img/{row.item}.png", "response": answer}
        trials.append(trial | {"subject": row.participant, "condition": row.condition})
    path = write(tmp_path / name, json.dumps(trials) if name == "a.json" else pd.DataFrame(trials).to_csv(index=False))
    columns = {"participant": "subject", "item": "stimulus", "response": "response.Q0"}
    assert_trials(read(path, columns=columns, keep={"trial_type": "survey-likert"})[0])


@pytest.mark.parametrize(
    "header",
    [
        'ResponseId,Group,Q1,Q2\nResponse ID,Group,"How\nlikely?",And this?\n'
        + ",".join(['"{""ImportId"":""x""}"'] * 4),
        "V1,Group,Q1,Q2\nResponseID,Group,How likely?,And this?",
    ],
)
def test_a_qualtrics_export(tmp_path, header):
    path = write(tmp_path / "a.csv", header + "\n007,1,1.5,2\nZoë,2,4.25,-1\n")
    recode = {"item": {"Q1": "sun", "Q2": "moon"}, "condition": {1: "first", 2: "second"}}
    frame, notes = read(path, columns={"participant": "ResponseId", "condition": "Group"}, recode=recode)
    assert_trials(frame)
    assert "of Qualtrics labels" in notes


def test_an_unclear_decimal_mark_is_asked_for(tmp_path):
    path = write(tmp_path / "a.tsv", "participant\tcondition\titem\tresponse\np\tfirst\tsun\t1,250\n")
    assert "row 2: the response '1,250' could have a decimal mark or a thousands mark" in refusal(read, path)
    assert [read(path, decimal=mark)[0].response[0] for mark in ",."] == [1.25, 1250]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CSV.replace("second,moon", "second,mono"), "row 5: the item 'mono' is not a test item of condition 'second'"),
        (CSV.replace("second,moon", "secnod,moon"), "Did you mean 'second'?"),
        (CSV.replace("second,moon", "second,"), "row 5: there is a response but no item"),
        (CSV.replace("Zoë", ""), "row 4: there is a response but no participant"),
        (CSV.replace("4.25", "about 4"), "row 4: the response 'about 4' is not a number"),
        (CSV.replace("4.25", "inf"), "'inf' is not a number"),
        (CSV.replace("4.25", "#DIV/0!"), "is not a number"),
        (CSV.replace("participant", "subject"), "human.columns.participant"),
        (CSV.replace("condition", "group"), "human.columns.condition"),
        (CSV.replace("response", "rating"), "human.columns.response"),
        (CSV.replace("item", "stimulus"), "human.columns.item"),
        (WIDE + "Mean,first,30,2.9,0.5\n", "row 4: 'Mean' looks like a summary"),
        (MEANS + "first,sun,3,,\n", "row 4: a second mean"),
        (MEANS.replace("0.4", "-0.4"), "row 2: the se '-0.4' is negative"),
        (MEANS.replace("18", "1.5"), "row 2: the n '1.5' is not a count"),
    ],
)
def test_rows_that_cannot_be_used_are_refused(tmp_path, text, message):
    error = refusal(read, write(tmp_path / "a.csv", text))
    assert error.startswith(str(tmp_path / "a.csv"))
    assert message in error

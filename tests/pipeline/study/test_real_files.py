"""Other people's files, which are not part of the project: THALI_TEST_DATA names their folder."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.support.study_files import assert_trials, load_train, read, refusal

DATA = Path(os.environ.get("THALI_TEST_DATA", "")).resolve()
pytestmark = pytest.mark.skipif("THALI_TEST_DATA" not in os.environ, reason="THALI_TEST_DATA is not set")


def assert_agrees_with_pandas(name, theirs, participant, item, response, **options):
    """`theirs` is the same file as pandas reads it when it is told the layout."""
    theirs = theirs.dropna(subset=response)
    assert len(theirs)
    columns = {"participant": participant, "item": item, "response": response}
    ours, _ = read(
        DATA / name, conditions=["only"], items=theirs[item].str.strip().unique(), columns=columns, **options
    )
    assert ours.participant.tolist() == theirs[participant].tolist()
    assert ours.response.tolist() == theirs[response].astype(float).tolist()


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("alien_figures/human_data_categorization_exp.csv", ("PID", "test_type", "response")),
        ("extinction/pilot_raw_data_long.csv", ("subID", "CS", "CR")),
        ("scenes/test_trials.csv", ("participant", "item", "chose_true")),
        ("exports/psychopy_pavlovia_excerpt.csv", ("participant", "group", "key_resp_20.rt")),
    ],
)
def test_long_tables(name, columns):
    assert_agrees_with_pandas(name, pd.read_csv(DATA / name, dtype=str), *columns)


@pytest.mark.parametrize(
    ("name", "separator"),
    [("exports/matlab_fixed_width_no_header.txt", r"\s+"), ("functions/function_estimation_stimuli.dat", ",")],
)
def test_tables_without_headers(name, separator):
    theirs = pd.read_csv(DATA / name, sep=separator, header=None, dtype=str).add_prefix("c")
    assert_agrees_with_pandas(name, theirs, "c0", "c1", "c3", header=list(theirs))


def test_r_data_agree_with_their_csv():
    columns = {"participant": "subj", "condition": "type", "item": "logstim", "response": "resp"}
    (first, notes), (second, _) = (
        read(DATA / "six_types" / name, conditions="123456", items="12345678", columns=columns)
        for name in ("nosof94tld.rda", "nosof94tld.csv.gz")
    )
    assert len(first) == 28_040
    assert "67,960 with no response" in notes
    assert_trials(first, second)


def test_jspsych():
    path = DATA / "exports/jspsych6_export.json"
    columns = {"participant": "subject", "item": "trial_type", "response": "rt"}
    frame, _ = read(
        path, conditions=["only"], items=["survey-text"], columns=columns, keep={"trial_type": "survey-text"}
    )
    assert frame.response.tolist() == pd.read_json(path).query("trial_type == 'survey-text'").rt.tolist()


@pytest.mark.parametrize(("name", "labels"), [("qualtrics_3header.csv", 2), ("qualtrics_legacy_2header.csv", 1)])
def test_qualtrics(name, labels):
    path = DATA / "exports" / name
    frame, _ = read(path, conditions=["only"], items=["Q1"], columns={"participant": "ResponseId"})
    assert frame.response.tolist() == pd.read_csv(path).Q1[labels:].astype(float).tolist()


def test_a_wide_table():
    path, items = DATA / "exports/wide_487_columns_excerpt.csv", ["SLitemA1", "SLitemA2"]
    frame, _ = read(path, conditions=["only"], items=items, columns={"participant": "subject"})
    assert frame.response.tolist() == pd.read_csv(path)[items].stack().dropna().tolist()


def test_matlab_stimuli_agree_with_their_csv(tmp_path):
    first, second = (
        load_train(tmp_path, DATA / "tables" / n)[0] for n in ("50animalbindat.mat", "animals_50x85_binary.csv")
    )
    assert first.values.shape == (50, 1, 85)
    np.testing.assert_array_equal(first.values, second.values)
    assert first.names == second.names


def test_a_short_header_is_refused(tmp_path):
    assert "785 entries, where 29" in refusal(load_train, tmp_path, DATA / "digits/train-images-binary-n200.csv.gz")

"""Reading what is known of each participant. All responses here are made up."""

import pandas as pd
import pyreadstat
import pytest

from tests.support.study_files import read, refusal, write


def people(tmp_path, *entries, ending="", **options):
    """Each entry is one participant's `trait`, on the first of their two rows."""
    rows = [f"p{n};first;sun;1;{entry}\np{n};first;moon;2;{ending}\n" for n, entry in enumerate(entries)]
    path = write(tmp_path / "people.csv", "participant;condition;item;response;Trait\n" + "".join(rows))
    frame, notes = read(path, **({"covariates": "[trait]"} | options))
    return frame.filter(like=".trait").iloc[:, 0], notes


@pytest.mark.parametrize(
    ("entries", "declared", "levels", "values"),
    [
        (["treated", "Control", "control "], None, ["control", "treated"], ["treated", "control", "control"]),
        (["10", "2", "10.0"], None, ["2", "10.0"], ["10.0", "2", "10.0"]),
        (["site 10", "site 9", "site 1"], None, ["site 1", "site 9", "site 10"], ["site 10", "site 9", "site 1"]),
        (["3", "1", "2"], "group", ["1", "2", "3"], ["3", "1", "2"]),
        (["HIGH", "none", "low"], "[none,low,high,absent]", ["none", "low", "high"], ["high", "none", "low"]),
    ],
)
def test_groups_and_their_order(entries, declared, levels, values, tmp_path):
    found, _ = people(tmp_path, *entries, covariates={"trait": declared})
    assert found.cat.categories.tolist() == levels and found[1::2].tolist() == values


def test_numbers_codes_and_gaps(tmp_path):
    found, notes = people(tmp_path, "1,5", "-99", "20", "NA", "3", missing={"trait": "-99"})
    assert found[1::2].tolist() == pytest.approx([1.5, float("nan"), 20, float("nan"), 3], nan_ok=True)
    assert "There is no 'trait' for 'p1', 'p3'" in notes
    assert "If these are codes for groups" in people(tmp_path, 1, 2, 3)[1]
    assert people(tmp_path, 0, 1, covariates={"trait": "number"})[0].tolist() == [0, 0, 1, 1]


def test_a_level_that_only_one_person_has_is_doubted(tmp_path):
    assert "only one participant has 'contol'" in people(tmp_path, *["control", "treated"] * 3, "contol")[1]


def test_labelled_codes_are_read_by_their_labels(tmp_path):
    rows = pd.DataFrame(
        {"participant": list("pqr"), "condition": "first", "item": "sun", "response": 1, "arm": [3, 1, 2]}
    )
    labels = {"arm": {1: "placebo", 2: "low", 3: "high"}}
    pyreadstat.write_sav(rows, tmp_path / "people.sav", variable_value_labels=labels)
    assert read(tmp_path / "people.sav", covariates="arm")[0]["covariate.arm"].tolist() == ["high", "placebo", "low"]


@pytest.mark.parametrize(
    ("entries", "options", "message"),
    [
        ([21, 35, "forty"], {}, "row 6: column 'trait' (human.covariates): 'forty'"),
        (["a", "b"], {"ending": "b"}, "row 3: 'trait' (human.covariates) is b here, and a on an earlier row"),
        (["a", "c"], {"covariates": {"trait": "[a,b]"}}, "row 4: column 'trait' (human.covariates): 'c' is not one of"),
        (["a", "b"], {"covariates": None, "within": "trait"}, "row 3: 'trait' (human.within) is empty"),
        (["a"], {"covariates": "age"}, "'age' (human.covariates)"),
        (["a"], {"covariates": {"trait": "factor"}}, "human.covariates.trait: expected number, group, or a list"),
    ],
)
def test_refusals(entries, options, message, tmp_path):
    assert message in refusal(people, tmp_path, *entries, **options)

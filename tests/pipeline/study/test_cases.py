"""Small made-up files as labs have them. Each `study.yaml` is compared with a `clean.yaml` that needs no cleverness."""

from pathlib import Path

import pandas as pd
import pytest

from tests.support.study_files import refusal
from thali.pipeline.planning.task import fingerprint_stimuli
from thali.pipeline.study import HumanSource, load_study

CASES = Path(__file__).parent / "cases"
REFUSED = {
    "choice_code_minus1": (
        "(column 'response'). If it stands for no response, list it in human.missing",
        {"missing": -1},
    ),
    "condition_mapped_but_ignored": ("row 8: the column of human.columns.condition changes", None),
    "eprime_raw_log": ("E-DataAid", None),
    "sheet_per_person": ('read them all with `human.table: "*"`', {"table": "*"}),
    "target_12_inferred": ("'category' has numbers, so it was taken as continuous: list its levels in table.col", None),
}
WARNED = {
    "feature_level_none": ("In the column 'pattern', 'none' was read as missing", None),
    "ids_undefined": ("The id 'undefined'", {"columns": {"participant": "file.name"}}),
    "ids_zero_mixed": ("'01', '1'", {"derive": {"participant": {"of": "participant", "extract": "[1-9]"}}}),
    "rating_code_-999": ("1 of the responses is -999, and the others lie from 1 to 7", {"missing": -999}),
    "same_file_twice": ("'p2.csv' and 'p2 (1).csv' have the same 12", {"drop": {"file.name": "p2 (1)"}}),
    "session_column_unmapped": ("The column 'session' is not used, so", {"columns": {"session": "session"}}),
    "trials_rating_ab_order": ("list the target's levels as [no food, food]", None),
}


def read(case, name="study", mended=None):
    return load_study(str(CASES / case / f"{name}.yaml"), mended and HumanSource.parse(mended))


def assert_is_clean(case, study):
    clean = read(case, "clean")
    assert clean.warnings == ()
    if case == "ids_zero_mixed":
        study.human["participant"] = "0" + study.human["participant"]
    pd.testing.assert_frame_equal(study.human, clean.human)
    for own, other in zip(study.conditions.values(), clean.conditions.values(), strict=True):
        assert own.test_names == other.test_names
        if case == "response_level_none":
            assert own.train.values.tolist() == other.train.values.tolist()
        else:
            assert fingerprint_stimuli(own.train, own.test) == fingerprint_stimuli(other.train, other.test)


@pytest.mark.parametrize("case", sorted({path.name for path in CASES.iterdir()} - {*REFUSED, *WARNED}))
def test_a_case_reads_as_its_clean_twin(case):
    if case == "mat_v7_beside_string":
        pytest.importorskip("matio")
    study = read(case)
    assert_is_clean(case, study)
    assert bool(study.warnings) == (case == "folder_with_empty_file")


@pytest.mark.parametrize("case", [*REFUSED, *WARNED])
def test_a_slip_is_named_and_the_advice_mends_it(case):
    words, mended = (REFUSED | WARNED)[case]
    assert words in (refusal(read, case) if case in REFUSED else " ".join(read(case).warnings))
    if mended:
        study = read(case, mended=mended)
        assert study.warnings == ()
        assert_is_clean(case, study)

from pathlib import Path

import pytest

import thali
from tests.support.pipeline.helpers import FILES
from thali.pipeline.cli import main
from thali.pipeline.study import builtin_studies

CASES = Path(__file__).parents[1] / "study" / "cases"


def test_it_shows_people_trials_the_scale_and_the_first_rows(capsys, tmp_path):
    assert main(["check", f"study={CASES / 'missing_0_wipes_stimuli'}"]) == 0
    shown = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    for line in (
        "Participants: 3 ('p1', 'p2', 'p3')",
        "Trials per participant: 12",
        "Trials with no response: 3 of 36",
        "Missing entries: 0 of 108",
        "participant condition trial size shade category response",
        "p1 sequence_1 6 0 1 A A",
    ):
        assert line in shown
    assert not list(tmp_path.iterdir())


def test_it_names_the_rated_level_and_returns_the_warnings(capsys):
    [warning] = thali.check(study=CASES / "trials_rating_ab_order")
    out, errors = capsys.readouterr()
    assert "from 10 to 80, rising with the expectation of 'no food'" in out and warning in errors


@pytest.mark.parametrize("name", sorted(set(builtin_studies()) - set(FILES)))
def test_no_built_in_study_has_a_slip(name):
    assert thali.check(study=name) == []


def test_a_run_ends_with_the_slips_and_its_report_begins_with_them(capsys, out):
    results = thali.run(study=CASES / "rating_code_-999", model="exemplar", executor="local", out=out)
    assert "-999" in capsys.readouterr().err.splitlines()[-1]
    assert (
        "is -999" in thali.report(out).report.read_text("utf-8").partition('id="warnings"')[2].partition("</aside>")[0]
    )
    assert results.complete

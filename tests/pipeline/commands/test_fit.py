"""`thali fit` and `thali recover`, from a study file to the tables and the report."""

from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest

import thali
from tests.support.fitting.studies import DELTA, LINE, RATES, choosers, drawers, learners, raters
from tests.support.pipeline import helpers
from tests.support.pipeline.helpers import stored_keys
from thali.analysis.fitting.tables import FIT_TABLES
from thali.pipeline.execution import session

SMALL = {"executor": "local", "fit.folds": 2, "fit.rounds": 1, "fit.batch": 2, "fit.repeats": 2, "fit.draws": 100}
EXPECTANCY = {"fit.scale": [0, 100]} | {
    f"fit.parameters.response.{name}": value for name, value in {"intercept": 0, "slope": 100, "lapse": 0.01}.items()
}
MODELS = {
    "fit.models": {
        "prompt": {"model._target_": DELTA, "model.rate": "linear(0.05, 0.9)"},
        "late": {"model._target_": DELTA, "model.rate": "linear(0.05, 0.9)", "model.lag": 2},
    }
}
COINS = SMALL | {
    "model._target_": "tests.support.toys.Coins",
    "sampler.sweeps": 25,
    "chains": 2,
    "fit.points": 4,
    "fit.parameters": {"model.alpha": "log(0.2, 5)", "response.intercept": 0, "response.slope": 9},
}


def test_each_person_is_fitted_on_their_own_trials(tmp_path, no_figures):
    results = thali.fit(SMALL | EXPECTANCY | MODELS, study=learners(tmp_path / "study"), out="run")
    rates = results.table("estimates").query("model == 'prompt' and parameter == 'model.rate'").set_index("participant")
    assert rates["estimate"].to_dict() == pytest.approx(RATES, rel=0.1)
    assert (rates["verdict"] == "determined").all() and (rates["high"] - rates["low"] < 0.1).all()
    scores = results.table("comparison").set_index(["model", "participant"])
    assert (scores["n_held_out"] == 200).all() and len(scores) == 6
    for column, sign in {"held_out_log_likelihood": 1, "aic": -1, "bic": -1}.items():
        assert (sign * (scores[column]["prompt"] - scores[column]["late"]) > 0).all()
    best = results.table("models").iloc[0]
    assert best["model"] == "prompt" and best["n_best"] == 3
    assert best["held_out_log_likelihood"] > max(
        best["group_held_out_log_likelihood"], best["baseline"], best["chance"]
    )
    curve = results.table("learning_curves").query("model == 'prompt'")
    assert len(curve) == 10 and curve["predicted"].tolist() == pytest.approx(curve["observed"].tolist(), abs=4)
    assert (results.table("optima")["mcse"] == 0).all() and (scores["method"] == "exact").all()
    draws = results.table("draws").query("model == 'prompt' and parameter == 'model.rate'")["values"]
    assert draws.map(np.median).tolist() == pytest.approx(rates["estimate"].tolist(), abs=0.002)
    report = results.report.read_text("utf-8")
    assert "Predictive checks" in report and "<b>slow" not in report
    assert report.index("ahead of late by") < report.index('class="cards"')
    assert (thali.export(results.out) / "draws.csv").is_file()


@pytest.mark.slow
def test_a_second_run_and_a_rebuilt_report_repeat_the_first_and_run_nothing(tmp_path, monkeypatch):
    opened, open_executor = [], session.open_executor

    @contextmanager
    def counting(*arguments):
        opened.append(arguments)
        with open_executor(*arguments) as executor:
            yield executor

    monkeypatch.setattr(session, "open_executor", counting)
    study = raters(tmp_path / "study")
    first = thali.fit(COINS, study=study, out="run")
    tables, keys = {name: first.table(name) for name in FIT_TABLES}, stored_keys(first.out)
    assert len(opened) == 1 and len(keys) == first.tasks.done == (4 + 2 + 2 + 2) * 2 * 2 + 3 + 3 + 1
    assert tables["optima"]["mcse"][0] > 0 and tables["points"]["role"].tolist() == ["design"] * 4 + ["refinement"] * 2
    for again in (lambda: thali.fit(COINS, study=study, out="run"), lambda: thali.report("run")):
        first.report.unlink()
        results = again()
        assert stored_keys(first.out) == keys and len(opened) == 1 and results.report.exists()
        for name, table in tables.items():
            pd.testing.assert_frame_equal(results.table(name), table)


@pytest.mark.slow
def test_a_fit_that_was_stopped_goes_on_and_can_be_reported_meanwhile(tmp_path, monkeypatch, capsys):
    study, run = raters(tmp_path / "study", means=True), session.Session.run

    def stop_before_the_repeats(self):
        if self.details["search"].candidates[0].with_role("repeat"):
            raise KeyboardInterrupt
        return run(self)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(session.Session, "run", stop_before_the_repeats)
        thali.fit(COINS, study=study, out="run")
    assert thali.report("run").table("optima").empty and "has not been tested on fresh" in capsys.readouterr().err
    results = thali.fit(COINS, study=study, out="run")
    assert len(stored_keys(results.out)) == results.tasks.total and len(results.table("optima")) == 1
    assert results.table("estimates")["participant"].isna().all() and results.table("comparison")["n_held_out"][0] == 6


@pytest.mark.slow
def test_points_whose_tasks_fail_are_left_out(tmp_path, capsys):
    faulty = {"model._target_": "tests.support.toys.Faulty", "model.above": 4.99, "fit.points": 6, "fit.rounds": 0}
    study = raters(tmp_path / "study", means=True)
    assert not thali.fit(COINS | faulty, study=study, out="run").complete
    assert "tasks failed or did not run" in capsys.readouterr().err
    with pytest.raises(thali.InputError, match=r"too few to fit|tasks fail"):
        thali.fit(COINS | faulty | {"model.above": 0}, study=study, out="none")


@pytest.mark.slow
def test_drawn_curves_over_a_swept_grid(tmp_path):
    grid = {"model.tilt": [0, 1, 1.5, 2.5, 4]}
    results = thali.fit(
        SMALL | {"model._target_": LINE, "fit.emulate": "Line"}, study=drawers(tmp_path / "study"), grid=grid, out="run"
    )
    tilt = results.table("group_estimates").set_index("parameter").loc["model.tilt"]
    assert tilt["low"] < 2 < tilt["high"] and tilt["high"] - tilt["low"] < 1.5
    assert results.table("comparison")["n_held_out"].tolist() == [6, 6, 6]
    assert results.table("points").query("role == 'design'")["value"].tolist() == grid["model.tilt"]


@pytest.mark.slow
@pytest.mark.parametrize("likelihood", ["choice", "yes_no"])
def test_people_who_follow_the_model_beat_chance(likelihood, tmp_path):
    study = choosers(tmp_path / "study", likelihood)
    settings = COINS | {"fit.parameters": {"model.alpha": "log(0.5, 2)"}, "fit.rounds": 0}
    best = thali.fit(settings, study=study, out="run").table("models").iloc[0]
    assert best["held_out_log_likelihood"] > max(best["chance"], best["baseline"]) + 10
    recovered = thali.recover(settings | {"recover.participants": 4}, study=study, out="recovery").table("recovery")
    assert ("response.criterion" in set(recovered["parameter"])) == (likelihood == "yes_no")


@pytest.mark.slow
def test_a_model_with_nothing_free_is_still_scored(tmp_path):
    fixed = {"model._target_": DELTA, "fit.parameters.response.noise": 8}
    results = thali.fit(SMALL | EXPECTANCY | fixed, study=learners(tmp_path / "study", 20), out="run")
    scores = results.table("comparison")
    assert results.table("estimates").empty
    assert scores["held_out_log_likelihood"].tolist() == pytest.approx(scores["log_likelihood"].tolist())


@pytest.mark.slow
def test_recovery_finds_the_parameters_and_the_model(tmp_path):
    settings = SMALL | EXPECTANCY | MODELS | {"fit.parameters.response.noise": "log(3, 12)", "recover.participants": 15}
    results = thali.recover(settings, study=learners(tmp_path / "study", 60), out="run")
    found, summary = results.table("recovery"), results.table("recovery_summary")
    assert len(found) == 2 * 15 * 2 and found["true"].between(found["low"], found["high"]).mean() >= 0.85
    assert (summary["verdict"] == "recovered").all() and (summary["bias"].abs() < 0.1).all()
    confusion = results.table("confusion")
    assert (confusion.query("simulated == fitted")["share"] > 0.8).all()
    assert confusion.groupby(["criterion", "simulated"])["share"].sum().tolist() == pytest.approx([1] * 6)
    assert "Model recovery" in results.report.read_text("utf-8")
    pd.testing.assert_frame_equal(thali.report("run").table("recovery"), found)


@pytest.mark.slow
def test_recovery_names_what_the_design_cannot_determine(tmp_path):
    study = helpers.write_study(tmp_path / "study").removeprefix("study=")
    idle = {"fit.parameters": {"model.pause": "linear(0, 1e-9)", "response.intercept": 0, "response.slope": 9}}
    settings = COINS | idle | {"fit.likelihood": "rating", "fit.scale": [0, 6], "recover.repeats": 10}
    results = thali.recover(settings | {"recover.participants": 20}, study=study, out="run")
    pause = results.table("recovery_summary").set_index("parameter").loc["model.pause"]
    assert pause.verdict in ("undetermined", "unresolved") and pause.n_informed < 10 and pause.prior_only_coverage > 0.7
    assert "determine <code>model.pause</code>" in results.report.read_text("utf-8")


@pytest.mark.slow
@pytest.mark.isolated
def test_ray_gives_the_local_numbers(tmp_path):
    arguments = [f"study={raters(tmp_path / 'study', means=True)}", helpers.COINS, "sampler.sweeps=25", "chains=2"]
    arguments += [
        "fit.parameters.model.alpha=log(0.2,5)",
        "fit.parameters.response.slope=9",
        "fit.points=4",
        "fit.folds=2",
    ]
    for executor in ("ray", "local"):
        done = helpers.thali("fit", *arguments, f"executor={executor}", f"out={executor}", cwd=tmp_path)
        assert done.returncode == 0, done.stderr
    pd.testing.assert_frame_equal(*(thali.load(tmp_path / name).table("estimates") for name in ("ray", "local")))

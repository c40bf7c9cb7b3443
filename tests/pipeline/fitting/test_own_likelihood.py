"""A likelihood from a user's file, from the command to the report."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from scipy.stats import t

import thali
from tests.support.fitting.studies import DELTA, choosers, learners
from tests.support.fitting.toys import forecast_ones
from tests.support.pipeline import helpers
from thali.analysis.fitting.errors import Unfittable
from thali.analysis.fitting.scale import Scale
from thali.pipeline.errors import InputError

SOURCE = """
import numpy as np
from scipy.stats import t
from thali.analysis.fitting.likelihoods import *

class Student(ScaleLikelihood):
    def parameters(self, questions):
        return super().parameters(questions) | {"df": Bounds(1, 30, log=True)}

    def log_probability(self, centre, response, se, values):
        return t.logpdf(response[:, None], values["df"], centre, values["noise"])

    def simulate(self, predicted, se, values, uniforms):
        return t.ppf(uniforms[0], values["df"], predicted, values["noise"])

class Coin(ChoiceLikelihood):
    def chances(self, signals, offered, values):
        return np.full(signals.shape, 0.5)

class Loaded(ChoiceLikelihood):
    def chances(self, signals, offered, values):
        return np.full(signals.shape, 0.6)

class Undrawn(ContinuousLikelihood):
    def log_probability(self, centre, response, se, values):
        return -abs(centre - response[:, None])

class Summed(Student):
    simulate = Student.simulate

    def log_probability(self, centre, response, se, values):
        return super().log_probability(centre, response, se, values).sum(0)

class Broken(Student):
    def simulate(self, predicted, se, values, uniforms):
        return values["typo"]

class Unfinished(ScaleLikelihood):
    pass
"""
FIXED = {"intercept": 0, "slope": 100, "noise": 5, "df": 3}
WORDS = [f"model._target_={DELTA}", "fit.parameters.model.rate=linear(0.05,0.9)", "fit.scale=[0,100]", "fit.draws=400"]
WORDS += [f"fit.parameters.response.{name}={value}" for name, value in FIXED.items()]
SETTINGS = dict(word.split("=") for word in WORDS[:2]) | {"fit.scale": [0, 100], "executor": "local", "out": "run"}


@pytest.fixture
def study(tmp_path):
    (tmp_path / "noises.py").write_text(SOURCE)
    return learners(tmp_path / "study", 40)


def assert_as_on_a_grid(out, tmp_path):
    estimates, rates = thali.load(out).table("estimates").set_index("participant"), np.linspace(0.05, 0.9, 2000)
    for name, own in pd.read_csv(tmp_path / "study/people.csv", dtype={"participant": str}).groupby("participant"):
        centres = np.array([100 * forecast_ones(own["outcome"].to_numpy(), rate) for rate in rates])
        logs = t.logpdf(own["response"], 3, centres, 5).sum(1)
        ends = np.interp([0.025, 0.975], softmax(logs).cumsum(), rates)
        assert estimates.loc[name, ["low", "high"]].tolist() == pytest.approx(ends, abs=np.ptp(ends) / 10)
        assert estimates.loc[name, "maximum_likelihood"] == pytest.approx(rates[logs.argmax()], abs=1e-3)


def test_it_is_fitted_reported_and_refitted_after_an_edit(study, tmp_path):
    def command(*words, cwd=tmp_path):
        return helpers.thali(*words, f"out={tmp_path / 'run'}", cwd=cwd)

    fit = ("fit", f"study={study}", *WORDS, "fit.likelihood=noises.Student", "executor=local")
    assert command(*fit).returncode == 0
    assert_as_on_a_grid(tmp_path / "run", tmp_path)
    assert "<dd>noises.Student, from 0" in (tmp_path / "run/report.html").read_text("utf-8")
    assert command("report").returncode == 0
    assert "in the folder that holds its file" in command("report", cwd=tmp_path / "study").stderr
    (tmp_path / "noises.py").write_text(f"{SOURCE}\n# an edit")
    assert "has been edited since" in command("report").stderr
    assert command(*fit).returncode == 0 and len(helpers.stored_keys(tmp_path / "run")) == 8


@pytest.mark.slow
@pytest.mark.isolated
def test_it_reaches_rays_workers(study, tmp_path):
    done = helpers.thali("fit", f"study={study}", *WORDS, "fit.likelihood=noises.Student", "out=run", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert_as_on_a_grid(tmp_path / "run", tmp_path)


def test_replaced_chances_are_used_for_two_options_as_well(study, tmp_path):
    settings = {"fit.likelihood": "noises.Coin", "model": "exemplar", "executor": "local", "fit.draws": 100}
    scores = thali.fit(settings, study=choosers(tmp_path / "choosers", "choice"), out="run").table("comparison")
    assert scores["held_out_log_likelihood"].tolist() == pytest.approx([40 * np.log(0.5)] * 3)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("student", "must be one of choice, yes_no, .* or MODULE.CLASS for your own, not 'student'"),
        ("absent.Student", "there is no absent.py"),
        ("noises.Studnet", "Did you mean 'Student'"),
        ("noises.Unfinished", "must define log_probability, simulate"),
        ("noises.Undrawn", "defines log_probability, so it must define simulate"),
        ("noises.Summed", r"log_probability gave the shape \(3,\), and not \(5, 3\)"),
        ("noises.Broken", r"KeyError: 'typo' \(.*noises.py, line \d+\)"),
        ("noises.Coin", "a response must be an option's position"),
    ],
)
def test_a_faulty_one_is_refused_before_any_work(study, tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        thali.fit(SETTINGS | {"fit.likelihood": name}, study=study)
    assert not (tmp_path / "run").exists()


def test_chances_must_sum_to_one(study, tmp_path):
    with pytest.raises(InputError, match=r"sum to 1\.2, and not to 1"):
        thali.fit({"fit.likelihood": "noises.Loaded"}, model="exemplar", study=choosers(tmp_path / "c", "choice"))


def test_no_likelihood_stands_in_for_an_unknown_one():
    with pytest.raises(Unfittable, match="no likelihood named ratings"):
        Scale("ratings").parameters(None)

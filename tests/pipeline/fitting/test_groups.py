"""Groups, covariates and conditions within people, from files to tables. All people are simulated."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtri
from scipy.stats import nct, t

import thali
from tests.support.fitting.studies import SWITCHER, log_rating, planned_fits, rescorla_wagner, trackers, tracking
from tests.support.pipeline.helpers import stored_keys
from thali.analysis.fitting.errors import Unfittable
from thali.pipeline.fitting.tasks import make_fit

RATE, NOISE = "model.learning_rate", "response.noise"


def in_z(rate):
    return ndtri(np.log(rate / 0.03) / np.log(0.9 / 0.03))


@pytest.fixture(scope="module")
def two_arms(tmp_path_factory):
    """The rate is doubled by treatment. People's covariates are in a table of their own, which lacks one age."""
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("arms")
    people = pd.DataFrame(
        {"participant": [f"p{n}" for n in range(13)], "Arm": np.resize(["<b>treated", "$control$"], 13)}
    )
    people = people.assign(age=[*rng.integers(20, 70, 12), None], address="12 Secret Street")
    people["rate"] = np.where(people["Arm"] == "$control$", 0.12, 0.24) * np.exp(rng.normal(0, 0.15, 13))
    rows = pd.concat(tracking(rng, own.rate, 3).assign(participant=own.participant) for own in people.itertuples())
    settings = trackers(folder, rows, covariates=["Arm", "age"], join={"path": "who.csv", "by": "participant"})
    people.to_csv(folder / "who.csv", index=False)
    return thali.fit(settings | {f"fit.predictors.{RATE}": ["arm", "age"]}), people, settings


def test_well_measured_people_give_the_regression_of_their_true_values(two_arms):
    results, people, _ = two_arms
    known = people.dropna()
    x = np.column_stack([np.ones(12), known["Arm"] != "$control$", known["age"].astype(float)])
    true = np.linalg.lstsq(x, in_z(known["rate"]))[0]
    found = results.table("coefficients").set_index("term")
    assert found.index.tolist() == ["(intercept)", "Arm[<b>treated]", "age", "(spread)"]
    assert (found["n_participants"] == 12).all()
    terms = found.iloc[1:3]
    assert (abs(terms["estimate"] - true[1:]) < (terms["high"] - terms["low"]) / 4).all()
    contrast = results.table("parameter_contrasts").iloc[0]
    assert contrast["contrast"] == "Arm=<b>treated − Arm=$control$"
    assert 1 < contrast["ratio_low"] < 2 < contrast["ratio_high"] < 3
    assert results.table("estimates")["pooled_estimate"].notna().all()


def test_only_named_covariates_are_stored_and_their_text_stays_text(two_arms):
    results = two_arms[0]
    assert not any(b"Secret" in path.read_bytes() for path in results.out.rglob("*") if path.is_file())
    assert [name for name in results.table("trials") if "covariate" in name] == ["covariate.Arm", "covariate.age"]
    assert "we regressed learning_rate on “Arm” and “age”" in results.methods()
    assert {"typical_values-rescorla_wagner", "coefficients-rescorla_wagner"} <= set(results.figures())
    assert "textless" in results.latex()["parameter_contrasts"]
    report = results.report.read_text("utf-8")
    assert (
        "Groups and covariates" in report and "<b>treated" not in report and "no &#39;age&#39; for &#39;p12" in report
    )


def test_other_predictors_refit_nobody_and_the_folder_stands_by_itself(two_arms):
    results, _, settings = two_arms
    before, keys = results.table("coefficients"), stored_keys(results.out)
    assert thali.report(results.out).table("coefficients").equals(before)
    again = thali.fit(settings | {f"fit.predictors.{NOISE}": "Arm*age"})
    assert stored_keys(results.out) == keys and "Arm[<b>treated]:age" in set(again.table("coefficients")["term"])
    assert "Arm=<b>treated − Arm=$control$ at age=" in again.table("parameter_contrasts")["contrast"].iloc[2]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({f"fit.predictors.{RATE}": ["agee"]}, "there is no covariate 'agee'. Did you mean 'age'"),
        ({"fit.predictors.model.initial": ["age"]}, "fit.predictors.model.initial: no model fits this key"),
        ({f"fit.predictors.{RATE}": ["age:"]}, "takes a list of covariates and interactions"),
        ({f"fit.predictors.{RATE}": ["address"], "human.covariates": ["address"]}, "address is the same for all"),
    ],
)
def test_bad_predictors_are_refused_before_any_work(two_arms, changes, message, tmp_path):
    with pytest.raises(thali.InputError, match=message):
        thali.fit(two_arms[2] | changes | {"out": tmp_path / "out"})
    assert not (tmp_path / "out").exists()


def crossover(folder, people=5, **human):
    """Everybody has the same trials under a drug, which triples the rate, and a placebo. Odd trials are noisier."""
    rng = np.random.default_rng(1)
    outcome, rows = tracking(rng, 0.1)["outcome"].to_numpy(), []
    for person in range(people):
        for dose, rate in rng.permutation([("placebo", 0.1), ("drug", 0.3)]):
            own = tracking(rng, float(rate) * 1.1**person, np.resize([3, 12], 40), outcome=outcome)
            rows.append(own.assign(participant=f"p{person}", dose=dose, screen=np.resize(["clear", "dim"], 40)))
    rows = pd.concat(rows)
    human = {"within": {"dose": ["placebo", "drug"], "screen": None}, "columns": {"session": "dose"}} | human
    return rows, trackers(folder, rows, **human)


def test_each_copy_of_a_parameter_scores_its_own_responses(tmp_path):
    rows, settings = crossover(tmp_path)
    predictors = {f"fit.predictors.{RATE}": ["dose"], f"fit.predictors.{NOISE}": ["screen"], "fit.group": True}
    results = thali.fit(settings | predictors)
    best = results.table("estimates").pivot(index="participant", columns="parameter", values="maximum_likelihood")
    assert set(best) == {f"{RATE}@placebo", f"{RATE}@drug", f"{NOISE}@clear", f"{NOISE}@dim"}
    for row in results.table("comparison").itertuples():
        own, total = best.loc[row.participant], 0
        for dose, run in rows[rows["participant"] == row.participant].groupby("dose"):
            centre = 100 * rescorla_wagner(run["outcome"].to_numpy(), own[f"{RATE}@{dose}"])
            total += log_rating(run["response"], centre, own[f"{NOISE}@" + run["screen"]].to_numpy()).sum()
        assert (row.log_likelihood, row.n_parameters) == (pytest.approx(total, abs=1e-6), 4)
    contrasts = results.table("parameter_contrasts").set_index("contrast")
    for name, ratio in {"dose=drug − dose=placebo": 3, "screen=dim − screen=clear": 4}.items():
        assert 1.2 < contrasts["ratio_low"][name] < ratio < contrasts["ratio_high"][name]
    assert len(results.table("group_estimates").dropna(subset="estimate")) == 4


@pytest.mark.slow
def test_a_random_learners_parameter_can_differ_within_people(tmp_path):
    """With a hazard of h, its first forecast is 0.5 and its later ones are 0.5 ± 0.35 (1 − 2h)."""
    rng, rows = np.random.default_rng(2), []
    for person in "pqr":
        for phase, hazard in {"calm": 0.1, "wild": 0.4}.items():
            response = np.round(rng.normal(50 + 35 * (1 - 2 * hazard), 2, 24))
            rows.append(
                tracking(rng, 0.1, outcome=np.ones(24, int)).assign(participant=person, phase=phase, response=response)
            )
    settings = trackers(tmp_path, pd.concat(rows), within=["phase"], columns={"session": "phase"})
    del settings["model"], settings["model.initial"]
    settings["fit.parameters"] = {
        "model.hazard": "linear(0.02,0.48)",
        "response": {"intercept": 0, "slope": 100, "lapse": 0.1, "noise": 2},
    }
    more = {
        "model._target_": SWITCHER,
        "sampler": "particle",
        "sampler.particles": 1,
        "fit.learners": 16,
        "fit.draws": 100,
    }
    results = thali.fit(settings | more | {"fit.predictors.model.hazard": "phase", "fit.pointwise_draws": 0})
    found = results.table("estimates").groupby("parameter")["estimate"].mean()
    assert found.to_dict() == pytest.approx({"model.hazard@calm": 0.1, "model.hazard@wild": 0.4}, abs=0.02)


def test_a_model_has_one_setting_in_a_run_of_trials(tmp_path):
    with pytest.raises(thali.InputError, match="screen changes within a run of trials by p0"):
        thali.fit(crossover(tmp_path)[1] | {f"fit.predictors.{RATE}": ["screen"]})


def t_test_power(effect, freedom):
    reach = t.ppf(0.975, freedom)
    return nct.sf(reach, freedom, effect) + nct.cdf(-reach, freedom, effect)


def power_of(settings, **recover):
    settings["fit.parameters"]["response"]["noise"] = 3
    return thali.recover(settings | {"fit.draws": 100, "recover": recover})


@pytest.mark.slow
def test_where_people_are_measured_well_the_power_is_a_t_tests(tmp_path):
    settings = crossover(tmp_path, 1)[1]
    between = power_of(settings, effect=[0, 0.8], participants=40, spread=0.6, experiments=300, pool=200)
    none, some = between.table("power").itertuples()
    assert none.term == "group[simulated b]" and none.low < 0.05 < none.high
    assert some.low < t_test_power(0.8 * np.sqrt(10), 38) < some.high < some.low + 0.25
    assert "the power is" in between.report.read_text("utf-8")


@pytest.mark.slow
def test_within_people_it_is_a_paired_t_tests(tmp_path):
    settings = crossover(tmp_path, 1)[1] | {f"fit.predictors.{RATE}": "dose"}
    (found,) = power_of(settings, effect=0.4, participants=30, spread=0.7, correlation=0.6).table("power").itertuples()
    assert found.low < t_test_power(0.4 / np.sqrt(2 * (1 - 0.6)) * np.sqrt(30), 29) < found.high


def test_more_trials_give_more_power(tmp_path):
    settings = crossover(tmp_path, 1)[1]
    settings["fit.parameters"]["response"]["noise"] = 40
    found = {}
    for trials in (2, 400):
        recover = {"effect": 2.5, "participants": 24, "pool": 40, "experiments": 20, "trials": trials}
        found[trials] = thali.recover(settings | {"fit.draws": 100, "recover": recover})
        assert f"{2 * trials} responses each" in found[trials].report.read_text("utf-8")
        found[trials] = found[trials].table("power")["power"].item()
    assert found[2] < 0.5 and found[400] > 0.8


def test_a_model_can_go_without_the_groups_fit(tmp_path):
    study, models = crossover(tmp_path, 2)[1]["study"], ["fit.models.a.model=exemplar", "fit.models.b.model=gcm"]
    tasks = planned_fits(study, *models, "fit.without_group=a", kind="group")
    assert [task.candidate.name for task in tasks] == ["b"]


def test_a_failed_fit_leaves_the_others_their_report(tmp_path, monkeypatch):
    def failing(kind, search, candidate, person, *rest):
        if person.rows.person[0] == 1:
            raise Unfittable("no")
        return make_fit(kind, search, candidate, person, *rest)

    monkeypatch.setattr("thali.pipeline.fitting.tasks.make_fit", failing)
    rows, settings = crossover(tmp_path, 4)
    rows.assign(response=rows["response"].mask(rows.index == 3)).to_csv(tmp_path / "people.csv", index=False)
    results = thali.fit(settings | {f"fit.predictors.{NOISE}": "screen", "fit.draws": 100})
    trials = results.table("trials")
    assert set(trials["participant"]) == {"p0", "p2", "p3"} and "the 3 participants whom" in results.methods()
    missed = trials[trials["trial"] == 4]
    assert missed[["within.screen", "predicted"]].isna().all(axis=None) and missed["within.dose"].notna().all()

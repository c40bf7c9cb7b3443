"""A user's learner through each command, against the same rule worked out by hand."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

import thali
from tests.support.fitting.studies import planned_fits, sessions
from tests.support.learners import AllOrNone, Delta, FastAllOrNone, FastDelta, coin_trials, delta
from tests.support.pipeline.helpers import prepare, write_study
from thali.model import ClosedForm, Model, Posterior, model_of
from thali.pipeline.errors import InputError

TRAIN, ITEM = coin_trials(12).values, [1, 0, 1, 1]
CHOICES_AS_FORECAST = {"fit.parameters.response.gamma": 1, "fit.parameters.response.lapse": 0, "fit.draws": 100}
Wrapped = model_of(delta)


class Untested(Model):
    def infer(self, train, inference):
        return ClosedForm(lambda: Posterior("exact", {"count": np.array([len(train)])}, [{}]))


def target(cls):
    return {"model._target_": f"{__name__}.Wrapped" if cls is Wrapped else f"{cls.__module__}.{cls.__name__}"}


def by_hand(rows, rate, salience=1.0):
    rows = np.array(rows, float)
    return delta(rows[:, :-1] * np.sqrt(salience), rows[:, -1], rate)


@pytest.fixture
def study(tmp_path):
    for name, rows in {"train": TRAIN, "test": [ITEM]}.items():
        pd.DataFrame(rows, columns=list("abcy")).astype(int).to_csv(tmp_path / f"{name}.csv", index=False)
    sides = {"greater": {"condition": "a", "trial": 11, "level": 1}, "than": {"condition": "a", "trial": 0, "level": 1}}
    spec = {"kind": "table", "table": {"columns": dict.fromkeys("abcy", "binary"), "target": "y"}}
    spec |= {"conditions": {"a": {"train": "train.csv"}}, "test": "test.csv", "effects": {"learns": sides}}
    (tmp_path / "study.yaml").write_text(json.dumps(spec))
    return {"study": str(tmp_path / "study.yaml"), "out": tmp_path / "out", "executor": "local"}


@pytest.mark.parametrize("cls", [FastDelta, Wrapped])
def test_a_sweep_with_test_items_curves_effects_and_inner_values(study, cls):
    results = thali.run(study | target(cls) | {"grid": {"model.rate": [0.2, 0.9]}, "predict.each_object": True})
    assert len(results.table("chains")) == 2
    tables = {name: results.table(name).query("`model.rate` == 0.9") for name in ("curves", "inner", "effects")}
    curve, (values, inner) = [by_hand([*TRAIN[:seen], ITEM], 0.9)[0][-1] for seen in range(1, 13)], by_hand(TRAIN, 0.9)
    np.testing.assert_allclose(np.exp(tables["curves"]["log_predictive"]), curve)
    np.testing.assert_allclose(np.exp(results.table("predictions")["log_predictive"][1]), curve[-1])
    np.testing.assert_allclose(tables["inner"].query("name == 'error'")["mean"], inner["error"])
    np.testing.assert_allclose(tables["effects"]["value"], values[11] - 0.5)


@pytest.mark.slow
def test_a_random_learner_is_run_once_for_each_chain_whatever_the_sampler(study):
    results = thali.run(study | target(AllOrNone) | {"chains": 60, "grid": {"sampler": ["mcmc", "particle"]}})
    knows = results.table("inner").query("sampler == 'mcmc'")
    assert results.table("chains")["task_seed"].nunique() == 60 and knows["mcse"].iloc[3] > 0.03
    np.testing.assert_allclose(knows["mean"], 1 - 0.8 ** np.arange(1, 13), atol=0.2)


def choosers(folder, people=1, trials=300):
    rng, tables = np.random.default_rng(0), []
    for person in range(people):
        rows = coin_trials(trials, seed=person).values
        responses = rng.random(trials) < by_hand(rows, 0.9, [0.3, 0.6, 0.1])[0]
        table = pd.DataFrame(rows, columns=list("abcy")).assign(participant=person, response=responses)
        tables.append(table.astype(int))
    return sessions(folder, pd.concat(tables)), tables[0]


@pytest.mark.slow
def test_a_fit_with_a_vector_parameter_reaches_the_true_maximum(tmp_path):
    study, rows = choosers(tmp_path)
    bounds = {"fit.parameters.model.rate": "log(0.05,3)", "fit.parameters.model.salience": "simplex(3)"}
    results = thali.fit(
        target(FastDelta) | bounds | CHOICES_AS_FORECAST, study=study, out=tmp_path / "out", executor="local"
    )

    def loss(rates):
        ones = by_hand(rows[list("abcy")], 1.0, rates)[0]
        return -np.log(np.where(rows["response"], ones, 1 - ones)).sum()

    best = results.table("estimates").query("participant == '0'").set_index("parameter")["maximum_likelihood"]
    reported = results.table("comparison").query("model == 'FastDelta' and participant == '0'")["log_likelihood"].item()
    assert reported == pytest.approx(-loss(best["model.rate"] * best.filter(like="salience").to_numpy()), abs=1e-6)
    assert reported == pytest.approx(-minimize(loss, [0.3] * 3, bounds=[(0, 2)] * 3).fun, abs=0.05)


@pytest.mark.parametrize(("cls", "method"), [(Delta, "exact"), (FastDelta, "exact"), (FastAllOrNone, "one run")])
def test_a_fit_takes_the_learners_shortcuts(tmp_path, cls, method):
    study, key = choosers(tmp_path, trials=20)[0], "chance" if method == "one run" else "rate"
    arguments = [f"model._target_={target(cls)['model._target_']}", f"fit.parameters.model.{key}=linear(0.1,0.9)"]
    (task,) = planned_fits(study, *arguments, f"out={tmp_path / 'out'}")
    (condition,) = task.model.tasks
    shortcut = (
        task.model.learners(condition, {"model.chance": 0.5}, 2, np.random.default_rng(0))
        if key == "chance"
        else task.model._batch(condition)
    )
    assert task.candidate.method == method and shortcut is not None


@pytest.mark.slow
def test_a_person_is_one_run_of_a_random_learner(tmp_path):
    """The likelihood is a sum over the trial after which they came to know."""
    responses = np.array([0, 1, 0, 0, 1, 0, 0, 1, 0, *[1] * 21])
    study = sessions(tmp_path, pd.DataFrame({"participant": "p", "cue": 1, "y": 1, "response": responses}))
    settings = target(FastAllOrNone) | CHOICES_AS_FORECAST | {"fit.parameters.model.chance": "log(0.01,0.9)"}
    results = thali.fit(settings, study=study, out=tmp_path / "out", executor="local")

    def log_likelihood(chance):
        ones = np.where(np.arange(30) >= np.arange(1, 31)[:, None], 0.95, 0.5)
        prior = np.append(chance * (1 - chance) ** np.arange(29), (1 - chance) ** 29)
        return np.log(prior @ np.where(responses, ones, 1 - ones).prod(1))

    reported = results.table("comparison").query("model == 'FastAllOrNone' and participant == 'p'")["log_likelihood"]
    assert reported.item() == pytest.approx(max(map(log_likelihood, np.geomspace(0.01, 0.9, 200))), abs=0.3)


@pytest.mark.slow
def test_recovery(tmp_path):
    settings = target(FastDelta) | CHOICES_AS_FORECAST | {"fit.parameters.model.rate": "log(0.005,1)"}
    settings |= {"study": choosers(tmp_path)[0], "recover.participants": 8}
    table = thali.recover(settings, out=tmp_path / "out", executor="local").table("recovery")
    assert len(table) == 8 and np.corrcoef(np.log(table[["true", "estimate"]].T))[0, 1] > 0.8


@pytest.mark.slow
def test_sensitivity(study):
    bounds = {"sensitivity.parameters.model.rate": "linear(0.1,1)", "sensitivity.parameters.response.gamma": "log(1,2)"}
    results = thali.sensitivity(study | target(FastDelta) | bounds | {"sensitivity.samples": 16})
    totals = results.table("sensitivity").query("output == 'effect/learns'").set_index("parameter")["total"]
    assert totals["model.rate"] == pytest.approx(1, abs=0.3) and totals["response.gamma"] == pytest.approx(0, abs=1e-9)


def test_only_a_study_with_test_items_needs_predict(tmp_path):
    model, out = f"model._target_={__name__}.Untested", f"out={tmp_path / 'out'}"
    assert len(prepare(write_study(tmp_path / "without", test=False), model, out).plan.tasks) == 1
    with pytest.raises(InputError, match="the study has test items, and Untested has no method predict"):
        prepare(write_study(tmp_path / "with"), model, out)

"""A person's fit as a task: its key, pausing it, and what its failure costs."""

import numpy as np
import pandas as pd
import pytest

import thali
from tests.support.fitting.studies import DELTA, SWITCHER, finished, planned_fits, raters, sessions
from tests.support.pipeline.helpers import stored_keys
from thali.pipeline.execution.runner import Paused
from thali.pipeline.fitting import journal
from thali.pipeline.fitting.journal import Journal

RATE = [f"model._target_={DELTA}", "fit.parameters.model.rate=linear(0.05,0.9)", "fit.draws=100"]
HAZARD = [f"model._target_={SWITCHER}", "sampler=particle", "sampler.particles=2", "fit.learners=16", "fit.draws=100"]


def people(*names, trials=12):
    def person(name):
        outcome, noise = np.random.default_rng(list(name.encode())).random((2, trials))
        return pd.DataFrame({"participant": name, "outcome": 1 * (outcome < 0.7), "response": 1 * (noise < 0.8)})

    return pd.concat(map(person, names))


def keys(study, *arguments):
    return {task.participant: task.key for task in planned_fits(study, *arguments)}


@pytest.mark.parametrize("hold_out", ["past", "response"])
def test_a_persons_key_owes_nothing_to_other_people_or_to_names(hold_out, tmp_path):
    model = [*RATE, f"fit.hold_out={hold_out}"]
    few = keys(sessions(tmp_path / "few", people("ann", "bo")), *model)
    more = people("cy", "bo", "dee", "ann").replace({"participant": {"ann": "renamed"}})
    many = keys(study := sessions(tmp_path / "many", more), *model)
    assert (few["ann"], few["bo"]) == (many["renamed"], many["bo"]) and len(set(many.values())) == 4
    named = [f"fit.models.other.{word.removeprefix('fit.parameters.')}" for word in RATE[:2]]
    assert keys(study, *named, *model[2:]) == many
    for change in (
        "seed=1",
        "model.lag=1",
        "fit.draws=200",
        "fit.parameters.response.lapse=0",
        "fit.parameters.model.rate=linear(0.05,0.8)",
    ):
        assert not set(keys(study, *model, change).values()) & set(many.values()), change


@pytest.mark.parametrize(("model", "kind"), [(RATE, "person"), (RATE, "group"), (HAZARD, "person"), (HAZARD, "group")])
def test_a_paused_fit_ends_as_it_would_have(model, kind, tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "WORK_FOR_EACH_REPLAY", 0)
    task = planned_fits(sessions(tmp_path, people("ann", "bo")), *model, kind=kind)[0]
    paused = None
    for _ in range(4):
        paused = Paused.from_arrays(task.run(paused, 0).to_arrays())
    assert len(paused.state["marks"]) == 4 and 0 < paused.done < paused.steps
    for (_, name, resumed, _), (_, _, whole, _) in zip(
        task.run(paused, np.inf)["draws"], task.run(None, np.inf)["draws"], strict=True
    ):
        assert np.array_equal(resumed, whole, equal_nan=True), name


def test_a_journal_of_another_course_is_not_trusted():
    first = Journal({}, np.inf)
    for place in range(3):
        first(np.array([place]), lambda: np.array([[1.0, 2.0]]))
    again = Journal(first.state(), np.inf)
    assert [again(np.array([place]), lambda: np.zeros(1)).tolist() for place in (0, 5, 2)] == [[[1, 2]], [0], [0]]


def test_a_model_that_raises_in_part_of_its_bounds_is_fitted_in_the_rest(tmp_path):
    (task,) = planned_fits(sessions(tmp_path, people("ann")), *RATE, "model.undefined_above=0.56")
    fit = finished(task)
    assert fit.impossible == pytest.approx(0.4, abs=0.03)
    assert task.candidate.space.values(task.candidate.space.unit(fit.z))["model.rate"].max() <= 0.56


@pytest.mark.slow
def test_adding_people_or_models_redoes_no_ones_fit(tmp_path, capsys):
    settings = {
        "executor": "local",
        "fit.draws": 100,
        "fit.models.a": {"model._target_": DELTA, "model.rate": "linear(0.05, 0.9)"},
    }
    before = thali.fit(settings, study=sessions(tmp_path / "few", people("ann", "bo")), out="run").table("comparison")
    study = sessions(tmp_path / "many", people("cy", "ann", "bo"))
    capsys.readouterr()
    after = thali.fit(settings, study=study, out="run").table("comparison")
    assert "2 already done, 2 to run" in capsys.readouterr().out  # the newcomer's, and the group's
    own = ["participant", "held_out_log_likelihood", "log_likelihood", "baseline_recent"]
    pd.testing.assert_frame_equal(after[own][1:].reset_index(drop=True), before[own])
    more = {"fit.models.b": {"model._target_": DELTA, "model.lag": 1}, "fit.models.twin": settings["fit.models.a"]}
    results = thali.fit(settings | more, study=study, out="run")
    assert "4 already done, 4 to run" in capsys.readouterr().out and len(stored_keys(results.out)) == 3 + 2 + 4
    scores = results.table("models").set_index("model").drop(columns="n_best")
    pd.testing.assert_series_equal(scores.loc["a"], scores.loc["twin"], check_names=False)


@pytest.mark.slow
def test_a_person_who_cannot_be_fitted_costs_nobody_elses_fit(tmp_path, capsys):
    """The model gives NaN for whoever has thirteen trials."""
    (tmp_path / "strict.py").write_text(
        "import numpy as np\nfrom tests.support.fitting.toys import Delta\n"
        "from thali.model import ClosedForm, Posterior\n"
        "class Strict(Delta):\n    def infer(self, train, inference):\n"
        "        chances = np.full((len(train), 2), [1 - self.rate, self.rate]) * (1 if len(train) != 13 else np.nan)\n"
        "        return ClosedForm(lambda: Posterior('exact', {}, [{}], forecasts=np.log(chances)))\n"
    )
    rows = pd.concat([people("ann", "bo", "cy"), people("odd", trials=13), people("brief", trials=1)])
    settings = {
        "executor": "local",
        "fit.draws": 100,
        "model._target_": "strict.Strict",
        "fit.parameters.model.rate": "linear(0.1, 0.9)",
    }
    results = thali.fit(settings, study=sessions(tmp_path / "study", rows), out="run")
    said = capsys.readouterr().err
    assert (results.tasks.done, results.tasks.failed) == (5, 1) and "Traceback" not in said
    assert "participant=odd): Unfittable: the likelihood is 0 or undefined" in said and "could not fit: odd" in said
    scores = results.table("comparison").set_index("participant")
    assert scores.index.tolist() == ["ann", "bo", "cy", "brief"]
    assert scores[["held_out_log_likelihood", "group_held_out_log_likelihood", "aic"]].notna().all(axis=None)


def test_a_filter_that_raises_midway_is_fitted_in_the_rest_of_its_bounds(tmp_path):
    (task,) = planned_fits(sessions(tmp_path, people("ann")), *HAZARD, "fit.parameters.model.hazard=linear(0,1)")
    assert finished(task).impossible == pytest.approx(0.2, abs=0.05)


def test_a_closed_form_does_not_fit_a_samplers_key(tmp_path):
    shared = ["model=crp_mixture,exemplar", "sampler=particle", "fit.parameters.sampler.particles=log(1,20)"]
    tasks = planned_fits(sessions(tmp_path, people("ann")), *shared)
    assert [list(task.candidate.simulated) for task in tasks] == [["sampler.particles"], []]


def test_a_learner_is_never_averaged_unasked(tmp_path):
    with pytest.raises(thali.InputError, match=r"add response\.runs=average"):
        planned_fits(sessions(tmp_path, people("ann")), *HAZARD, "fit.emulate=Switcher")


@pytest.mark.slow
def test_a_model_whose_simulations_fail_costs_no_other_models_fit(tmp_path, capsys):
    models = {"broken": {"model._target_": "tests.support.toys.Faulty"}, "sound": {"model": "exemplar"}}
    results = thali.fit(
        {"executor": "local", "fit.draws": 100, "fit.models": models}, study=raters(tmp_path / "study"), out="run"
    )
    assert (
        results.table("models")["model"].tolist() == ["sound"]
        and "Nobody has a fit by broken" in capsys.readouterr().err
    )

"""The response rules beyond Luce's, against their formulas."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from scipy.stats import norm, zscore

import thali
from tests.support.fitting.studies import rescorla_wagner, trackers, tracking
from tests.support.pipeline.helpers import images
from thali.analysis.inputs import Response
from thali.analysis.response import Luce
from thali.analysis.summary.answers import ItemRule
from thali.pipeline.cli import main


def test_each_rule_is_its_formula_and_runs_no_more_chains(toy, out):
    rules = ["response.reference=total,best", "response.background=none,pixels", "response.gamma=0.5"]
    assert main(["run", *toy, *rules, "executor=local"]) == 0
    results = thali.load(out)
    rate, on = (images(0).sum() + 1) / (images(0).size + 2), images(99, 3).sum((1, 2))
    backgrounds = {"none": 1, "pixels": rate**on * (1 - rate) ** (12 - on)}
    for (reference, background), rows in results.table("predictions").groupby(
        ["response.reference", "response.background"]
    ):
        terms = np.sqrt(np.exp(rows["log_predictive"]) / backgrounds[background])
        assert np.allclose(rows["predicted"], terms / (terms.max() if reference == "best" else terms.sum()))
    assert results.tasks.done == 2 and len(set(on)) > 1


def test_the_error_of_a_share_of_the_best_matches_simulation():
    rule, logs, errors = (
        Luce.of([Response(0.5, reference="best")]),
        np.array([[-3, -1, -2.0]]),
        np.array([[3, 1, 2]]) / 100,
    )
    simulated = rule.respond(np.random.default_rng(0).normal(logs[..., None], errors[..., None], (1, 3, 20_000)))
    assert rule.propagate(rule.respond(logs), errors) == pytest.approx(simulated.std(-1), rel=0.02)


def test_a_background_of_pixels_is_refused_for_a_table(tmp_path, capsys):
    (tmp_path / "mine.csv").write_text("a,b\n" + "0,1\n1,0\n" * 4)
    model = "model._target_=tests.support.toys.Marginals"
    assert main(["run", "study=structure", "data.path=mine.csv", model, "response=ratio"]) == 2
    assert "needs binary images" in capsys.readouterr().err


def test_falling_and_surprisal_are_their_formulas(toy, out):
    assert main(["run", *toy, "response=luce,falling,surprisal", "executor=local"]) == 0
    rising, falling, surprisal = (thali.load(out).table("predictions").query(f"cell == {n}") for n in range(3))
    assert np.allclose(falling["predicted"], 1 - rising["predicted"].to_numpy())
    assert np.allclose(falling["predicted_mcse"], rising["predicted_mcse"])
    assert np.allclose(surprisal["predicted"], -surprisal["log_predictive"])


@pytest.mark.parametrize("rule", [Response(0.5, link="surprisal"), Response(denominator=False, link="surprisal")])
def test_the_error_of_a_surprisal_matches_simulation(rule):
    logs, errors = np.array([[-2000, -1, -2.0, -1.5]]), np.array([[3, 1, 2, 1]]) / 100
    own = ItemRule(Luce.of([rule]), np.arange(4)[None] == 3, np.zeros((1, 4)), np.array([rule.link]))
    simulated = own.respond(np.random.default_rng(0).normal(logs[..., None], errors[..., None], (1, 4, 20_000)))
    assert own.propagate(logs, errors) == pytest.approx(simulated.std(-1), rel=0.02)


@pytest.fixture
def complexity(tmp_path):
    """Simulated people whose ratings of twelve images follow the exemplar model's surprisal, and that surprisal."""
    np.save(tmp_path / "test.npy", images(1, 12))
    np.save(tmp_path / "train.npy", images(0))
    (tmp_path / "study.yaml").write_text("{conditions: {a: {train: train.npy}}, test: test.npy}")
    settings = {"study": "study.yaml", "model": "exemplar", "executor": "local", "out": "out"}
    surprisal = -thali.run(settings).table("predictions")["log_predictive"].to_numpy()
    noise = np.random.default_rng(0).normal(0, 0.05, (3, 12))
    rows = pd.DataFrame(1 + 0.5 * surprisal + noise).rename_axis(index="participant", columns="item").stack()
    rows.rename("response").to_csv("people.csv")
    return settings | {"human.path": "people.csv"}, surprisal, rows.to_numpy().reshape(3, 12)


def test_a_falling_relation_is_named_and_has_no_left_out_correlation(complexity, capsys):
    settings = complexity[0]
    thali.run(settings)
    printed = "".join(capsys.readouterr())
    assert "-1.000" not in printed.partition("left out")[2] and "the line is flat" in printed
    assert "response=surprisal" in printed
    assert thali.run(settings, response="surprisal").table("fit")["pearson_r"].item() > 0.99
    assert "the line: Pearson 0.99" in capsys.readouterr().out


def test_a_fit_under_each_link_has_that_links_likelihood(complexity, capsys):
    settings, surprisal, given = complexity
    models = {name: {"model": "exemplar", "response": name} for name in ("luce", "falling", "surprisal")}
    fit = {"models": models, "parameters.response": {"lapse": 0, "noise": 0.3}, "draws": 100, "group": False}
    del settings["model"]
    results = thali.fit(settings, fit=fit)
    best = results.table("estimates").set_index(["model", "participant", "parameter"])["maximum_likelihood"].unstack()
    for row in results.table("comparison").query("model != 'luce'").itertuples():
        own = best.loc[row.model, row.participant].rename(lambda name: name.removeprefix("response."))
        strength = zscore(surprisal) if row.model == "surprisal" else -softmax(-own["gamma"] * surprisal)
        centre = own["intercept"] + own["slope"] * strength
        assert row.log_likelihood == pytest.approx(norm.logpdf(given[int(row.participant)], centre, 0.3).sum())
    assert results.table("models")["model"].tolist() == ["surprisal", "falling", "luce"]
    assert "at its least for 100% of the fits of luce" in " ".join(capsys.readouterr().err.split())


def test_on_trials_the_surprisal_is_of_the_outcome(tmp_path):
    rng = np.random.default_rng(0)
    rows = tracking(rng, 0.3).assign(participant="p")
    surprisal = -np.log(np.abs(1 - rows["outcome"] - rescorla_wagner(rows["outcome"].to_numpy(), 0.3)))
    settings = trackers(tmp_path, rows.assign(response=np.round(rng.normal(10 + 20 * surprisal, 2)).clip(0, 100)))
    settings["fit.parameters"]["response"] = {"intercept": 10, "slope": 20, "noise": 2, "lapse": 0}
    assert thali.fit(settings, response="surprisal").table("estimates")["estimate"].item() == pytest.approx(
        0.3, abs=0.02
    )

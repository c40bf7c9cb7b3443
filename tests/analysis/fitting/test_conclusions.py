"""What a comparison concludes, and what it withholds. All people are simulated."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import t

import thali
from tests.support.fitting.studies import sessions
from tests.support.fitting.worlds import CHOICE, asked, candidate, forecasts, tables_of, trials
from thali.analysis.fitting.bounds import Bounds
from thali.analysis.fitting.comparison import HELD_OUT, reasons_to_withhold, totals
from thali.analysis.fitting.conclusion import conclude, is_ceiling
from thali.analysis.fitting.findings import fit_findings

ODDS, OTHER = np.random.default_rng(5).normal(0, 2, (2, 40))
RULE = {"gamma": Bounds(0.01, 10, log=True), "lapse": Bounds(0, 0.5)}


def findings_for(odds, *models):
    responses = asked(
        trials(40), 8, CHOICE, 1.0 * (np.random.default_rng(0).random(320) < np.tile(expit(odds), 8)), hold_out="past"
    )
    tables, search = tables_of(responses, *((candidate(name=name, **RULE), forecasts(own)) for name, own in models))
    return fit_findings(search, responses, tables, 0), tables


def test_a_clear_winner_is_named_with_its_lead():
    findings, tables = findings_for(ODDS, ("wrong", OTHER), ("right", ODDS))
    assert findings.conclusion.startswith("The model right predicts held-out responses best, ahead of wrong by")
    assert "It reliably beats a baseline" in findings.conclusion and len(findings.warnings) <= 1
    row = tables["comparison"].iloc[0]
    assert [row.aic, row.bic] == pytest.approx([4 - 2 * row.log_likelihood, 2 * np.log(40) - 2 * row.log_likelihood])


def test_like_models_and_people_at_chance():
    near = ODDS + np.random.default_rng(1).normal(0, 0.01, 40)
    assert findings_for(ODDS, ("one", ODDS), ("two", near))[0].conclusion.startswith("These data do not tell")
    assert findings_for(0 * ODDS, ("one", ODDS))[0].conclusion.startswith("These data determine little")


@pytest.mark.parametrize(("draws", "warned"), [(2, True), (20, False)])
def test_one_person_in_twelve_is_warned_of_if_their_fit_has_hardly_any_draws(draws, warned):
    given = 1.0 * (np.random.default_rng(0).random(480) < np.tile(expit(ODDS), 12))
    responses = asked(trials(40), 12, CHOICE, given, hold_out="past")
    tables, search = tables_of(responses, (candidate(name="one", **RULE), forecasts(ODDS)))
    estimates = tables["estimates"]
    estimates.loc[estimates["participant"] == estimates["participant"].iloc[0], "effective_draws"] = draws
    assert ("1 of 12 fits rest on fewer" in " ".join(fit_findings(search, responses, tables, 0).warnings)) == warned


def scores(shared_error, method="emulated"):
    gains = np.array([3, 4, 5, 4, 3, 5.0])
    same = {"participant": list("abcdef"), "chance": -100, "baseline": -90, "baseline_usual": -90, "n_parameters": 2}
    same |= dict.fromkeys(["baseline_last", "baseline_recent", f"pooled_{HELD_OUT}", f"group_{HELD_OUT}"], np.nan)
    same |= dict.fromkeys(
        ["held_out_error", "log_evidence_error", "log_likelihood_error", "shared_error"], shared_error
    )
    rows = [
        pd.DataFrame({"model": name, HELD_OUT: own, "aic": -2 * own, "bic": -2 * own, "method": method} | same)
        for name, own in {"first": gains - 50, "second": 0 * gains - 50}.items()
    ]
    return pd.concat(rows), gains


def test_the_interval_between_two_models_includes_simulation_error():
    exact, gains = scores(0.0)
    from_people = t.ppf(0.975, 5) * gains.std(ddof=1) * np.sqrt(6)
    assert totals(exact)["behind_best_low"][1] == pytest.approx(24 - from_people)
    assert conclude(exact, totals(exact)).startswith("The model first predicts")
    rough, _ = scores(2.0)
    assert totals(rough)["behind_best_low"][1] == pytest.approx(
        24 - np.hypot(from_people, 1.96 * 12 * np.sqrt(2)), abs=0.01
    )
    assert conclude(rough, totals(rough)).startswith("Simulation error is too large to tell first from second")


def test_aic_is_withheld_only_where_the_error_could_change_its_order():
    rough = scores(0.9)[0]
    assert reasons_to_withhold(totals(rough)) == [None, None]
    close = rough.assign(aic=rough["aic"] / 4)
    assert "could change its place against second" in reasons_to_withhold(totals(close))[0]
    assert reasons_to_withhold(totals(close.assign(method="exact"))) == [None, None]


def test_a_ceiling_that_every_model_passes_is_no_ceiling():
    models = totals(scores(0.0)[0])
    assert is_ceiling(models.assign(noise_ceiling=-290)) and not is_ceiling(models.assign(noise_ceiling=-310))


def rate_outcomes(tmp_path, seed, ratings):
    rng, people = np.random.default_rng(seed), []
    for person in range(30):
        cue = rng.integers(2, size=50)
        outcome = cue * (rng.random(50) < np.repeat([0.8, 0], 25))
        rows = {"participant": person, "first": cue, "second": 1 - cue, "outcome": outcome}
        people.append(pd.DataFrame(rows).assign(response=ratings(rng, cue, outcome).round().clip(0, 100)))
    free = {"model.learning_rate": "log(0.005, 0.9)", "model.initial": "linear(0, 0.8)"}
    settings = {
        "executor": "local",
        "fit.scale": [0, 100],
        "fit.draws": 100,
        "fit.group": False,
        "fit.parameters": free,
    }
    return thali.fit(
        settings, study=sessions(tmp_path, pd.concat(people), "ratings"), model="rescorla_wagner", out="run"
    )


@pytest.mark.slow
@pytest.mark.parametrize("drift", ["random walk", "trend"])
def test_ratings_that_merely_drift_do_not_make_a_learning_model_beat_the_baseline(drift, tmp_path):
    def ratings(rng, cue, outcome):
        slow = (
            rng.normal(0, 4, 50).cumsum()
            if drift == "random walk"
            else np.linspace(15, -15, 50) * rng.uniform(0.5, 1.5)
        )
        return rng.uniform(35, 65) + slow + rng.normal(0, 6, 50)

    results = rate_outcomes(tmp_path / "study", 0, ratings)
    row, report = results.table("models").iloc[0], results.report.read_text("utf-8")
    assert row[HELD_OUT] > row.baseline_usual, "a baseline with no memory would have been beaten"
    assert row[HELD_OUT] < row.baseline and "reliably beats" not in report


@pytest.mark.slow
def test_people_who_do_learn_beat_it(tmp_path):
    def ratings(rng, cue, outcome):
        weights, rate, given = np.full(2, 0.4), rng.uniform(0.1, 0.4), []
        for shown, happened in zip(cue, outcome, strict=True):
            given.append(10 + 80 * weights[shown])
            weights[shown] += rate * (happened - weights[shown])
        return rng.normal(given, 8)

    report = rate_outcomes(tmp_path / "study", 0, ratings).report.read_text("utf-8")
    assert (
        "reliably beats a baseline" in report
        and "prediction from other people" in report
        and "Noise ceiling" not in report
    )

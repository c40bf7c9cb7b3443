"""Cross-validation, and what it is set beside."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import norm

from tests.fitting.worlds import CHOICE, CONTINUOUS, answered, arranged, asked, forecasts, items, responder, trials
from thali.analysis.fitting.bounds import Bounds
from thali.analysis.fitting.findings import fit_warnings
from thali.analysis.fitting.held_out import LEVELS, cross_validate, fit_without
from thali.analysis.fitting.references import score_references
from thali.analysis.fitting.responses import CURVE_POINTS
from thali.analysis.fitting.results import HELD_OUT, fit_tables, in_turn
from thali.analysis.fitting.search import Point, Scale, Search
from thali.pipeline.fitting import parallel

ODDS = np.random.default_rng(5).normal(0, 2, 40)
RULE = {"gamma": Bounds(0.01, 10, log=True), "lapse": Bounds(0, 0.5)}


def choosers(people, gamma, seed=0):
    given = np.random.default_rng(seed).random(40 * people) < np.tile(expit(gamma * ODDS), people)
    return asked(trials(40), people, CHOICE, 1.0 * given, folds=2)


def test_the_score_is_the_posterior_predictive_of_the_other_folds():
    given = np.random.default_rng(0).normal(1, 1, 10)
    responses = asked(items(10, "function"), 1, CONTINUOUS, given)
    model = responder(responses, np.zeros(10), intercept=Bounds(-8, 8), slope=0.0, noise=1.0, lapse=0.0)
    folds = responses.rows.fold
    exact = sum(
        norm.logpdf(y, given[folds != fold].mean(), np.sqrt(9 / 8)) for y, fold in zip(given, folds, strict=True)
    )
    found = [cross_validate(model, responses, np.random.default_rng(seed))[HELD_OUT][0] for seed in range(10)]
    assert np.mean(found) == pytest.approx(exact, abs=4 * np.std(found) / np.sqrt(10) + 0.02)


def test_held_out_responses_play_no_part_in_the_fit():
    responses = choosers(4, 1)
    model, rows = responder(responses, lambda x: forecasts(ODDS + x), Bounds(-1, 1), **RULE), responses.rows

    def draws(flipped):
        changed = answered(responses, np.where(flipped, 1 - rows.response, rows.response))
        return fit_without(0, model, changed, np.random.default_rng(0), LEVELS)

    plain, held_out_changed, others_changed = draws(False), draws(rows.fold == 0), draws(rows.fold == 1)
    for level in LEVELS:
        assert np.array_equal(plain[level], held_out_changed[level])
        assert not np.array_equal(plain[level], others_changed[level])


def tables_of(responses, refined=None, run=in_turn):
    candidate = responder(responses, lambda x: forecasts(ODDS + x), Bounds(-1, 1), 3, **RULE).candidate
    outputs = {point.cell: forecasts(ODDS + point.values["model.x"]) for point in candidate.points}
    if refined is not None:
        candidate = replace(candidate, points=(*candidate.points, Point(3, "refinement", {"model.x": 0.5})))
        outputs[3] = refined
    search = Search((candidate,), CHOICE, folds=2)
    tables = fit_tables(search, responses, outputs, {}, run)
    return tables, fit_warnings(search, responses, tables, 0)


@pytest.mark.slow
def test_fitting_in_other_processes_changes_nothing(monkeypatch):
    monkeypatch.setattr(parallel, "usable_cores", lambda: 2)
    responses = choosers(3, 1)
    apart = tables_of(responses, run=lambda jobs: parallel.side_by_side(parallel.FEWEST_PEOPLE, jobs))[0]
    for name, table in tables_of(responses)[0].items():
        pd.testing.assert_frame_equal(apart[name], table)


def test_a_refined_point_that_has_seen_the_answers_cannot_raise_the_held_out_score():
    responses = choosers(1, 0.3)
    plain, cheat = (
        tables_of(responses, one)[0]["comparison"] for one in (None, forecasts(4 * responses.rows.response - 2))
    )
    assert cheat["log_likelihood"][0] > plain["log_likelihood"][0] + 10
    assert cheat[HELD_OUT][0] == plain[HELD_OUT][0]
    assert plain["aic"][0] == pytest.approx(6 - 2 * plain["log_likelihood"][0])
    assert plain["bic"][0] == pytest.approx(3 * np.log(40) - 2 * plain["log_likelihood"][0])


@pytest.mark.slow
@pytest.mark.parametrize(("gamma", "warned"), [(0, True), (1, False)])
def test_the_report_says_when_people_are_at_chance(gamma, warned):
    _, warnings = tables_of(choosers(8, gamma))
    assert any(text.startswith("These data determine little") for text in warnings) == warned


def test_references():
    responses = choosers(30, 1)
    found, rows = score_references(responses, np.random.default_rng(0)), responses.rows
    assert found["chance"].tolist() == pytest.approx([40 * np.log(0.5)] * 30)
    own = rows.by_person()[0]
    rates = [
        (np.sum(own.response[own.fold != fold] == y) + 1) / 22 for y, fold in zip(own.response, own.fold, strict=True)
    ]
    assert found["baseline"][0] == pytest.approx(np.log(rates).sum())
    truth = np.log(expit((2 * rows.response - 1) * np.tile(ODDS, 30))).mean()
    assert truth - 0.04 < found["noise_ceiling"].sum() / 1200 < truth


def test_the_ceiling_needs_other_people_or_standard_errors():
    assert score_references(choosers(1, 1), np.random.default_rng(0))["noise_ceiling"].isna().all()
    table = pd.DataFrame({"condition": "a", "item": list("012345"), "mean": np.arange(6.0), "se": 0.4})
    found = score_references(arranged(items(6), table, Scale("means", 0, 5)), np.random.default_rng(0))
    assert found["noise_ceiling"][0] == pytest.approx(-6 * norm(0, 0.4).entropy())


def test_a_curve_is_held_out_whole_and_counts_once():
    study = items(5, "function")
    study = replace(study, conditions=dict.fromkeys("abcd", study.conditions["a"]))
    curves = [
        (p, c, x)
        for p in "pq"
        for c, size in zip("abcd", (40, 25, 10, 3), strict=True)
        for x in np.linspace(-1, 1, size)
    ]
    table = pd.DataFrame(curves, columns=["participant", "condition", "x"]).assign(response=0.0)
    responses = arranged(study, table, CONTINUOUS, hold_out="condition", folds=2)
    for rows, sizes in [(responses.counted, [40, 25, 10, 3]), (responses.fitted, [CURVE_POINTS] * 3 + [3])]:
        by_curve = pd.DataFrame(rows._asdict()).groupby("curve")
        assert by_curve.size().tolist() == 2 * sizes and (by_curve["fold"].nunique() == 1).all()
        assert by_curve["weight"].sum().tolist() == pytest.approx([1] * 8)
        assert by_curve[["person", "fold"]].first().value_counts().tolist() == [2] * 4


def test_padding_is_never_scored():
    table = pd.DataFrame(
        {"participant": ["p"] * 4 + ["q"], "condition": "a", "trial": [0, 1, 2, 3, 0], "response": 1.0}
    )
    responses = arranged(trials(4), table.assign(counted=[True, True, True, False, False]), CHOICE)
    assert responses.people == ["p"] and responses.fitted.row.tolist() == [0, 1, 2]
    assert score_references(responses, np.random.default_rng(0))["n_held_out"].tolist() == [3]

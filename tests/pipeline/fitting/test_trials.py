"""The table of trials and the draws for ArviZ, against likelihoods worked out by hand. All people are simulated."""

import numpy as np
import pandas as pd
import pytest
from arviz_stats.base import array_stats
from scipy.special import expit, logit, logsumexp

import thali
from tests.support.fitting.studies import (
    LINE,
    SWITCHER,
    drawers,
    log_rating,
    raters,
    rescorla_wagner,
    sessions,
    trackers,
    tracking,
)
from tests.support.fitting.toys import EMISSIONS, transitions
from tests.support.learners import Delta

QUICK = {"executor": "local", "fit.draws": 100, "fit.group": False, "out": "out"}
MISSED = [0, 7, 8, 39]


@pytest.fixture(scope="module")
def tracked(tmp_path_factory):
    rng = np.random.default_rng(0)
    runs = [(name, day) for name in ("007", "Zoë") for day in ("tue", "mon")]
    rows = pd.concat(tracking(rng, 0.2).assign(participant=name, day=day) for name, day in runs)
    rows.loc[MISSED, "response"] = np.nan
    settings = trackers(tmp_path_factory.mktemp("tracked"), rows, columns={"session": "day"})
    return thali.fit(settings), rows.reset_index(names="position"), settings


def by_hand(rows, posterior):
    """(trials, draws) of the model's values, and of the responses' log likelihoods."""
    values, logs = [], []
    for (name, _), run in rows.groupby(["participant", "day"], sort=False):
        own = posterior.sel(participant=name, chain=0)
        rates, noises = own["model.learning_rate"].to_numpy(), own["response.noise"].to_numpy()
        values.append(np.column_stack([rescorla_wagner(run["outcome"].to_numpy(), rate) for rate in rates]))
        logs.append(log_rating(run["response"].to_numpy()[:, None], 100 * values[-1], noises))
    return np.vstack(values), np.vstack(logs)


def test_every_trial_is_there_with_the_models_view_of_it(tracked):
    results, rows, _ = tracked
    trials, (values, logs) = results.table("trials"), by_hand(rows, results.to_arviz().posterior)
    given = rows.assign(trial=rows["position"] + 1)[["participant", "day", "trial", "outcome", "response"]]
    found = trials[["participant", "session", "trial", "outcome", "response"]]
    pd.testing.assert_frame_equal(found, given.set_axis(found.columns, axis=1), check_dtype=False)
    assert trials["predicted"].to_numpy() == pytest.approx(100 * values.mean(1))
    assert trials["residual"].to_numpy() == pytest.approx(rows["response"] - 100 * values.mean(1), nan_ok=True)
    expected = np.where(rows["response"].isna(), np.nan, logsumexp(logs, axis=1) - np.log(200))
    assert trials["log_probability"].to_numpy() == pytest.approx(expected, nan_ok=True)
    assert trials["inner.error"].to_numpy() == pytest.approx(rows["outcome"] - values.mean(1), abs=0.015)


def test_arviz_gets_each_draws_log_likelihoods(tracked):
    results, rows, _ = tracked
    tree = results.to_arviz()
    logs = by_hand(rows, tree.posterior)[1][rows["response"].notna()]
    assert pytest.approx(logs, abs=1e-3) == tree.log_likelihood["response"].to_numpy()[0].T
    assert tree.observed_data["response"].to_numpy().tolist() == rows["response"].dropna().tolist()
    smoothed, shapes = array_stats.psislw(tree.log_likelihood["response"].to_numpy()[0].T.copy())
    assert np.isfinite(shapes).all() and np.median(shapes) < 0.3
    assert logsumexp(smoothed + logs, axis=1).sum() == pytest.approx(-logsumexp(-logs, axis=1, b=1 / 200).sum(), abs=1)
    one = results.to_arviz(participant="007", log_likelihood=False)
    stored = results.table("draws").query("participant == '007'")["values"].iloc[0]
    assert one.posterior["model.learning_rate"].to_numpy().ravel() == pytest.approx(stored)


def test_storing_less_changes_no_estimate(tracked, tmp_path):
    results, _, settings = tracked
    lean = thali.fit(settings | {"fit.pointwise_draws": 0, "out": tmp_path / "lean"})
    assert lean.table("estimates").equals(results.table("estimates")) and lean.table("trials").equals(
        results.table("trials")
    )
    for asked, message in [
        ({}, "fit.pointwise_draws above 0"),
        ({"model": "rescorla"}, "Did you mean 'rescorla_wagner'"),
    ]:
        with pytest.raises(thali.InputError, match=message):
            lean.to_arviz(**asked)


def test_a_random_learners_response_is_predicted_from_the_earlier_ones(tmp_path):
    """A filter with one particle has one hidden bit, so the runs that a person may be can be summed over exactly."""
    rng, hazard = np.random.default_rng(1), 0.2
    rows = pd.DataFrame({"participant": "p", "outcome": rng.integers(2, size=30), "response": rng.integers(2, size=30)})
    rows["response"] = rows["response"].mask(rows.index == 11)
    model = {"model._target_": SWITCHER, "model.hazard": hazard, "sampler": "particle", "sampler.particles": 1}
    rule = {"response.gamma": 3, "fit.parameters.response.lapse": 0.1, "fit.learners": 1600}
    trials = thali.fit(QUICK | model | rule, study=sessions(tmp_path, rows)).table("trials")
    ones, belief, expected = 0.05 + 0.9 * expit(3 * logit((transitions(hazard) @ EMISSIONS)[:, 1])), np.ones(2) / 2, []
    for outcome, response in zip(rows["outcome"], rows["response"], strict=True):
        expected.append(belief @ ones)
        belief = belief * {1: ones, 0: 1 - ones}.get(response, 1)
        moves = transitions(hazard) * EMISSIONS[:, outcome]
        belief = belief / belief.sum() @ (moves / moves.sum(1, keepdims=True))
    assert trials["predicted"].to_numpy() == pytest.approx(expected, abs=0.01)
    chances = np.abs(1 - rows["response"] - np.array(expected))
    assert np.exp(trials["log_probability"].to_numpy()) == pytest.approx(chances, abs=0.01, nan_ok=True)


def test_padding_is_no_trial_and_many_options_each_get_a_column(tmp_path):
    rows = pd.DataFrame({"participant": "p", "shape": ["a", "b", "c"] * 4, "kind": ["x", "y", "z"] * 4})
    rows.assign(response=rows["kind"][:8]).to_csv(tmp_path / "people.csv", index=False)
    (tmp_path / "study.yaml").write_text(
        "{kind: table, table: {columns: {shape: [a, b, c], kind: [x, y, z]}, target: kind},"
        " human: {path: people.csv, trials: choices, padding: true}}"
    )
    trials = thali.fit(QUICK, study=tmp_path / "study.yaml", model="exemplar").table("trials")
    assert trials["cue.shape"].tolist() == rows["shape"][:8].tolist() and trials["predicted"].isna().all()
    chances = trials[["chance.0", "chance.1", "chance.2"]].to_numpy()
    assert np.log(chances[range(8), trials["response"].astype(int)]) == pytest.approx(trials["log_probability"])


def test_a_learner_is_fitted_alike_with_padding_and_without(tmp_path):
    """It is run only as far as the last response, which differs between these people and their sessions."""
    rng, lengths = np.random.default_rng(2), {("p", 1): 9, ("p", 2): 24, ("q", 1): 16, ("q", 2): 5}
    rows = pd.DataFrame(
        [(*key, trial) for key in lengths for trial in range(24)], columns=["participant", "session", "t"]
    )
    rows = rows.assign(**{name: rng.integers(2, size=len(rows)) for name in ("cue", "outcome", "response")})
    answered = rows["t"] < [lengths[key] for key in zip(rows["participant"], rows["session"], strict=True)]
    found = []
    for number, own in enumerate([rows.assign(response=rows["response"].where(answered)), rows[answered]]):
        study = {
            "kind": "table",
            "table": {"columns": {"cue": "binary", "outcome": "binary"}, "target": "outcome"},
            "human": {"path": own, "trials": "choices", "padding": True, "columns": {"session": "session"}},
        }
        bounds = {"fit.parameters.model.rate": (0.01, 0.9), "fit.parameters.response.lapse": 0.1, "response.gamma": 1}
        results = thali.fit(
            QUICK | bounds | {"fit.group": True, "out": tmp_path / str(number)}, study=study, model=Delta
        )
        found.append(results.table("comparison")["log_likelihood"].tolist())
        assert len(trials := results.table("trials")) == answered.sum() and trials["inner.error"].notna().all()
    assert found[0] == pytest.approx(found[1], abs=1e-4)


@pytest.mark.parametrize("means", [False, True])
@pytest.mark.parametrize(
    "model",
    [
        {
            "model": "exemplar",
            "fit.emulate": "exemplar",
            "fit.parameters.model.specificity": "log(0.5,3)",
            "fit.rounds": 0,
        },
        {"model": "crp_mixture", "sampler": "particle", "sampler.particles": 1, "fit.learners": 4},
    ],
)
def test_test_items_and_means_are_rows_too(model, means, tmp_path):
    fixed = {"fit.parameters.response": {"gamma": 0.1, "slope": 3}, "fit.pointwise_draws": 20}
    results = thali.fit(QUICK | model | fixed, study=raters(tmp_path, 1 + means * 2, means))
    trials, logs = results.table("trials"), results.to_arviz().log_likelihood["response"]
    assert trials["item"].tolist() == list("012012") and trials["predicted"].notna().all()
    assert (
        logs.shape == (1, 10 if "sampler" in model else 20, 6)
        and logs.sum("observation").max() < results.table("comparison")["log_likelihood"].item() + 0.5
    )


def test_a_curve_is_one_observation(tmp_path):
    rule = {"fit.parameters.response": {"noise": 0.3, "lapse": 0}, "fit.parameters.model.tilt": "linear(0,4)"}
    results = thali.fit(QUICK | rule | {"model._target_": LINE}, study=drawers(tmp_path))
    tree, trials = results.to_arviz(participant="p"), results.table("trials").query("participant == 'p'")
    gaps = trials["response"] - tree.posterior["model.tilt"].to_numpy()[0, 0, 0] * trials["x"]
    expected = (-0.5 * (gaps / 0.3) ** 2 - np.log(0.3 * np.sqrt(2 * np.pi))).groupby(trials["condition"]).mean()
    assert tree.log_likelihood["response"].to_numpy()[0, 0] == pytest.approx(expected.to_numpy(), abs=1e-3)

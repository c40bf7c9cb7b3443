"""The five compiled learners, against their equations written again with whole arrays, and against catlearn."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp, softmax

from tests.support.learners import binary_trials, chances, coin_trials, mixed_trials, predicted, solved
from thali.model import Inference, Objects, SettingError
from thali.model.baselines import ALCOVE, GCM, SUSTAIN, PearceHall, Prototype, RescorlaWagner

CATLEARN = Path(os.environ.get("THALI_TEST_DATA", "absent"), "six_types", "catlearn_trials.csv")
STUDIES = {"binary": coin_trials(60, without_feedback=[0, 9]), "mixed": mixed_trials(90)}
each_study = pytest.mark.parametrize("train", STUDIES.values(), ids=STUDIES)


def unpack(table):
    """Each trial's dimensions, as a number or as a vector with a 1 at the level; and its outcome, or None."""

    def encode(entry, column):
        return np.where(np.isnan(entry), np.nan, np.arange(3) == entry) if column.levels else np.array([entry])

    return [
        (list(map(encode, row[:-1], table.columns)), None if np.isnan(row[-1]) else int(row[-1]))
        for row in table.values
    ]


def apart(one, other, power=1):
    return np.nan_to_num([np.sum(np.abs(a - b) ** power) / min(len(a), 2) for a, b in zip(one, other, strict=True)])


def by_similarity(model, train):
    levels, trials, found = len(train.target_levels), unpack(train), []
    attention, r = np.array(model.attention or [1 / 3] * 3), model.distance_power
    for now, (stimulus, _) in enumerate(trials):
        scores = []
        for level in range(levels):
            times = np.array([time for time in range(now) if trials[time][1] == level], int)
            memories, log_weights = [trials[time][0] for time in times], -model.decay * (now - 1 - times)
            if isinstance(model, Prototype) and len(times):
                stacks = (np.ma.masked_invalid(own) for own in map(np.array, zip(*memories, strict=True)))
                means = [np.ma.average(own, 0, np.exp(log_weights)).filled(np.nan) for own in stacks]
                memories, log_weights = [means], 0
            distances = np.array([(attention @ apart(stimulus, own, r)) ** (1 / r) for own in memories])
            logs = log_weights - model.specificity * distances**model.similarity_power
            with np.errstate(divide="ignore"):
                scores.append(logsumexp([*logs, np.log(model.background)]))
        scores = model.gamma * np.array(scores) if np.isfinite(scores).any() else np.zeros(levels)
        found.append(softmax(scores + np.log(model.bias or 1)))
    return np.array(found)


@each_study
@pytest.mark.parametrize("cls", [GCM, Prototype])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"attention": [0.7, 0.3, 0], "decay": 0.1, "gamma": 2.5, "distance_power": 2, "background": 0},
        {"distance_power": 1.5, "similarity_power": 2, "specificity": 8, "bias": "uneven"},
        {"specificity": 9000, "gamma": 0.001, "background": 0, "decay": 3},  # every similarity underflows
    ],
)
def test_the_gcm_and_the_prototype_model(cls, train, settings):
    model = cls(**settings | ({"bias": [1, 3, 2][: len(train.target_levels)]} if "bias" in settings else {}))
    np.testing.assert_allclose(chances(model, train), by_similarity(model, train), atol=1e-10)


def test_the_gcm_at_transfer_is_the_ratio_of_summed_similarities():
    train, test = binary_trials([[0, 0, 0], [1, 1, 1], [1, 1, 1]]), binary_trials([[0, 1, 1], [0, 0, 1]])
    model = GCM(specificity=2, attention=[0.75, 0.25], background=0)
    expected = [2 * np.exp(-1.5) / (2 * np.exp(-1.5) + np.exp(-0.5)), 2 * np.exp(-2) / (2 * np.exp(-2) + 1)]
    np.testing.assert_allclose(predicted(model, train, test), expected)


def by_alcove(model, train):
    """Both gradients are taken numerically from the squared error."""
    levels, trials = len(train.target_levels), unpack(train)
    nodes = list({repr(stimulus): stimulus for stimulus, _ in trials}.values())
    state = np.append(np.zeros(levels * len(nodes)), model.initial_attention or [1 / 3] * 3)
    rates, found = np.append(np.full(len(state) - 3, model.learning_rate), [model.attention_rate] * 3), []
    for stimulus, outcome in trials:
        gaps = np.array([apart(stimulus, node) for node in nodes])
        nudged = state + 1e-30j * np.eye(len(state))  # a complex step gives a derivative with no rounding
        activations = np.exp(-model.specificity * nudged[:, -3:] @ gaps.T)
        outputs = (nudged[:, :-3].reshape(len(state), levels, -1) * activations[:, None]).sum(2)
        now = outputs[0].real
        found.append(softmax(np.log(now.clip(0) + model.background) if model.background else model.phi * now))
        if outcome is not None:
            right = np.arange(levels) == outcome
            teachers = np.where(right, 1.0, model.wrong_teacher)
            teachers = np.where(right, now.clip(1), now.clip(None, model.wrong_teacher)) if model.humble else teachers
            steps = -rates * (((teachers - outputs) ** 2).sum(1) / 2).imag * 1e30
            steps[-3:] -= model.normalize * steps[-3:].mean()
            state = state + steps
            state[-3:] = state[-3:].clip(0) / (state[-3:].clip(0).sum() if model.normalize else 1)
    return np.array(found)


@each_study
@pytest.mark.parametrize(
    "settings",
    [
        {"initial_attention": [0.5, 0.2, 0.4]},
        {"humble": False},
        {"wrong_teacher": 0, "normalize": True, "background": 0.05, "attention_rate": 0.3},
    ],
)
def test_alcove_descends_the_gradient_of_its_error(train, settings):
    model = ALCOVE(**{"specificity": 4, "learning_rate": 0.12, "attention_rate": 0.05} | settings)
    np.testing.assert_allclose(chances(model, train), by_alcove(model, train), atol=1e-9)
    if train is STUDIES["binary"]:  # attention to a useless cue has met its floor
        assert min(solved(model, train).inner[f"attention[{place}]"].min() for place in range(3)) == 0


def by_sustain(model, train):
    levels, rate, tuning = len(train.target_levels), model.learning_rate, np.ones(3)
    positions, weights, found = [], [], []

    def compete(stimulus, shown):
        gaps = np.array([apart(stimulus, own) for own in positions])
        activations = np.exp(-tuning * gaps) @ (shown * tuning**model.focus) / (shown @ tuning**model.focus)
        winner = activations.round(13).argmax()
        return winner, activations[winner] ** (1 + model.competition) / (activations**model.competition).sum(), gaps

    for stimulus, outcome in unpack(train):
        shown, outputs = np.array([not np.isnan(own).any() for own in stimulus]), np.zeros(levels)
        if positions:
            winner, output, gaps = compete(stimulus, shown)
            outputs = weights[winner] * output
        found.append(softmax(model.consistency * outputs))
        if outcome is None:
            continue
        if np.delete(outputs, outcome).max() >= outputs[outcome]:
            positions, weights = [*positions, stimulus], [*weights, np.zeros(levels)]
            winner, output, gaps = compete(stimulus, shown)
        teachers = np.where(np.arange(levels) == outcome, outputs.clip(1), outputs.clip(None, 0))
        weights[winner] = weights[winner] + rate * (teachers - outputs) * output
        tuning = tuning + shown * rate * np.exp(-tuning * gaps[winner]) * (1 - tuning * gaps[winner])
        pairs = zip(positions[winner], stimulus, strict=True)
        positions[winner] = [
            new if np.isnan(old).any() else old + rate * np.nan_to_num(new - old) for old, new in pairs
        ]
    return np.array(found), len(positions)


@each_study
@pytest.mark.parametrize("settings", [{}, {"focus": 2, "competition": 6, "consistency": 3, "learning_rate": 0.4}])
def test_sustain(train, settings):
    posterior, (expected, clusters) = solved(SUSTAIN(**settings), train), by_sustain(SUSTAIN(**settings), train)
    np.testing.assert_allclose(np.exp(posterior.forecasts), expected, atol=1e-10)
    assert posterior.inner["clusters"][-1] == np.nansum(posterior.inner["recruited"]) == clusters > 3


@each_study
def test_pearce_hall(train):
    model, levels = PearceHall(learning_rate=0.8, associability_rate=0.4), len(train.target_levels)
    cues = np.nan_to_num([np.concatenate(stimulus) for stimulus, _ in unpack(train)])
    weights, alphas, expected = np.zeros((levels, cues.shape[1])), np.ones(cues.shape[1]), []
    for present, (_, outcome) in zip(cues, unpack(train), strict=True):
        values = 1 / levels + weights @ present
        expected.append(values.clip(0.01, 0.99) / values.clip(0.01, 0.99).sum())
        if outcome is not None:
            errors = np.eye(levels)[outcome] - values
            weights += np.outer(errors, 0.8 * alphas * present) / max(1, 0.8 * alphas @ present**2)
            alphas = np.where(present != 0, 0.6 * alphas + 0.4 * np.abs(errors).sum() / 2, alphas)
    np.testing.assert_allclose(chances(model, train), expected)


def test_pearce_hall_on_one_cue_by_hand():
    model = PearceHall(learning_rate=0.5, associability_rate=0.5, initial=0)
    inner = solved(model, binary_trials([[1, 1], [1, 1], [1, 0], [1, 0]])).inner
    assert inner["value"].tolist() == [0, 0.5, 0.75, 0.46875] and inner["associability"].tolist() == [1, 1, 0.75, 0.75]


def test_pearce_hall_with_fixed_associability_is_rescorla_wagner():
    one = solved(PearceHall(learning_rate=0.45, associability_rate=0, initial=0.2), STUDIES["binary"])
    other = solved(RescorlaWagner(learning_rate=0.45, initial=0.2), STUDIES["binary"])
    np.testing.assert_allclose(one.forecasts, other.forecasts)
    for name in ("value", "error"):
        np.testing.assert_allclose(one.inner[name], other.inner[name], atol=1e-12)


SIMILARITY = {"specificity": (1e-3, 1e5), "gamma": (1e-3, 1e3), "decay": (1e-4, 1e3), "background": (1e-320, 1e3)}
SIMILARITY |= {"distance_power": (0.1, 10), "similarity_power": (0.1, 10)}
WIDE = {
    GCM: SIMILARITY,
    Prototype: SIMILARITY,
    ALCOVE: {"specificity": (1e-3, 1e3), "phi": (1e-3, 1e3), "learning_rate": (1e-3, 50), "attention_rate": (1e-6, 50)},
    SUSTAIN: {"focus": (1e-3, 1e4), "competition": (1e-3, 1e4), "consistency": (1e-3, 1e4), "learning_rate": (1e-3, 1)},
    PearceHall: {"learning_rate": (1e-3, 1), "associability_rate": (1e-3, 1), "floor": (1e-9, 0.49)},
}


@pytest.mark.parametrize("cls", WIDE)
def test_forecasts_are_probabilities_over_wide_bounds(cls):
    rng, stretched = np.random.default_rng(0), mixed_trials(250, missing=0.3)
    stretched.values[:, 2] *= 1000
    batch = {name: np.exp(rng.uniform(*np.log(bounds), 100)) for name, bounds in WIDE[cls].items()}
    for train in (coin_trials(800), stretched):
        found = np.exp(cls().batch_forecasts(train, Inference(), list(batch))(batch))
        np.testing.assert_allclose(found.sum(2), 1)
        last = cls(**{name: values[-1] for name, values in batch.items()})
        np.testing.assert_allclose(found[-1], chances(last, train), atol=1e-12)


@pytest.mark.parametrize("cls", WIDE)
def test_labelled_images_are_learned(cls):
    rng, labels = np.random.default_rng(0), np.arange(36) % 3
    values = ((rng.random((3, 8, 8)) < 0.5)[labels] ^ (rng.random((36, 8, 8)) < 0.05)).astype(np.uint8)
    train, test = (Objects(values[own], labels=labels[own], categories=tuple("abc")) for own in np.s_[:33, 33:])
    assert predicted(cls(), train, test).min() > 0.45


@pytest.mark.parametrize(
    ("cls", "settings", "said"),
    [
        (GCM, {"attention": [1, 1]}, "model.attention has 2 numbers, and needs one for each of the 3 columns"),
        (Prototype, {"bias": [1, 1, 1]}, "model.bias has 3 numbers"),
        (GCM, {"bias": [0, 0]}, "model.bias must be above 0"),
        (ALCOVE, {"initial_attention": [1, -1, 1]}, "model.initial_attention must be a number of at least 0"),
        (SUSTAIN, {"learning_rate": 2}, "model.learning_rate must be a number from 0 to 1"),
    ],
)
def test_a_bad_setting_is_named(cls, settings, said):
    with pytest.raises(SettingError, match=said):
        cls(**settings).infer(STUDIES["binary"], Inference())


@pytest.mark.skipif(not CATLEARN.exists(), reason="THALI_TEST_DATA has no outputs of catlearn")
@pytest.mark.parametrize("name", ["alcove", "sustain"])
def test_catlearns_outputs_trial_by_trial(name):
    model = SUSTAIN() if name == "sustain" else ALCOVE(specificity=6, phi=2, attention_rate=0.1, learning_rate=0.07)
    for _, trials in pd.read_csv(CATLEARN).groupby("type"):
        found = chances(model, binary_trials(trials[["a", "b", "c", "category"]]))
        np.testing.assert_allclose(found[:, 1], trials[name], rtol=0, atol=1e-12)


@pytest.mark.skipif(not CATLEARN.exists(), reason="THALI_TEST_DATA has no learning curves of the six types")
@pytest.mark.slow
def test_alcove_at_the_published_values_follows_the_six_learning_curves():
    curves = pd.read_csv(CATLEARN.with_name("nosof94_curves.csv")).pivot(index="type", columns="block", values="error")
    rates = {"learning_rate": 0.179, "attention_rate": 0.409}
    model = ALCOVE(specificity=6.33, background=0.011, wrong_teacher=0, normalize=True, **rates)
    rng, errors = np.random.default_rng(0), np.zeros((6, 16))
    for row, rule in enumerate(["00001111", "11000011", "00100111", "00010111", "10000111", "01101001"]):
        for _ in range(30):
            order = np.concatenate([rng.permutation(size) % 8 for size in (8, 8, *[16] * 15)])
            labels = np.array(list(rule), int)[order]
            found = chances(model, binary_trials(np.column_stack([order >> 2, order >> 1 & 1, order & 1, labels])))
            errors[row] += found[np.arange(256), 1 - labels].reshape(16, 16).mean(1) / 30
    assert np.sqrt(((errors - curves.to_numpy()) ** 2).mean()) < 0.03

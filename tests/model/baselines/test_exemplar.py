import itertools
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from tests.support.montecarlo import assert_counts
from tests.support.objects import learn, predict, table
from thali.model import Column, Objects, SettingError
from thali.model.baselines import Exemplar, exemplar

NAN = np.nan
MIXED = (Column("a"), Column("b", "categorical", ("x", "y", "z")), Column("c"))
ROWS = [[0, 2, 1], [1, NAN, 0], [1, 0, NAN], [0, 0, 1]]
EVERY_ROW = list(itertools.product(range(2), range(3), range(2)))


def test_probabilities_sum_to_one_and_missing_cells_are_summed_out():
    model, train = Exemplar(1.3, 0.4, 0.2, [1, 0.5, 2]), table(ROWS, MIXED)
    chances = np.exp(predict(model, train, table(EVERY_ROW, MIXED))).reshape(2, 3, 2)
    assert chances.sum() == pytest.approx(1)
    assert np.exp(predict(model, train, table([[1, NAN, 0]], MIXED))) == pytest.approx(chances[1, :, 0].sum())


def test_labels_follow_the_generalized_context_model():
    rng = np.random.default_rng(0)
    images, items, labels = rng.integers(2, size=(9, 2, 3)), rng.integers(2, size=(4, 2, 3)), np.arange(9) % 3
    train = Objects(images, labels=labels, categories=("a", "b", "c"))
    similarity = np.exp(-0.7 * np.abs(items[:, None] - images).sum((2, 3)))
    found = predict(Exemplar(0.7, 1e-15), train, replace(train, values=items, labels=np.full(4, 2)))
    assert np.exp(found) == pytest.approx(similarity[:, labels == 2].sum(1) / similarity.sum(1))


def test_a_forecast_is_the_prediction_from_earlier_trials_alone():
    rows = np.random.default_rng(1).integers(2, size=(7, 3))
    model = Exemplar(1.5, 0.3, 0.4)
    forecasts = learn(model, table(rows, targets=(1,))).forecasts
    assert np.exp(forecasts[0]) == pytest.approx([0.5, 0.5])
    for t in range(1, 7):
        expected = predict(model, table(rows[:t], targets=(1,)), table(rows[t : t + 1], targets=(1,)))
        assert forecasts[t, rows[t, 1]] == pytest.approx(expected[0])


def test_held_out_cells_are_predicted_from_the_other_rows():
    model, others = Exemplar(), table([ROWS[0], *ROWS[2:]], MIXED)
    held_out = replace(table([[NAN, 2, NAN]], MIXED), extends=np.array([1]))
    whole, known = predict(model, others, table([[1, 2, 0], [1, NAN, 0]], MIXED))
    assert predict(model, table(ROWS, MIXED), held_out) == pytest.approx(whole - known)


def test_a_continuous_target_has_the_moments_of_its_density():
    columns = (Column("x", "continuous"), Column("y", "continuous"))
    model, train = Exemplar(3.0, 0.5), table([[0, 1], [1, 3], [2, NAN], [4, 2]], columns, (1,))
    y, step = np.linspace(-20, 24, 20_001, retstep=True)
    test = table([*([0.8, value] for value in y), [0.8, NAN]], columns, (1,))
    found = model.predict(train, [{}], test, True, np.random.default_rng(0))
    mass = np.exp(found.log_probability[0, :-1]) * step
    assert [mass.sum(), found.log_probability[0, -1]] == pytest.approx([1, 0], abs=1e-4)
    assert [found.mean[0, -1], found.sd[0, -1] ** 2] == pytest.approx([mass @ y, mass @ y**2 - (mass @ y) ** 2], 1e-3)


def test_simulated_objects_follow_the_predictions():
    model, rng = Exemplar(1.0, 0.5), np.random.default_rng(2)
    pairs = np.array([model.simulate((2, 2), rng).values for _ in range(2000)], int)
    expected = np.exp(predict(model, table([[0, 0]]), table([[0, 0], [0, 1], [1, 0], [1, 1]])))
    assert_counts(np.bincount((pairs[:, 0] ^ pairs[:, 1]) @ [2, 1]), len(pairs), expected)


def test_attention_must_fit_the_columns():
    with pytest.raises(SettingError, match=r"model\.attention has 3 weights.* 2 columns"):
        learn(Exemplar(attention=[1, 1, 1]), table(ROWS, MIXED, (2,)))


def learned_and_predicted(count):
    rows = np.random.default_rng(0).integers(2, size=(count, 3))
    train = replace(table(rows, MIXED), targets=(2,))
    model = Exemplar(decay=0.01)
    return learn(model, train).forecasts, predict(model, train, train)


def test_memory_grows_in_proportion_to_the_rows():
    peaks = []
    for count in (2000, 4000):
        tracemalloc.start()
        learned_and_predicted(count)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0] < 8 * 4000**2


def test_working_in_parts_changes_nothing(monkeypatch):
    whole = learned_and_predicted(50)
    monkeypatch.setattr(exemplar, "COMPARED_AT_ONCE", 7 * 50)
    for found, expected in zip(learned_and_predicted(50), whole, strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-12)

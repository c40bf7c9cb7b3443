"""Held-out observations and left-out items, against sums worked by hand and brute force."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.support.analysis.conditions import condition_of
from thali.analysis.summary.held_out import held_out_items, score
from thali.analysis.summary.leave_one_out import predict_each
from thali.core.objects import Column, Domain, Relation

NAN = np.nan


def test_the_baseline_uses_a_columns_training_cells_alone():
    columns = (Column("b", "binary"), Column("c", "categorical", ("x", "y", "z")), Column("r", "continuous"))
    train = np.array([[1, 0, 1], [1, NAN, 2], [NAN, 0, 6], [1, 1, NAN]])
    test = np.array([[1, 1, 1], [0, NAN, NAN], [NAN, 2, NAN], [NAN, NAN, 4]])
    fold = condition_of(
        train, (), test, tuple("oabc"), columns, extends=np.array([-1, 2, 1, 3]), held_out=3, fold_of="all"
    )
    items = held_out_items({"all_fold1": fold})
    density = stats.t.pdf(4, 2, 3, np.sqrt(7 * 4 / 3))
    assert np.exp(items["baseline"]).tolist() == pytest.approx([1 / 5, 1 / 6, density])
    assert items["item"].tolist() == ["a", "b", "c"] and items["unit"].tolist() == [2, 1, 3]


def test_the_baseline_of_a_link_is_its_relations_rate():
    train, test = np.array([[0, 0, 1, 1], [0, 1, 0, 1], [1, 0, 1, 0]]), np.array([[0, 0, 0, 0], [1, 1, 0, 0]])
    kinds = {"domains": (Domain("person", ("a", "b")),), "relations": (Relation("r", (0, 0)), Relation("s", (0, 0)))}
    items = held_out_items({"all": condition_of(train, (), test, ("x", "y"), held_out=2, **kinds)})
    assert np.exp(items["baseline"]).tolist() == pytest.approx([1 / 4, 2 / 3])


def test_differences_are_paired_and_their_errors_are_over_objects():
    outcome, unit = np.tile([1.0, 0, 0], 4), np.repeat(np.arange(4), 3)
    items = pd.DataFrame({"baseline": np.log(0.5), "outcome": outcome, "unit": unit})
    good = np.log(np.random.default_rng(0).uniform(0.6, 0.9, 12))
    found = score(np.array([good - 0.1, good, np.where(unit, 0, NAN), np.log1p(-np.exp(good))]), items)
    assert found["behind"][:2] == pytest.approx([0.1, 0]) and found["behind_se"][:2] == pytest.approx([0, 0])
    assert found["gain"][1] == pytest.approx(good.mean() - np.log(0.5))
    assert found["gain_se"][1] == pytest.approx(stats.sem(good.reshape(4, 3).mean(1)))
    assert found["auc"][[1, 3]].tolist() == [1, 0] and found["baseline_auc"] == 0.5
    assert np.isnan([found[name][2] for name in ("log_probability", "behind", "auc")]).all()


def test_leaving_out_matches_brute_force_in_any_batches():
    rng = np.random.default_rng(0)
    means = rng.normal(size=8)
    cells = pd.DataFrame(means + rng.normal(size=(30, 8)) * 0.7, index=np.arange(100, 130))
    found = predict_each([cells[:7], cells[7:]], means)
    for item in range(8):
        lines = {cell: stats.linregress(row.drop(item), np.delete(means, item)) for cell, row in cells.iterrows()}
        best = max(lines, key=lambda cell: lines[cell].rvalue)
        expected = lines[best].intercept + lines[best].slope * cells.loc[best, item]
        assert found.loc[item, ["cell", "predicted"]].tolist() == pytest.approx([best, expected])
    assert found["cell"].nunique() > 1


def test_an_items_own_mean_has_no_part_in_its_prediction():
    rng = np.random.default_rng(1)
    means, cells = rng.normal(size=8), pd.DataFrame(rng.normal(size=(500, 8)))
    before, after = (predict_each([cells], means + shift * np.eye(8)[0]) for shift in (0, 9))
    assert before.loc[0].equals(after.loc[0]) and not before.equals(after)

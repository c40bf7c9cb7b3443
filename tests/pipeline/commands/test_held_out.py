"""Held-out cells and left-out items through the command, with a model whose predictions are known."""

import numpy as np
import pandas as pd
import pytest

import thali
from tests.support.pipeline.helpers import COINS, write_study
from thali.pipeline.cli import main


def test_a_users_table_is_compared_over_all_its_folds(out, capsys):
    cells = np.random.default_rng(0).random((20, 3)) < [0.1, 0.9, 0.2]
    pd.DataFrame(cells.astype(int), columns=list("abc")).to_csv("mine.csv", index=False)
    model = ["model._target_=tests.support.toys.Marginals", "model.prior=1e9,1"]
    assert main(["run", "study=structure", "data.path=mine.csv", *model, "executor=local", f"out={out}"]) == 0
    table = thali.load(out).table("held_out")
    assert table["n_held_out"].tolist() == [60, 60] and table["log_probability"][0] == pytest.approx(np.log(0.5))
    assert table.loc[1, ["gain", "gain_se", "behind"]].tolist() == pytest.approx([0, 0, 0], abs=1e-9)
    assert table["behind"][0] == pytest.approx(-table["gain"][0])
    assert "On 60 held-out observations" in capsys.readouterr().out
    assert "Held-out prediction" in (out / "report.html").read_text("utf-8")


def test_a_run_predicts_each_mean_without_it_and_leaves_no_stale_table(toy, out, tmp_path, capsys):
    study = write_study(tmp_path / "rated", ("a", "b"), human="means.csv")
    rows = [f"{condition},{item},{mean}" for condition in "ab" for item, mean in enumerate([3, 1, 2])]
    (tmp_path / "rated" / "means.csv").write_text("\n".join(["condition,item,mean", *rows]))
    assert main(["run", *toy, study, COINS, "response.gamma=0.1,1", "executor=local"]) == 0
    table = thali.load(out).table("leave_one_out")
    assert table["mean"].tolist() == [3, 1, 2] * 2 and set(table["response.gamma"]) <= {0.1, 1}
    assert f"the line: Pearson {table['mean'].corr(table['predicted']):.3f}" in capsys.readouterr().out
    assert main(["run", *toy, "executor=local"]) == 0
    assert not (out / "summary" / "leave_one_out.parquet").exists()


@pytest.mark.parametrize("model", ["ibp", "crp_mixture"])
def test_a_shuffled_filter_predicts_each_hidden_entry_from_its_own_object(out, model):
    cells = np.repeat(np.eye(2, dtype=int), [5, 5], axis=0).repeat(12, axis=1)
    study = {"kind": "table", "data": pd.DataFrame(cells).add_prefix("f"), "table": {"hold_out": 0.1}}
    settings = {"sampler": "particle", "sampler.shuffle": True, "executor": "local"}
    found = thali.run(study=study, model=model, out=out, **settings).table("predictions")
    assert len(found) == 24 and (found["log_predictive"] > np.log(0.65)).all()

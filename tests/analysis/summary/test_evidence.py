"""The log evidence of chains and filters in the tables, the warnings and the report."""

import numpy as np
import pytest
from scipy.special import logsumexp

import thali
from tests.support.features import exact
from tests.support.pipeline.helpers import images, write_study
from thali.model.features import IBP
from thali.pipeline.cli import main


def run(tmp_path, *arguments, study=None):
    out = tmp_path / "run"
    assert main(["run", study or write_study(tmp_path, test=False), *arguments, "executor=local", f"out={out}"]) == 0
    return thali.load(out)


def test_cells_are_compared_by_the_chains_evidence(tmp_path):
    tiny = images(0, 3)[:, :1, :3]
    np.save(tmp_path / "tiny.npy", tiny)
    (tmp_path / "study.yaml").write_text("conditions: {a: {train: tiny.npy}}", encoding="utf-8")
    settings = "model=ibp", "model.theta=0.05,0.5", "model.lam=0.8", "sampler.sweeps=200", "sampler.evidence=2000"
    results = run(tmp_path, *settings, "sampler.passes=2", study=f"study={tmp_path / 'study.yaml'}")
    table, right = results.table("evidence"), np.log([exact.evidence(IBP(theta=t, lam=0.8), tiny) for t in (0.05, 0.5)])
    assert table["log_evidence"].to_numpy() == pytest.approx(right, abs=0.5)
    assert table["behind"].to_numpy() == pytest.approx(right.max() - right, abs=0.7)
    assert table["doubt"].isna().all() and results.table("cells")["evidence_doubt"].isna().all()
    assert results.table("chains")[["replicas", "passes"]].drop_duplicates().to_numpy().tolist() == [[1, 2]]
    assert "Behind the best" in (tmp_path / "run" / "report.html").read_text(encoding="utf-8")


def test_a_hasty_chains_error_includes_half_its_gap(tmp_path, capsys):
    settings = "model=tibp", "sampler=gibbs", "sampler.init=search", "sampler.sweeps=5", "sampler.evidence=1"
    results = run(tmp_path, *settings, "predict.draws=1", "control=none", study="study=bars")
    rows = results.table("posterior").set_index(["quantity", "condition"])
    assert (rows.loc["log_evidence", "mcse"] > rows.loc["log_evidence_gap", "mean"] / 2).all()
    assert set(rows.loc["log_evidence", "doubt"]) == {"wide gap"}
    assert "Raise `sampler.evidence`" in "".join(capsys.readouterr())


def test_a_filter_is_doubted_where_its_weights_collapse_and_only_there(tmp_path, capsys):
    settings = "model=ibp", "model.epsilon=0.3", "model.lam=0.3", "sampler=particle", "sampler.particles=3,500"
    results = run(tmp_path, *settings)
    assert results.table("cells")["evidence_doubt"].fillna("").tolist() == ["few effective particles", ""]
    assert "(cell 0), a filter's log evidence may be far too low" in "".join(capsys.readouterr())
    steps, rows = results.table("steps"), results.table("posterior").query("quantity == 'log_evidence'")
    last = steps[steps["step"] == steps["step"].max()].groupby("cell")["log_evidence"]
    assert rows["mean"].tolist() == pytest.approx(last.agg(lambda logs: logsumexp(logs, b=1 / len(logs))).tolist())


@pytest.mark.parametrize(
    ("settings", "changed", "who"),
    [
        (["sampler.evidence=1"], {}, "Each chain"),
        (["sampler.evidence=0,1"], {}, "Of the 4 chains, 2"),
        (["sampler.evidence=0,1", "sampler=gibbs,particle", "sampler.particles=5"], {}, "Of the 4 chains, 2"),
        (["sampler.evidence=1"], {"sampler.evidence": 0}, "Each chain, not counting any that served only an effect,"),
        ([], {}, None),
    ],
)
def test_the_methods_say_which_chains_estimated_it(tmp_path, settings, changed, who):
    side = {"condition": "a", "quantity": "n_features"}
    more = {"effects": {"more": {"greater": side, "than": side | {"with": changed}}}} if changed else {}
    study = write_study(tmp_path, test=False, **more)
    text = run(tmp_path, "model=ibp", "sampler.sweeps=10", "chains=2", "control=none", *settings, study=study).methods()
    assert f". {who} estimated the log evidence" in text if who else "log evidence" not in text

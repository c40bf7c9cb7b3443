"""The published sweep on the bars: every chain starts empty, learns one feature, and stays there."""

import pytest
from bs4 import BeautifulSoup

import thali

BARS = {"study": "bars", "model": "tibp", "model.theta": 0.4, "response.gamma": 0.05, "sampler.sweeps": 300}


def features_after_separate(results):
    return results.table("posterior").query("condition == 'separate' and quantity == 'n_features'")["mean"].item()


@pytest.mark.slow
@pytest.mark.parametrize(("prior", "verdict"), [(None, "frozen"), ([1, 1], "same start")])
def test_chains_that_share_a_minor_mode_support_no_effect(tmp_path, capsys, prior, verdict):
    settings = BARS | {"model.alpha_prior": prior, "executor": "local"}
    stuck = thali.run(settings, sampler="gibbs", out=tmp_path / "gibbs")
    printed = capsys.readouterr()
    cell, effects = stuck.table("cells").iloc[0], stuck.table("effects").set_index("effect")
    assert cell.verdict == verdict and not cell.max_r_hat > 1.05 and not cell.min_ess_bulk < 100
    assert effects.low["separate_bars_recombine"] > 0
    assert effects.holds.isna().all() and (effects.reason == verdict).all()
    assert f"separate_bars_recombine: 0 of 1; not judged in 1 ({verdict})" in printed.out
    assert f"the verdict is “{verdict}”" in printed.err and "`sampler.init" in printed.err
    section = BeautifulSoup(stuck.report.read_text("utf-8"), "html.parser").select_one("#effects").get_text(" ")
    assert section.count(verdict) == 4

    mixing = thali.run(settings, out=tmp_path / "mcmc")
    assert features_after_separate(stuck) == 1 and features_after_separate(mixing) > 1.5

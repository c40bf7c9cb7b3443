"""The response rules beyond Luce's, against their formulas."""

import numpy as np
import pytest

import thali
from tests.support.pipeline.helpers import images
from thali.analysis.inputs import Response
from thali.analysis.response import Luce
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

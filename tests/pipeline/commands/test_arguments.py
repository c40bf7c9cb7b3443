"""Arguments through the command. The strengths are made up, except where the real files are at hand."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import thali
from tests.support.pipeline.helpers import prepare, real_file
from thali.pipeline.cli import main

NAMES = ["ash", "<b>elm</b>", "oak", "yew", "$fir$"]


@pytest.fixture
def study(out):
    rng = np.random.default_rng(0)
    pd.DataFrame(rng.integers(2, size=(5, 30)), pd.Index(NAMES, name="name")).add_prefix("f").to_csv("trees.csv")
    pairs = ["; ".join(pair) for pair in itertools.combinations(NAMES[1:], 2)]
    rows = pd.DataFrame({"premises": pairs * 2, "conclusion": ["ash"] * 6 + ["all"] * 6, "strength": rng.random(12)})
    rows.to_csv("arguments.csv", index=False)
    Path("mine.yaml").write_text("kind: table\ndata: trees.csv\narguments: arguments.csv\n")
    return ["study=mine.yaml", "executor=local", f"out={out}"]


@pytest.mark.slow
def test_each_kind_is_scored_apart_and_the_run_reopens(study, out, capsys):
    assert main(["run", *study, "model=covariance,similarity_coverage"]) == 0
    printed, first = capsys.readouterr().out, thali.load(out).table("argument_fit")
    people = pd.read_csv("arguments.csv")["strength"].to_numpy().reshape(2, 6)
    Path("arguments.csv").unlink()
    assert main(["report", f"out={out}"]) == 0
    results = thali.load(out)
    predictions, fit = results.table("predictions"), results.table("argument_fit")
    pd.testing.assert_frame_equal(fit, first)
    np.testing.assert_allclose(predictions["predicted"], np.exp(predictions["log_predictive"]))
    strengths = predictions["predicted"].to_numpy().reshape(2, 2, 6)
    expected = np.array(
        [[np.corrcoef(own, rated)[0, 1] for own, rated in zip(cell, people, strict=True)] for cell in strengths]
    )
    assert fit["arguments"].tolist() == ["specific", "general"] * 2
    np.testing.assert_allclose(fit["pearson_r"], expected.ravel())
    best_first = [f"{r:.3f}" for r in expected[np.argsort(-expected.mean(1))].ravel()]
    assert [word for word in printed.split() if word in best_first] == best_first
    page = (out / "report.html").read_text("utf-8")
    assert 'data-figure="arguments_against_people"' in page and "separately for each condition" in page
    assert "&lt;b&gt;elm&lt;/b&gt; + oak -&gt; ash" in page and "<b>elm" not in page


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("model=covariance,exemplar", "the model exemplar cannot judge arguments"),
        ("model=crp_mixture sampler=particle predict.each_object=true", "cannot be combined with arguments"),
        ("model=covariance data.keep.name=[ash,oak]", "row 2, column 'premises': '<b>elm</b>' names no entity"),
    ],
)
def test_refusals_come_before_any_work(study, out, capsys, words, said):
    assert main(["run", *study, *words.split()]) == 2
    assert said in capsys.readouterr().err and not out.exists()


def test_a_fit_warns_that_it_pools_the_kinds(study):
    words = ["fit", *study, "model=similarity_coverage", "fit.parameters.model.similarity_weight=linear(0,1)"]
    assert main(words) == 0
    assert "scored together" in (Path(study[-1].removeprefix("out=")) / "report.html").read_text("utf-8")


def test_oshersons_files_are_read_as_they_are(tmp_path):
    path = real_file("induction", tmp_path)
    study = prepare("study=induction", "model=covariance", f"data.path={path}").study
    numbered = np.loadtxt(path.parent / "premisenumbering.txt", str, delimiter=",", skiprows=1)[:, 1]
    stimuli = study.conditions["mammals"]
    number = np.array(
        [next(n for n, short in enumerate(numbered, 1) if name.startswith(short)) for name in stimuli.train.names]
    )
    specific, general = (np.loadtxt(path.parent / f"{kind}arguments.txt") for kind in ("specific", "general"))
    expected = [(set(row[:2]), {row[2]}) for row in specific] + [(set(row[:3]), set(range(1, 11))) for row in general]
    assert [(set(number[own[0]]), set(number[own[2]])) for own in stimuli.test.values] == expected
    assert study.human["mean"].tolist() == [*specific[:, 3], *general[:, 3]] and stimuli.train.values.shape == (10, 85)

"""The shipped fit to figures in pixels, on made-up files of its layout, and its study on the real ones."""

import ast
import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import thali
from tests.support.pipeline.helpers import stored
from thali.analysis.fitting.tables import FIT_TABLES
from thali.pipeline.cli import main
from thali.pipeline.study import HumanSource, TableSource, load_study

CODES = ["A+0", "A+90", "B+0", "AB1+0"]
PRIMS = ["[0, 1, 2, 3]", "[3, 2, 1, 0]"]
MARKUP = "<b>"


def made_up(folder):
    """Two training sets. Each person says yes to the example and its turned copy, and no to the rest."""
    rng = np.random.default_rng(0)
    images = np.pad(rng.integers(1, 10, (2, 4, 3, 3)) * (rng.random((2, 4, 3, 3)) < 0.6), [(0, 0)] * 2 + [(1, 2)] * 2)
    images[:, 1] = np.rot90(images[:, 0], axes=(1, 2))
    np.savez(folder / "figures.npz", images=images.reshape(8, 6, 6), prims=np.repeat(PRIMS, 4), code=CODES * 2)
    rows = [
        (person, seed, MARKUP, "['A+0', 'A+0']", code, int(code in CODES[:2]), prims)
        for person in range(3)
        for seed, prims in enumerate(PRIMS)
        for code in CODES
    ]
    columns = ["PID", "seed_id", "zoo_id", "zoo_type", "test_type", "response", "prims"]
    pd.DataFrame(rows, columns=columns).to_csv(folder / "people.csv", index=False)
    return images > 0, [f"human.path={folder / 'people.csv'}", f"data.path={folder / 'figures.npz'}"]


@pytest.mark.slow
def test_shards_give_what_one_job_gives_and_the_report_has_the_pictures(out, tmp_path):
    images, files = made_up(tmp_path)
    short = ["chains=2", "fit.points=4", "fit.draws=100", "fit.folds=2", "executor=local"]
    words = ["fit", "experiment=alien_pixels", *files, *short]
    assert main([*words, f"out={out}", "shard=1/2"]) == 0 and thali.status(out).missing
    assert main([*words, f"out={out}", "shard=2/2"]) == 0 and not thali.status(out).missing
    assert main([*words, f"out={out}", "shard=last"]) == main([*words, "out=whole"]) == 0
    sharded, whole = thali.load(out), thali.load("whole")
    assert repr(stored(out)) == repr(stored(tmp_path / "whole"))
    for name in FIT_TABLES:
        pd.testing.assert_frame_equal(sharded.table(name), whole.table(name), check_exact=True)

    models = whole.table("models").set_index("model")
    assert models["method"].to_dict() == {"tibp": "emulated", "exemplar": "exact"}
    assert (models["held_out_log_likelihood"] > models["chance"]).all()
    # Two copies of one figure are best explained by that figure, as one feature.
    features = whole.table("fitted_features")
    assert features["n_owners"].tolist() == [2, 2]
    assert np.array_equal(np.stack(features["image"]).sum(1), images[:, 0].sum((1, 2)))

    page = (out / "report.html").read_text("utf-8")
    [section] = re.findall(r'<section id="fit_pictures">.*?</section>', page, re.DOTALL)
    assert section.count('class="pixels"') == 2 * (2 + 1 + 4) and MARKUP not in section
    assert re.findall(r"<figcaption>\S+\npeople (\S+)\n", section) == ["1.00", "1.00", "0.00", "0.00"] * 2
    assert {"stimuli-b_0", "stimuli-b_1"} <= set(whole.figures())


@pytest.mark.slow
@pytest.mark.skipif("THALI_TEST_DATA" not in os.environ, reason="THALI_TEST_DATA is not set")
def test_every_real_judgement_has_its_own_figures(request):
    folder = request.config.invocation_params.dir / Path(os.environ["THALI_TEST_DATA"]) / "alien_figures"
    people, figures = folder / "human_data_categorization_exp.csv", folder / "figures_28x28.npz"
    study, rows = load_study("alien_pixels", HumanSource(str(people)), TableSource(str(figures))), pd.read_csv(people)
    with np.load(figures) as arrays:
        images = dict(zip(zip(arrays["prims"], arrays["code"], strict=True), arrays["images"] > 0, strict=True))
    assert (len(study.conditions), study.human["participant"].nunique()) == (155, 91)
    assert study.human["response"].tolist() == rows["response"].tolist()
    paired = rows.join(study.human[["condition", "item"]]).drop(columns=["PID", "response"]).drop_duplicates()
    for row in paired.itertuples():
        own = study.conditions[row.condition]
        assert np.array_equal(own.train.values, [images[row.prims, code] for code in ast.literal_eval(row.zoo_type)])
        assert np.array_equal(own.test.values[own.test.names.index(row.item)], images[row.prims, row.test_type])

"""Structural forms through the command: their tables, their warning and their pictures."""

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import thali
from tests.support.pipeline.helpers import prepare
from tests.support.study_files import refusal
from thali.analysis.report.graphs import draw_graph
from thali.model.forms.graph import FORMS, TREE, used_edges
from thali.model.forms.prior import draw_graph as draw_structure
from thali.model.forms.prior import list_shapes
from thali.pipeline.cli import main

NAMES = ["red", "<b>orange</b>", "$yellow$", "sea green", "blue", "violet"]


def test_a_circle_of_similarities_is_a_ring(out, tmp_path, capsys):
    steps = np.subtract.outer(range(6), range(6))
    pd.DataFrame(np.cosh(0.7 * (3 - steps % 6)), NAMES, NAMES).to_csv(tmp_path / "hues.csv")
    (tmp_path / "study.yaml").write_text("kind: similarity\ndata: hues.csv\n")
    words = [f"study={tmp_path / 'study.yaml'}", "model=forms", "sampler.sweeps=30", "chains=2", "executor=local"]
    assert main(["run", *words, f"out={out}"]) == 0
    assert "The form of all:" in capsys.readouterr().out
    results = thali.load(out)
    forms, quantities = results.table("forms").set_index("form"), results.table("posterior").set_index("quantity")
    assert forms["probability"].to_dict() == {form: quantities["mean"][f"form {form}"] for form in FORMS}
    assert forms["probability"].sum() == pytest.approx(1) and forms["probability"]["ring"] > 0.9
    graphs = results.table("graphs").set_index("form")
    assert set(graphs.index) == set(FORMS) and graphs["log_joint"].idxmax() == "ring"
    assert set(np.diff(graphs["clusters"]["ring"]) % 6) in ({1}, {5})
    section = BeautifulSoup((out / "report.html").read_text("utf-8"), "html.parser").select_one("#forms")
    assert section.select("figure h4")[0].text == "The best ring" and len(section.select("img")) == 6


@pytest.mark.parametrize(("entities", "theta"), [(3, 0.001), (3, 1.0), (40, 0.3)])
def test_every_entity_is_named_once_in_every_picture(entities, theta):
    rng, names = np.random.default_rng(0), [f"<{i}>" for i in range(entities)]
    for shape in {shape.form: shape for shape in reversed(list_shapes(entities))}.values():
        graph = draw_structure(shape, entities, theta, 0.4, rng)
        (ends, lengths), rows = used_edges(graph), 0 if shape.form == TREE else shape.rows
        row = {"form": FORMS[shape.form], "clusters": graph.cluster, "lengths": lengths, "rows": rows}
        figure = draw_graph(row | {"sources": ends[:, 0], "targets": ends[:, 1]}, names)
        written = " ".join(text.get_text() for text in figure.axes[0].texts)
        assert [written.count(name) for name in names] == [1] * entities


@pytest.mark.parametrize(("objects", "has_forms"), [(5, True), (201, False)])
def test_the_structure_experiment_leaves_forms_out_of_a_table_that_is_too_large(tmp_path, objects, has_forms):
    pd.DataFrame(np.random.default_rng(0).integers(2, size=(objects, 4))).add_prefix("f").to_csv("t.csv", index=False)
    session = prepare("experiment=structure", "data.path=t.csv")
    assert [cell["model"] for cell in session.plan.cells][2:] == ["ibp", "forms"][: 1 + has_forms]
    assert any("Left out forms" in note for note in session.study.notes) != has_forms
    if not has_forms:
        assert "3 to 200" in refusal(prepare, "experiment=structure", "data.path=t.csv", "model=ibp,forms")


@pytest.mark.parametrize("model", ["forms", "covariance"])
def test_a_column_on_another_scale_is_warned_of_before_any_work(tmp_path, capsys, model):
    rng = np.random.default_rng(0)
    features = pd.DataFrame(rng.integers(2, size=(6, 30)), NAMES).add_prefix("f")
    (tmp_path / "s.yaml").write_text("kind: table\ndata: t.csv\narguments: [{premises: red, conclusion: blue}]\n")

    def warnings(table):
        table.to_csv(tmp_path / "t.csv", index_label="name")
        assert main(["plan", f"study={tmp_path / 's.yaml'}", f"model={model}", "sampler.sweeps=2"]) == 0
        return capsys.readouterr().err

    assert "Warning" not in warnings(features.assign(shade=rng.random(6)))
    assert f"model={model} puts all columns on one scale, so 'grams'" in warnings(
        features.assign(grams=30 * rng.random(6))
    )
    assert "'Nr' only numbers the rows" in warnings(features.assign(Nr=range(1, 7)))

import base64
import html
import json
import os
import re
import shutil
import subprocess
from functools import cache
from xml.etree import ElementTree

import numpy as np
import pytest

from tests.support.analysis.scenarios import MARKUP, SCENARIOS
from tests.support.analysis.structures import STRUCTURES
from thali.analysis.report import render_report
from thali.analysis.report.canvas import chart_style
from thali.analysis.report.cost import accuracy_and_cost
from thali.analysis.report.matrices import MatrixAxis
from thali.analysis.report.pictures import centred
from thali.analysis.report.trees import label_homes

SECTIONS = {
    "sweep": "stimuli fit learned effects grid predictions sampling settings",
    "samplers": "stimuli fit learned grid cost predictions sampling settings",
    "markup": "stimuli fit learned effects grid predictions sampling settings",
    "large_grid": "stimuli learned grid sampling settings",
    "impossible_item": "stimuli fit effects predictions sampling settings",
    "no_people": "stimuli learned effects predictions sampling settings",
    "one_object_no_features": "stimuli learned sampling settings",
    "all_failed": "stimuli settings",
    **dict.fromkeys(["several_models", "trials", "blocks", "function"], "stimuli structure sampling settings"),
    "grey_images": "stimuli learned structure sampling settings",
    "swept_effect": "stimuli effects grid sampling settings",
}
INSPECTOR = """<!doctype html><body>{frames}<script>
onload = () => document.body.textContent = JSON.stringify([...document.querySelectorAll("iframe")].map(frame => {{
  const page = frame.contentDocument, images = [...page.images];
  return {{
    title: page.querySelector("h1").textContent,
    images: images.length,
    broken: images.filter(image => !image.naturalWidth).length,
    scripts: page.scripts.length,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    lost_links: [...page.links].filter(link => !page.querySelector(link.hash)).length,
  }};
}}))
</script>"""


@cache
def report(name):
    return render_report((SCENARIOS | STRUCTURES)[name]())


def words(page):
    return " ".join(html.unescape(re.sub(r"<style>.*?</style>|<[^>]*>", " ", page, flags=re.S)).split())


def chart_labels(page):
    charts = [base64.b64decode(data) for data in re.findall(r"data:image/svg\+xml;base64,([^\"]*)", page)]
    return {text.strip() for chart in charts for text in ElementTree.fromstring(chart).itertext()}


@pytest.mark.parametrize("name", SECTIONS)
def test_a_report_has_the_sections_that_its_run_can_fill(name):
    page = report(name)
    assert re.findall(r'<section id="(\w+)"', page) == SECTIONS[name].split()
    assert not re.search(r"\b(nan|None|NaN)\b|<NA>", words(page))
    assert all(target.startswith(("data:", "#")) for target in re.findall(r'(?:src|href)="([^"]*)', page))
    assert len(page) < 500_000


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("several_models", {"view 1", "view 2", "2: o0, o2", "6 objects, 100%"}),
        ("trials", {"tone", "cluster", "forecast of shock = 1"}),
        ("blocks", {"activates", "glows", "calls, term x", "calls, term y"}),
        ("function", {"dose", "effect", "model"}),
        ("swept_effect", {"sampler.particles", "1000", "model.theta=0.2"}),
    ],
)
def test_pictures_follow_from_what_is_stored(name, labels):
    assert labels <= chart_labels(report(name))


def test_a_compound_effect_is_spelled_out_by_its_weakest_comparison():
    assert "The weakest of 2 comparisons: n_features − 2.5 > 0" in words(report("swept_effect"))


def test_a_matrix_is_sorted_by_cluster_with_the_largest_first():
    assert MatrixAxis("abcde", np.array([7, 2, 7, 0, 7])).order.tolist() == [0, 2, 4, 3, 1]


def test_a_label_stands_at_the_deepest_node_that_holds_most_of_its_objects():
    paths = np.array([[0, 0]] * 4 + [[0, 1], [1, 0]])
    labelled = {"dog": np.arange(5), "animal": np.array([0, 4]), "thing": np.array([0, 5]), "unused": np.arange(0)}
    assert label_homes(paths, labelled) == {(0, 0): ["dog"], (0,): ["animal"], (): ["thing"]}


def test_the_best_cell_stands_beside_the_published_one():
    text = words(report("sweep"))
    assert "Best cell cell 2 · model.alpha=0.5 model.theta=0.4" in text
    assert "Published cell cell 0 · model.alpha=0.5 model.theta=0.1" in text
    assert "chosen on the same data that it is scored on" in text
    assert "The published Spearman ρ is 0.85." in text


def test_the_heat_map_puts_each_cell_at_its_values():
    table = re.search(r"<h4>Pearson r</h4>(.*?)</table>", report("sweep"), re.S)[1]
    r = [f"{value:.2f}" for value in SCENARIOS["sweep"]().table("fit", None).pearson_r]
    assert words(table).split() == ["model.theta", "0.1", "0.2", "0.4", "model.", "alpha", "0.5", *r[:3], "1", *r[3:]]


def test_warnings_are_in_plain_words():
    assert "the verdict is “too short”: there are too few independent draws to judge" in words(report("large_grid"))
    assert "with <code>extend.most_sweeps</code>, or raise <code>sampler.sweeps</code>" in report("large_grid")
    assert "of 8 tasks, 4 failed and 4 did not run" in words(report("all_failed"))
    assert 'id="warnings"' not in report("sweep")


def test_a_filter_is_drawn_even_if_a_chain_fits_best():
    assert "Costliest filter cell 2" in words(report("samplers"))
    assert {"effective particles", "objects seen", "response"} <= chart_labels(report("samplers"))


def test_users_text_stays_text():
    page = report("markup")
    assert "<script" not in page
    assert "<b>no good" not in page
    assert "ValueError: <b>no good</b>" in words(page)
    assert {"_b", "007"} <= chart_labels(page)
    assert any(label.startswith("<script>") for label in chart_labels(page))


def test_accuracy_is_measured_from_the_converged_cell_of_the_same_model():
    run = SCENARIOS["samplers"]()
    with chart_style():
        cost = accuracy_and_cost(run, run.table("cells", None), anchor=0)
    assert cost["reference"] == 3
    assert list(cost["measures"]) == ["log_evidence", "log_joint", "distance", "pearson_r"]
    np.testing.assert_allclose(
        [row["distance"] for row in cost["rows"]], np.array([2, 1, 0, 0]) * 0.2 * 2**0.5, atol=0.02
    )


@pytest.mark.parametrize("framed", [False, True])
def test_a_shifted_feature_is_drawn_centred(framed):
    feature = np.zeros((10, 15))
    feature[1:9, [6, 8]] = 1
    feature[[0, 9]] = framed
    feature[0] *= 0.8
    train = np.array([np.roll(feature > 0, shift, 1) for shift in (4, -3)])
    for shift in np.ndindex(feature.shape):
        assert np.array_equal(centred(np.roll(feature, shift, (0, 1)), train, "both"), feature)
    assert np.array_equal(centred(train[1], train, "vertical"), train[1])


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_reports_in_a_browser(tmp_path):
    for name in SCENARIOS:
        (tmp_path / f"{name}.html").write_text(report(name), encoding="utf-8")
    shown = [(name, width) for name in SCENARIOS for width in (420, 1200)]
    frames = "".join(f'<iframe src="{name}.html" width="{width}"></iframe>' for name, width in shown)
    (tmp_path / "inspector.html").write_text(INSPECTOR.format(frames=frames))
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND"]
    flags += ["--allow-file-access-from-files", f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"]
    flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = ["chromium", *flags, (tmp_path / "inspector.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=300).stdout
    seen = json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom, re.S)[1]))
    assert seen == [
        {
            "title": MARKUP if name == "markup" else "made up",
            "images": report(name).count("<img "),
            **dict.fromkeys(["broken", "scripts", "overflow", "lost_links"], 0),
        }
        for name, _ in shown
    ]

"""The manual's examples, run as they are written."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import thali
from tests.support.pipeline import helpers
from tests.support.repository import ROOT

DOCS = ROOT / "docs"


def blocks(page):
    """Each one's language and text. The commands that install Thali are left to the tests of packaging."""
    text = re.sub(r"(?s)<!-- install -->\n```.*?```", "", page.read_text("utf-8"))
    return re.findall(r"(?ms)^```(\w+)\n(.*?)^```", text)


def as_script(page):
    """A block that starts with a file's name in a comment is saved as that file."""
    for language, text in blocks(page):
        if language == "sh":
            yield text
        elif name := re.match(r"# (\S+\.\w+)\n", text):
            yield f"printf %s {shlex.quote(text)} > {name[1]}\n"


def follow(page, folder):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    options = {"cwd": folder, "env": os.environ | {"PATH": path}, "stdout": subprocess.PIPE, "text": True}
    done = subprocess.run(["bash", "-ec", "".join(as_script(page))], stderr=subprocess.STDOUT, **options)
    assert done.returncode == 0, done.stdout
    return done.stdout


@pytest.mark.slow
@pytest.mark.isolated("bash")
def test_the_tutorial_prints_what_it_shows(tmp_path):
    shutil.copytree(DOCS / "tutorial", tmp_path / "docs/tutorial")
    printed = follow(DOCS / "tutorial.md", tmp_path)
    shown = [text.strip() for language, text in blocks(DOCS / "tutorial.md") if language == "text"]
    assert len(shown) > 3 and [text for text in shown if text not in printed] == []
    results = thali.load(tmp_path / "runs/tutorial/comparison")
    assert results.table("models")["n_best"].tolist() == [18, 2] and (results.out / "csv/estimates.csv").exists()


@pytest.mark.slow
@pytest.mark.isolated("bash")
def test_the_guides_model_is_swept_and_fitted(tmp_path):
    printed = follow(DOCS / "guide/own-model.md", tmp_path)
    methods = [task["method"] for task in helpers.stored(tmp_path / "runs/coins")["tasks"]]
    assert "Best 3 cells" in printed and sorted(methods) == ["chain"] * 24 + ["exact"] * 2  # the last are the control's
    assert set(thali.load(tmp_path / "runs/delta").table("inner")["name"]) == {"error"}
    assert "model.rate" in set(thali.load(tmp_path / "runs/delta-fit").table("estimates")["parameter"])
    assert "model.alpha" in set(thali.load(tmp_path / "runs/coins-fit").table("estimates")["parameter"])


def test_the_guides_model_stays_finite_at_a_small_alpha():
    example = {}
    exec(next(text for _, text in blocks(DOCS / "guide/own-model.md") if text.startswith("# model.py")), example)
    kernel = example["CoinKernel"](0.01, np.ones((3, 5, 5)))
    assert np.isfinite(kernel.measure(kernel.sweep({}, 1.0, np.random.default_rng(0)))["log_joint"])

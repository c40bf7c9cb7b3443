"""Figures, LaTeX and methods, from a run's folder."""

import html
import re
import shutil
from dataclasses import replace

import pytest

import thali
from tests.support.fitting.studies import DELTA, learners
from tests.support.pipeline import helpers
from tests.support.repository import ROOT
from thali.pipeline.cli import main
from thali.pipeline.commands.figures import figures
from thali.pipeline.commands.latex import latex
from thali.pipeline.commands.methods import methods
from thali.pipeline.errors import InputError
from thali.pipeline.store.folder import Store
from thali.pipeline.store.manifest import load_manifest, save_manifest

LOCAL = "executor=local"
RELEASED = {
    "bars": ("training-separate", "fit", "2 chains of 60 sweeps .* first 12 sweeps .* gamma = 0.05"),
    "renewal": ("forecasts-cell_1-renewal", "effects", r"particle filter \(.*particles = 1 or 20\)"),
    "coins": ("grid-pearson_r", "posterior", "one of our own, coins.Coins, with alpha = 1 or 2"),
    "fit_exemplar": ("estimates-exemplar", "models", "192 responses by 4 participants.* interpolated between 16"),
    "fit_filter": ("search-crp_mixture", "group_estimates", r"alpha \(log-uniform from 0.3 to 10\)"),
    "recover": ("recovery-exemplar", "recovery_summary", "6 participants, who gave 48 responses each"),
    "sensitivity": ("sobol", "sobol", "from 8 base samples"),
}


@pytest.fixture
def released(tmp_path):
    shutil.unpack_archive(ROOT / "tests" / "released" / "folders" / "runs.zip", tmp_path)
    return tmp_path / "runs"


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_the_report_has_the_same(out):
    page = (out / "report.html").read_text("utf-8")
    assert page.count("<img ") == len(re.findall("<img [^>]*data-figure=", page)) > 0
    assert set(re.findall('data-figure="([^"]*)"', page)) == set(figures(out))
    assert methods(out).splitlines()[0] in html.unescape(page)


@pytest.mark.parametrize("name", ["bars", "fit_exemplar", "recover", "sensitivity"])
def test_a_released_folder_gives_all_three_and_is_left_as_it_is(released, name, capsys):
    out, (figure, table, sentence) = released / name, RELEASED[name]
    before = contents(out)
    assert figures(out)[figure].axes and r"\toprule" in latex(out)[table] and re.search(sentence, methods(out))
    assert contents(out) == before and capsys.readouterr() == ("", "")


@pytest.mark.slow
@pytest.mark.parametrize("name", RELEASED)
def test_every_picture_of_each_kind_of_report_is_exported(released, name):
    out, (figure, table, sentence) = released / name, RELEASED[name]
    thali.export(out)
    assert {f"figures/{figure}.pdf", f"latex/{table}.tex"} <= set(contents(out))
    assert re.search(sentence, (out / "methods" / "methods.txt").read_text("utf-8"))
    thali.report(out)
    assert_the_report_has_the_same(out)
    assert {path.stem for path in out.glob("figures/*.png")} == set(figures(out))


def test_a_fit_is_described_as_it_was_made(tmp_path, out):
    models = {"$a$ <b>": {"model._target_": DELTA, "model.rate": "linear(0.05, 0.9) ~ beta(2, 3)", "model.lag": 2}}
    fixed = {f"response.{name}": value for name, value in {"intercept": 0, "slope": 100, "lapse": 0}.items()}
    settings = {"models": models, "parameters": fixed, "scale": [0, 100], "draws": 100, "group": False}
    results = thali.fit({"fit": settings}, study=learners(tmp_path / "study", 20), seed=7, executor="local", out=out)
    assert_the_report_has_the_same(out)
    paragraph = methods(out)
    for phrase in (
        "60 responses by 3 participants",
        f"{DELTA}, with lag = 2,",
        "Its predictions are deterministic",
        "rate (beta(2, 3), truncated to the range from 0.05 to 0.9)",
        "slope = 100",
        "Ratings from 0 to 100",
        "aiming for 100 effective draws",
        "earlier responses alone",
        "seed was 7",
        f"NumPy {load_manifest(Store(out)).versions['numpy']}",
    ):
        assert phrase in paragraph
    assert not re.search("Markov|jackknife|uniformly random|Gaussian process", paragraph)
    held_out = results.table("models")["held_out_log_likelihood"].iloc[0]
    assert rf"\$a\$ \textless{{}}b\textgreater{{}} & $2$ & ${held_out:.1f}$" in latex(out)["models"]


def test_the_file_of_a_users_likelihood_is_not_needed(released):
    store = Store(released / "fit_exemplar")
    manifest = load_manifest(store)
    search = manifest.details["search"]
    search["scale"]["likelihood"] = "absent.Sticky@1"
    save_manifest(store, replace(manifest, details={"search": search}))
    assert figures(store.out)["beside_people"].axes[0].get_ylabel() == "share of errors"
    assert "by the likelihood “absent.Sticky”" in methods(store.out)


def test_each_swept_model_has_its_own_settings_and_sampler(toy, out):
    assert main(["run", toy[0], "model=exemplar,pca", "model.components=1", LOCAL, f"out={out}"]) == 0
    assert_the_report_has_the_same(out)
    assert re.search(r"1986\), with [^.]*specificity = 2.*1999\), with components = 1", methods(out))
    assert "Markov" not in methods(out)


def test_exports_suit_a_journal_and_follow_the_request(toy, out, monkeypatch):
    assert main(["run", *toy, LOCAL]) == main(["export", f"out={out}"]) == 0
    first = contents(out / "figures")
    assert {f"predictions.{ending}" for ending in ("pdf", "svg", "png")} <= set(first)
    assert b"/FontFile2" in first["predictions.pdf"] and b"/Type3" not in first["predictions.pdf"]
    assert not any(b"Date" in first[name] or b"dc:date" in first[name] for name in first if not name.endswith("png"))

    (out / "figures" / "mine.pdf").write_bytes(b"mine")
    shutil.rmtree(out / "latex")
    helpers.run_tasks(*toy, "model.alpha=3")
    assert set(contents(out / "figures")) == {".exported", "mine.pdf"} and not list(out.glob("methods/[!.]*"))
    with pytest.raises(InputError, match="no summary yet"):
        figures(out)
    monkeypatch.setattr(
        "thali.pipeline.commands.paper_files.figures", lambda out: {"only": figures(out)["predictions"]}
    )
    thali.report(out)
    assert {path.stem for path in out.glob("figures/[!.]*")} == {"only", "mine"} and not (out / "latex").exists()
    assert "alpha = 3" in (out / "methods" / "methods.tex").read_text("utf-8")


@pytest.mark.slow
def test_another_process_writes_the_same_bytes(released, tmp_path):
    thali.export(out := released / "fit_exemplar")
    first = contents(out / "figures")
    shutil.rmtree(out / "figures")
    assert helpers.thali("export", f"out={out}", cwd=tmp_path).returncode == 0
    assert contents(out / "figures") == first


@pytest.mark.parametrize("damaged", ["summary/cells.parquet", "store/draws/*"])
def test_a_damaged_file_is_named_with_the_remedy(released, damaged):
    for path in (released / "coins").glob(damaged):
        path.write_bytes(b"x" * path.stat().st_size)
    with pytest.raises(InputError, match="thali report"):
        figures(released / "coins")

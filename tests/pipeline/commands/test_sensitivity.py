"""`thali sensitivity`, through the plan, the executor and the store."""

import numpy as np
import pytest

import thali
from tests.support.ishigami import FIRST_ORDER, TOTAL, VARIANCE
from tests.support.pipeline.helpers import REPOSITORY, prepare, write_study
from thali.pipeline.cli import main
from thali.pipeline.planning.views import varied_keys

BOUNDS = [f"sensitivity.parameters.model.x{n}=linear(-3.14159,3.14159)" for n in (3, 1, 2)]
QUICK = ["model._target_=tests.support.ishigami.Ishigami", "sampler.sweeps=2", "sampler.burn_in=0", "chains=2"]


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(REPOSITORY)
    side = {"condition": "a", "quantity": "x1"}
    effects = {"<b>high": {"greater": side, "than": side | {"with": {"model.x1": np.pi / 2}}}}
    study = write_study(tmp_path / "study", test=False, effects=effects)
    return lambda verb, *words: main([verb, *words, study, *QUICK, "executor=local", "out=run"])


@pytest.mark.slow
def test_ishigamis_indices_noise_and_a_known_region(command):
    assert command("sensitivity", *BOUNDS, "model.noise=3", "sensitivity.samples=256") == 0
    results = thali.load("run")
    rows = results.table("sensitivity").query("output == 'height/a'")
    noise = 3**2 / 2  # of the mean of two chains
    for name, truth in {"first_order": FIRST_ORDER, "total": TOTAL, "noise_share": noise / (noise + VARIANCE)}.items():
        width = rows[f"{name}_high"] - rows[f"{name}_low"]
        assert ((rows[name] - truth).abs() < width).all() and width.max() < 0.45
    regions = results.table("regions")
    assert regions["share"][0] == pytest.approx(0.25, abs=0.01) and regions["reversed"][0] == pytest.approx(
        0.75, abs=0.01
    )
    assert regions.query("parameter == 'model.x1'")["share"].round(1).tolist() == [0, 0, 0, 1]


def test_shards_a_grid_whole_numbers_and_a_larger_design(command, capsys):
    design = [BOUNDS[1], "sensitivity.parameters.model.count=linear(1,4)", "model.x1=0,1", "model.x2=0,1"]
    assert command("sensitivity", *design) == 2 and "both a value and bounds" in capsys.readouterr().err
    design = [*design[:2], design[3], "sensitivity.method=sobol,morris", "sensitivity.trajectories=4"]
    design.append("sensitivity.outputs=count,x*,hieght")
    for shard in ("1/2", "2/2"):
        assert command("sensitivity", *design, "sensitivity.samples=4", f"shard={shard}") == 0
    done = thali.status("run").done
    assert command("plan", *design, "sensitivity.samples=8") == 0
    assert f"{done} already done" in capsys.readouterr().out
    assert main(["report", "out=run"]) == 0
    assert "No output matches `hieght` in `sensitivity.outputs`. The nearest are `height/a`" in capsys.readouterr().err
    results = thali.load("run")
    table = results.table("sensitivity").set_index(["model.x2", "output", "parameter"]).sort_index()
    assert len(table) == 8 and set(results.table("cells")["model.count"]) == {1, 2, 3, 4}
    assert table.loc[(1, "x1/a"), "mu_star"].tolist() == pytest.approx([0, 2 * np.pi], abs=1e-3)
    assert table.loc[(0, "count/a"), "total"].gt(0).tolist() == [True, False]
    page = results.report.read_text("utf-8")
    assert "&lt;b&gt;high" in page and "<b>high" not in page and page.count("<img") == 8


def test_failed_points_are_counted_and_not_used(command, capsys):
    assert command("sensitivity", *BOUNDS, "sensitivity.samples=8", "model.fails_above=2.4", "limits.failures=999") == 1
    assert "Some points have no value" in capsys.readouterr().err
    assert thali.load("run").table("sensitivity")["n_samples"].between(4, 7).all()


def test_slurm_jobs_run_the_same_command(command, capsys):
    assert command("submit", "--dry-run", *BOUNDS, "sensitivity.samples=4") == 0
    printed = capsys.readouterr().out
    assert "-m thali sensitivity" in printed and "-m thali report" in printed


def test_a_value_fixes_one_of_an_experiments_parameters():
    words = ["experiment=bars_sensitivity", "model.alpha=1", "sensitivity.samples=4", "out=nowhere"]
    session = prepare(*words, verb=None)
    assert varied_keys(session.experiment, session.plan) == ["model.epsilon", "model.lam", "model.theta", "seed"]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("", "say which parameters to vary"),
        ("sensitivity.parameters.model.x1=0,1", "linear(LOW, HIGH)"),
        ("sensitivity.parameters.model.x11=log(1,2)", "Did you mean 'model.x1'?"),
        ("sensitivity.parameters.model.count=linear(1,2.5)", "whole"),
        ("sensitivity.parameters.seed=linear(1,9)", "not a parameter that can be varied"),
        ("sensitivity.parameters.sampler=linear(1,9)", "is a choice"),
        ("sensitivity.parameters.response.gamma=linear(0,1)", "response.gamma must be a number above 0"),
        (f"{BOUNDS[0]} sensitivity.samples=100", "a power of 2"),
        (f"{BOUNDS[0]} sensitivity.samples={2**40}", "the limit is"),
        (f"{BOUNDS[0]} sensitivity.sample=8", "Did you mean 'sensitivity.samples'?"),
        (f"{BOUNDS[0]} sensitivity.method=fast", "one of sobol, morris"),
        (f"{BOUNDS[0]} seed=1,2", "seed cannot be swept"),
    ],
)
def test_refusals(command, tmp_path, capsys, words, said):
    assert command("sensitivity", *words.split()) == 2
    assert said in capsys.readouterr().err and not (tmp_path / "run").exists()

import io
import shutil
import subprocess
import sys

import numpy as np
import pytest

import thali
from tests.support.pipeline.helpers import FAULTY, images, prepare, run_tasks, write_study
from tests.support.toys import Coins
from thali.pipeline.cli import main
from thali.pipeline.execution.progress import Progress
from thali.pipeline.store import stored_run
from thali.pipeline.store.folder import Store
from thali.pipeline.store.heartbeats import Heartbeat


def test_help_imports_nothing_heavy():
    code = "import sys, thali.pipeline.cli as cli; cli.main([]); print(*sys.modules)"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "report" in printed and not {"numpy", "pandas", "pyarrow", "hydra", "ray", "rich"} & set(printed)


def test_a_sweep_from_python_gives_the_exact_answers(tmp_path, capsys, monkeypatch):
    side = {"condition": "a", "quantity": "mean_rate"}
    effects = {"prior": {"greater": side, "than": side | {"with": {"model.alpha": 0.1}}}}
    folder = tmp_path / "mes données, [1]"
    write_study(folder, effects=effects, human="means.csv")
    (folder / "means.csv").write_text("condition,item,mean\na,0,1\na,1,3\na,2,2\n")
    monkeypatch.setattr(stored_run, "BATCH_BYTES", 1)
    results = thali.run(
        {"sampler.sweeps": 200},
        study=folder / "study.yaml",
        model=Coins,
        grid={"model.alpha": np.array([1, 4])},
        executor="local",
        out=folder / "résultats",
    )
    assert results.complete and results == thali.load(results.out)
    for _, row in results.table("posterior").query("quantity == 'mean_rate'").iterrows():
        exact = (row["model.alpha"] + images(0).sum(axis=0).mean()) / (row["model.alpha"] + 1 + 5)
        assert abs(row["mean"] - exact) < 5 * row["mcse"] < 0.02
    assert results.table("effects")["holds"].tolist() == [True, True]
    assert results.to_arviz(1, "a").posterior["mean_rate"].shape == (4, 160)
    printed = capsys.readouterr().out
    assert "Best 2 cells" in printed and printed.endswith(f"Report: {results.report}\n") and results.report.exists()
    with pytest.raises(thali.InputError, match="Did you mean 'fit'"):
        results.table("fits")


def test_failed_tasks_mark_their_cells_and_the_exit_status(toy, out, capsys):
    assert main(["run", "-m", *toy, FAULTY, "model.alpha=1,9", "model.above=5", "executor=local"]) == 1
    assert "2 done, 2 failed, 0 missing" in capsys.readouterr().err
    results = thali.load(out)
    assert results.table("cells")["complete"].tolist() == [True, False] and not results.complete
    assert results.table("chains")["status"].tolist() == ["done", "done", "failed", "failed"]
    assert main(["status", f"out={out}"]) == 0
    assert "Failed, 2 tasks: ArithmeticError" in capsys.readouterr().out


def test_a_report_needs_only_the_folder_and_describes_the_last_grid(toy, out, tmp_path):
    run_tasks(*toy, "model.alpha=1,2")
    assert main(["run", *toy, "model.alpha=2,3", "executor=local", "shard=1/2"]) == 0
    assert not (out / "summary").exists()
    shutil.rmtree(tmp_path / "study")
    moved = out.rename(tmp_path / "moved")
    assert main(["compact", f"out={moved}"]) == main(["report", f"out={moved}"]) == 0
    chains = thali.load(moved).table("chains")
    assert list(zip(chains["model.alpha"], chains["status"], strict=True)) == [
        (2, "done"),
        (2, "done"),
        (3, "missing"),
        (3, "done"),
    ]


def test_plan_estimates_the_rest_and_writes_nothing(toy, out, tmp_path, capsys):
    assert main(["plan", *toy]) == 0 and not out.exists()
    run_tasks(*toy)
    settings = {"sampler.sweeps": 10, "model.pause": 0.01}
    estimate = thali.plan(settings, study=tmp_path / "study/study.yaml", model=Coins, chains=100, out=out)
    assert (estimate.cells, estimate.tasks, estimate.done) == (1, 100, 0)
    assert estimate.core_seconds >= 100 * 10 * 0.01 and estimate.disk_bytes > 100 * 2 * 8 * 8
    assert main(["plan", *toy, "model.alpha=1,2"]) == 0
    assert "cell 1: model.alpha=2.0\n2 already done, 2 to run" in capsys.readouterr().out
    assert main(["plan", *toy, FAULTY]) == 1


def test_status_shows_a_live_job_and_otherwise_how_to_go_on(toy, out, capsys):
    run_tasks(*toy, "shard=1/2")
    with Heartbeat(Store(out)) as job:
        job.report(1, 600)
        assert thali.status(out) == thali.Counts(done=1, failed=0, missing=1)
    assert "with 1 task to go, about 10 min" in capsys.readouterr().out
    thali.status(out)
    printed = capsys.readouterr().out
    assert "To go on: thali run" in printed and "shard" not in printed.partition("To go on")[2].replace(
        str(out.parent), ""
    )


def test_a_terminal_gets_a_bar(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stderr", screen := Terminal())
    monkeypatch.setenv("TERM", "xterm-256color")
    with Progress(10) as progress:
        progress._shown -= 1
        progress.update(5, 0, 0)
    assert "\r" in screen.getvalue() and "5/10 tasks (50%), about" in screen.getvalue()


def test_sweeping_an_inferred_parameter_gets_a_warning(capsys):
    for more, warned in [((), True), (("model.alpha_prior=null",), False)]:
        prepare("study=crosscat", "model=crosscat", "model.alpha=1,2", *more).announce()
        assert ("only where chains start" in capsys.readouterr().err) == warned


def test_a_run_prints_where_its_effects_hold(tmp_path, capsys):
    effects = {"certain": {"greater": {"quantity": "mean_rate"}, "than": 0}}
    write_study(tmp_path / "study", effects=effects)
    thali.run(study=tmp_path / "study" / "study.yaml", model=Coins, executor="local", out=tmp_path / "out")
    assert "every effect holds in 1 of 1 cell" in capsys.readouterr().out


def test_a_sweep_says_what_it_leaves_out_and_what_it_ignores(tmp_path, capsys):
    write_study(tmp_path / "study")
    keys = {"study": tmp_path / "study" / "study.yaml", "model": Coins, "executor": "local", "out": tmp_path / "out"}
    thali.run({"sampler.sweeps": 20}, grid={"anneal": ["none", "linear"]}, **keys)
    assert "no task is annealed" not in "".join(capsys.readouterr())
    thali.plan({"sampler.sweeps": 20}, grid={"anneal.start": [5, 20]}, **keys)
    printed = "".join(capsys.readouterr())
    assert "no task is annealed" in printed and "leaves out 4 tasks" in printed

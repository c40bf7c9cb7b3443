"""A run's folder describes one request, whatever else is started or stopped in it."""

import json
import re
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

import thali
from tests.support.fitting.studies import DELTA, learners
from tests.support.pipeline.helpers import REPOSITORY, THALI, prepare, run_tasks, started, wait_until
from thali.pipeline.cli import main
from thali.pipeline.commands.report import write_results
from thali.pipeline.errors import InputError
from thali.pipeline.execution.scheduler import Scheduler
from thali.pipeline.store import claims, heartbeats
from thali.pipeline.store.folder import Store
from thali.pipeline.store.manifest import load_manifest
from thali.pipeline.store.summaries import remove_other_exports

LOCAL = "executor=local"

pytestmark = pytest.mark.usefixtures("no_figures")


@pytest.fixture(autouse=True)
def one_attempt(monkeypatch):
    monkeypatch.setattr(claims, "ATTEMPTS", 1)


@pytest.fixture
def fit(tmp_path, out):
    model = [f"model._target_={DELTA}", "fit.scale=[0,100]", "fit.draws=100"]
    return [f"study={learners(tmp_path / 'study', 30)}", *model, LOCAL, f"out={out}"]


def test_another_request_is_refused_while_one_runs_and_its_shards_are_not(toy, out, tmp_path):
    with prepare(*toy, "model.alpha=1,2", "shard=1/2") as first:
        first.record()
        plan = (out / "plan.zip").read_bytes()
        for other in (["model.alpha=2,1"], ["model.alpha=1,2", "response.gamma=3"], ["model.alpha=1,2", "seed=1"]):
            with pytest.raises(InputError, match="in use by another request"):
                run_tasks(*toy, *other)
        assert (out / "plan.zip").read_bytes() == plan
        assert run_tasks(*toy, "model.alpha=1,2", "shard=2/2", "study=study/../study", "limits.failures=3").done == 2
        assert thali.report(out).tasks.done == 2
    assert run_tasks(*toy, "model.alpha=3").done == 2


def test_of_two_requests_that_miss_each_other_only_the_later_writes_tables(toy, out, monkeypatch):
    monkeypatch.setattr(claims, "running_jobs", lambda _: {})
    with prepare(*toy, LOCAL, "model.alpha=1,2") as first:
        first.run()
        assert main(["run", *toy, LOCAL, "model.alpha=3,4"]) == 0
        for go_on in (first.record, lambda: write_results(first.store, first.manifest)):
            with pytest.raises(InputError, match="taken over by another request"):
                go_on()
    assert thali.load(out).table("cells")["model.alpha"].tolist() == [3, 4]


def test_a_killed_job_frees_the_folder_at_once(toy, out):
    with started([*THALI, "run", *toy, LOCAL, "sampler.sweeps=100000", "model.pause=0.01"]) as process:
        wait_until(lambda: (out / "plan.zip").exists(), process)
        with pytest.raises(InputError, match="in use by another request"):
            run_tasks(*toy)
    assert run_tasks(*toy).done == 2


@pytest.mark.parametrize(("silence", "is_free"), [(5, False), (heartbeats.SILENT_SECONDS + 5, True)])
def test_a_job_on_another_machine_counts_until_it_falls_silent(toy, out, silence, is_free):
    run_tasks(*toy)
    beat = heartbeats.Beat("elsewhere", 1, time.time() - silence, 3, None, "theirs", is_locked=True)
    (out / "store" / "running" / "a.json").write_text(json.dumps(vars(beat)))
    assert (main(["run", *toy, LOCAL, "shard=1/1"]) == 0) == is_free


@pytest.mark.slow
def test_of_two_sweeps_that_start_together_the_tables_are_those_of_the_plan(toy, out):
    sweeps = [[*THALI, "run", *toy, LOCAL, "model.pause=0.1", f"model.alpha={alphas}"] for alphas in ("1,2", "3,4")]
    with started(sweeps[0]) as one, started(sweeps[1]) as other:
        printed = one.communicate()[0] + other.communicate()[0]
    assert sorted([one.returncode, other.returncode]) == [0, 2] and "in use by another request" in printed, printed
    planned = load_manifest(Store(out)).cells["model.alpha"].to_pylist()
    assert thali.load(out).table("cells")["model.alpha"].tolist() == planned == ([3, 4] if one.returncode else [1, 2])


def test_an_interrupted_fit_leaves_no_estimates_of_the_last(fit, out, monkeypatch):
    assert main(["fit", *fit, "fit.parameters.model.rate=linear(0.05,0.9)"]) == main(["export", f"out={out}"]) == 0
    assert thali.load(out).complete

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Scheduler, "run", interrupt)
    with pytest.raises(KeyboardInterrupt):
        main(["fit", *fit, "fit.parameters.model.rate=linear(0.1,0.2)"])
    assert not thali.load(out).complete and not thali.load(out).report.exists() and not list(out.glob("csv/*"))
    with pytest.raises(InputError, match="no summary yet"):
        thali.load(out).table("estimates")


def test_a_run_after_a_fit_says_what_it_removes_and_leaves_no_stale_export(fit, out, capsys):
    words = [*fit, "fit.parameters.model.rate=linear(0.05,0.9)"]
    assert main(["fit", *words]) == main(["export", f"out={out}"]) == 0
    (out / "csv" / "mine.csv").write_text("mine")
    assert main(["run", *words, "command=run"]) == 0
    assert re.search(
        r"held the tables and report of `thali fit`.*writes them again: thali fit", capsys.readouterr().err
    )
    assert {path.stem for path in out.glob("csv/*")} == {"mine", *(path.stem for path in out.glob("summary/*"))}

    withdrawn = load_manifest(Store(out)).study.human["participant"].iloc[0]
    assert main(["fit", *words, f"human.drop.participant={withdrawn}"]) == 0
    exports = [pd.read_csv(path, dtype=str, encoding="utf-8-sig") for path in out.glob("csv/*")]
    people = {name for table in exports if "participant" in table for name in table["participant"].dropna()}
    assert people and withdrawn not in people


def test_the_export_of_every_documented_table_is_known(tmp_path):
    manual = (REPOSITORY / "docs" / "reference" / "tables.md").read_text("utf-8")
    names = re.findall(r"(?m)^###? `(\w+)`", manual)
    (tmp_path / "csv").mkdir()
    for name in names:
        (tmp_path / "csv" / f"{name}.csv").touch()
    remove_other_exports(tmp_path)
    assert len(names) > 30 and not list((tmp_path / "csv").iterdir())


def test_an_export_that_is_open_elsewhere_holds_up_nothing_else(toy, out, monkeypatch, capsys):
    assert main(["run", *toy, LOCAL]) == main(["export", f"out={out}"]) == 0
    monkeypatch.setattr("thali.pipeline.paths.PAUSES", ())
    for name in ("replace", "unlink"):

        def refuse(path, *arguments, operate=getattr(Path, name), **options):  # noqa: B008
            if any(Path(own).name == "chains.csv" for own in (path, *arguments)):
                raise PermissionError(13, "Access is denied")
            return operate(path, *arguments, **options)

        monkeypatch.setattr(Path, name, refuse)
    assert main(["run", *toy, LOCAL, "model.alpha=1,2"]) == 0
    assert len(pd.read_csv(out / "csv" / "predictions.csv")) == 6
    assert main(["export", f"out={out}"]) == 2
    assert re.search(r"thali: cannot write .*chains.csv: Access is denied.*1 of \d+ exports", capsys.readouterr().err)


@pytest.mark.skipif(sys.platform != "win32", reason="only there does an open file stand in the way")
def test_on_windows_an_open_export_is_named_with_the_remedy(toy, out, capsys):
    assert main(["run", *toy, LOCAL]) == main(["export", f"out={out}"]) == 0
    with (out / "csv" / "chains.csv").open("rb"):
        assert main(["export", f"out={out}"]) == 2 and "close it there" in capsys.readouterr().err
    assert main(["export", f"out={out}"]) == 0

"""Fits through `plan`, `submit`, shards and `status`, on Ray, and across a kill."""

import os
import signal

import numpy as np
import pandas as pd
import pytest

import thali
from tests.support.fitting.studies import DELTA, learners
from tests.support.pipeline import helpers
from tests.support.pipeline.helpers import (
    THALI,
    descendants,
    living_processes,
    started,
    stored,
    stored_keys,
    wait_until,
    write_study,
)
from tests.support.pipeline.slurm import logs_when_all_have_ended, real_slurm, slurm, submit
from thali.analysis.fitting.tables import FIT_TABLES
from thali.pipeline.cli import main


@pytest.mark.slow
def test_shards_run_a_fits_first_round_and_one_job_the_rest(toy, out, tmp_path, capsys):
    study = write_study(tmp_path / "rated", human="ratings.csv")
    ratings = np.random.default_rng(0).uniform(0, 6, (4, 3))
    rows = [f"p{person},a,{item},{rating:.2f}" for (person, item), rating in np.ndenumerate(ratings)]
    (tmp_path / "rated" / "ratings.csv").write_text("\n".join(["participant,condition,item,response", *rows]))
    words = [*toy, study, "fit.parameters.model.alpha=log(0.5,4)", "executor=local", "fit.rounds=1", "fit.draws=100"]

    assert main(["plan", *words]) == main(["submit", "--dry-run", *words]) == 0
    printed = capsys.readouterr().out
    assert "first round of `thali fit`" in printed and printed.count("-m thali fit") == 2 and not out.exists()

    assert main(["fit", *words, "shard=1/2"]) == 0
    assert thali.status(out).missing and "To go on: thali fit" in capsys.readouterr().out
    assert main(["fit", *words, "shard=2/2"]) == 0
    first = thali.status(out)
    printed = capsys.readouterr().out
    assert not first.missing and "When all shards have ended: thali fit" in printed
    assert "its search may add tasks. To go on: thali fit" in printed

    assert not thali.report(out).complete and not thali.load(out).complete
    assert "The search has not ended" in capsys.readouterr().err

    assert main(["fit", *words, "shard=last"]) == 0
    assert f"{first.done} already done" in capsys.readouterr().out
    assert thali.status(out).done > first.done and "not written yet" not in capsys.readouterr().out
    estimates = thali.load(out).table("estimates")
    assert main(["fit", *words, "shard=1/2"]) == 0  # as a requeued job would
    assert len(estimates) and thali.report(out).complete and thali.load(out).table("estimates").equals(estimates)


def exact_fit(tmp_path):
    model = [f"model._target_={DELTA}", "fit.parameters.model.rate=linear(0.05,0.9)", "fit.scale=[0,100]"]
    return [f"study={learners(tmp_path / 'study', 30)}", *model, "fit.draws=100"]


def assert_as_one_local_run(out, words, tmp_path):
    assert helpers.thali("fit", *words, "executor=local", "out=clean", cwd=tmp_path).returncode == 0
    assert len(stored_keys(out)) == 4 and repr(stored(out)) == repr(stored(tmp_path / "clean"))
    for name in FIT_TABLES:
        pd.testing.assert_frame_equal(
            thali.load(out).table(name), thali.load(tmp_path / "clean").table(name), check_exact=True
        )


@pytest.mark.slow
def test_a_plan_tries_a_fit_and_shards_leave_only_the_report(out, tmp_path, capsys):
    words = [*exact_fit(tmp_path), f"out={out}", "executor=local"]
    assert main(["plan", *words]) == 0
    printed = capsys.readouterr().out
    assert "4 fits" in printed and "Trial (Delta, a participant)" in printed and "first round" not in printed
    assert main(["fit", *words, "shard=1/2"]) == 0 and thali.status(out).missing == 2
    assert not thali.report(out).complete and "2 tasks failed or did not run" in capsys.readouterr().err
    assert main(["fit", *words, "shard=2/2"]) == 0 and thali.report(out).complete
    with pytest.raises(thali.InputError, match="has no chains"):
        thali.load(out).to_arviz(0, "a")
    assert_as_one_local_run(out, words[:-2], tmp_path)


@pytest.mark.slow
@pytest.mark.isolated
def test_a_killed_fit_leaves_nothing_running_and_resumes_to_the_same_numbers(out, tmp_path):
    words = [*exact_fit(tmp_path), "model.pause=0.0005"]
    with started([*THALI, "fit", *words, f"out={out}", "limits.checkpoint_seconds=0.2"], cwd=tmp_path) as process:
        wait_until(lambda: list(out.glob("store/checkpoints/*.npz")), process)
        family = descendants(process.pid)
        os.kill(process.pid, signal.SIGKILL)
    assert any("raylet" in command for command in family.values()) and len(stored_keys(out)) < 4
    wait_until(lambda: not set(family) & set(living_processes()))
    assert helpers.thali("fit", *words, f"out={out}", cwd=tmp_path).returncode == 0
    assert_as_one_local_run(out, words, tmp_path)


@pytest.mark.slow
@real_slurm
def test_slurm_shards_make_the_fits(out, tmp_path):
    words = exact_fit(tmp_path)
    with slurm():
        submit(*words, f"out={out}", "slurm.jobs=2", "slurm.cpus=1", cwd=tmp_path)
        logs = logs_when_all_have_ended(out)
    assert logs.count("Finished 2 tasks") == 2 and "4 already done, 0 to run" in logs and "Report:" in logs, logs
    assert_as_one_local_run(out, words, tmp_path)

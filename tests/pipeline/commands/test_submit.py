"""`thali submit`: its scripts, and a real Slurm with two nodes on this machine."""

import shlex
import subprocess
import sys

import pytest

from tests.support.pipeline.helpers import (
    COINS,
    busy_workers,
    prepare,
    run_tasks,
    stored,
    stored_keys,
    thali,
    wait_until,
    write_study,
)
from tests.support.pipeline.slurm import ask, logs_when_all_have_ended, real_slurm, slurm, submit
from thali.pipeline.cli import main
from thali.pipeline.commands.sbatch import jobs_for

AWKWARD = 'it\'s $(touch hacked) `é`; 100% "so"'


def test_a_script_hands_over_its_arguments_unchanged(toy, tmp_path, monkeypatch):
    study = write_study(tmp_path / AWKWARD)
    monkeypatch.chdir(tmp_path / AWKWARD)
    run = prepare(study, COINS, "model.alpha=range(1,4)", f"out={AWKWARD}", "slurm.jobs=3", "slurm.setup=['echo $PWD']")
    script = jobs_for(run)[0].script.replace(f"{shlex.quote(sys.executable)} -P -m thali", r"printf '%s\n'")
    done = subprocess.run(["bash"], input=script, capture_output=True, text=True, env={"SLURM_ARRAY_TASK_ID": "2"})
    folder = tmp_path / AWKWARD
    expected = ["run", study, COINS, "model.alpha=range(1,4)", f"out={folder / AWKWARD}", "executor=ray", "shard=2/3"]
    assert done.stdout.splitlines() == [str(folder), *expected] and not list(tmp_path.rglob("hacked"))


def test_a_dry_run_prints_the_scripts_and_writes_nothing(toy, out, capsys):
    options = ["slurm.jobs=50", "slurm.time=1-12:00:00", "slurm.partition=a,b", "slurm.options=['--comment=my sweep']"]
    assert main(["submit", "--dry-run", *toy, *options]) == 0
    lines = capsys.readouterr().out.splitlines()
    wanted = ["--array=1-2", "--time=1-12:00:00", "--partition=a,b", '--comment="my sweep"', "--signal=B:USR1@60"]
    assert {f"#SBATCH {option}" for option in wanted} <= set(lines) and not out.exists()


@pytest.mark.parametrize(
    ("argument", "said"), [("slurm.account=lab\nrm x", "cannot be an sbatch option"), ("shard=1/2", "slurm.jobs")]
)
def test_what_cannot_go_into_a_script_is_refused(toy, capsys, argument, said):
    assert main(["submit", "--dry-run", *toy, argument]) == 2
    assert said in capsys.readouterr().err


@pytest.mark.slow
@real_slurm
def test_an_array_that_is_warned_and_submitted_again_finishes(toy, tmp_path):
    out = tmp_path / AWKWARD
    sweep = [*toy, "chains=4", "sampler.sweeps=50", "model.pause=0.1", f"out={out}"]
    array = ["slurm.jobs=2", "slurm.cpus=1", "slurm.options=['--nodelist=n1']", "limits.checkpoint_seconds=1"]
    with slurm():
        submit(*sweep, *array, cwd=tmp_path)
        wait_until(lambda: len(list(out.glob("store/checkpoints/*.npz"))) == 4)
        assert ask("squeue", "--noheader", "--states=running", "--format=%N") == ["n1", "n1"]
        subprocess.run(["scancel", "--batch", "--signal=USR1", "--state=running", "--name=thali-toy"], check=True)
        logs = logs_when_all_have_ended(out)
        assert logs.count("stopped by SIGUSR1") == 2 and "Report:" in logs and len(stored_keys(out)) < 4, logs
        submit(*sweep, *array, cwd=tmp_path)
        logs = logs_when_all_have_ended(out)
    assert logs.count("Report:") == 2 and "Traceback" not in logs, logs
    assert thali("run", *sweep, "shard=1/1", f"out={tmp_path / 'clean'}", cwd=tmp_path).returncode == 0
    assert len(stored_keys(out)) == 4 and stored(out) == stored(tmp_path / "clean")


@pytest.mark.slow
@real_slurm
def test_two_ray_clusters_on_the_same_two_nodes(toy, tmp_path):
    sweep = [*toy, "chains=30", "model.pause=0.1"]
    first, second = tmp_path / "first", tmp_path / "second"
    with slurm():
        for out in (first, second):
            submit(*sweep, f"out={out}", "slurm.mode=ray", "slurm.nodes=2", "slurm.cpus=1", cwd=tmp_path)
        wait_until(lambda: len(busy_workers(1)) == 4 or not ask("squeue", "--noheader"))
        both_nodes_of_both_jobs_worked = bool(ask("squeue", "--noheader"))
        logs = logs_when_all_have_ended(first, second)
    assert both_nodes_of_both_jobs_worked and logs.count("Report:") == 2 and "raylet" not in logs, logs
    run_tasks(*sweep, f"out={tmp_path / 'clean'}")
    assert stored(first) == stored(second) == stored(tmp_path / "clean")

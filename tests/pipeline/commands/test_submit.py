"""`thali submit`: its scripts, and a real Slurm with two nodes on this machine."""

import re
import shlex
import subprocess
import sys
from types import SimpleNamespace

import pytest

from tests.support.fitting.studies import DELTA, learners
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
from thali.pipeline.errors import InputError
from thali.pipeline.execution import allocation

AWKWARD = 'it\'s $(touch hacked) `é`; 100% "so"'


@pytest.mark.skipif(sys.platform == "win32", reason="needs bash, and a name that Windows does not allow")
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
        assert "so it takes the default" in submit(*sweep, *array, cwd=tmp_path).stderr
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
    inside_another_job = {"SLURM_MEM_PER_CPU": "100", "SLURM_CPU_BIND": "mask_cpu:0x80", "SLURM_CPUS_PER_TASK": "7"}
    ray = ["slurm.mode=ray", "slurm.nodes=2", "slurm.cpus=1"]
    with slurm("RealMemory=16000"):
        submit(*sweep, f"out={first}", *ray, cwd=tmp_path, **inside_another_job)
        submit(*sweep, f"out={second}", *ray, "slurm.setup=['export SLURM_MEM_PER_CPU=100']", cwd=tmp_path)
        wait_until(lambda: len(busy_workers(1)) == 4 or not ask("squeue", "--noheader"))
        both_nodes_of_both_jobs_worked = bool(ask("squeue", "--noheader"))
        logs = logs_when_all_have_ended(first, second)
    assert both_nodes_of_both_jobs_worked and logs.count("Report:") == 2 and "raylet" not in logs, logs
    run_tasks(*sweep, f"out={tmp_path / 'clean'}")
    assert stored(first) == stored(second) == stored(tmp_path / "clean")


def options_of(*arguments, verb="run"):
    jobs = jobs_for(prepare(*arguments, verb=verb))
    return [dict(option.partition("=")[::2] for option in job.all_options) for job in jobs]


def test_memory_grows_with_the_plan_unless_it_is_chosen(toy, monkeypatch):
    def megabytes(*more):
        return [int(options["--mem"].removesuffix("M")) for options in options_of(*toy[:2], *more)]

    array, report = megabytes()
    assert 2000 < array < 6000 and 1000 < report < array
    assert megabytes("slurm.cpus=16")[0] > 2 * array and megabytes("slurm.cpus=16")[1] == report
    assert megabytes("slurm.options=['--cpus-per-task=16']") == megabytes("slurm.cpus=16")
    assert megabytes("sampler=particle", "sampler.particles=1000000")[0] > 2 * array
    assert megabytes("sampler.sweeps=10000000")[1] > 2 * report
    assert [own["--mem"] for own in options_of(*toy, "slurm.memory=9G")] == ["9G", "9G"]
    assert not any("--mem" in own for own in options_of(*toy, "slurm.options=['--mem-per-cpu=1G']"))
    monkeypatch.setenv("SBATCH_MEM_PER_CPU", "1G")
    assert not any("--mem" in own for own in options_of(*toy))


def test_a_users_array_reaches_only_the_shards(toy, capsys):
    array, report = options_of(*toy, "slurm.jobs=20", "slurm.options=['--array=1-20%5','--qos=long']")
    assert (array["--array"], report.get("--array"), report["--qos"]) == ("1-20%5", None, "long")
    assert main(["submit", "--dry-run", *toy, "slurm.options=['--array=1-20']"]) == 2
    assert "past the 4 shards of slurm.jobs" in capsys.readouterr().err


@pytest.mark.slow
@real_slurm
def test_what_was_typed_beats_the_environment_and_a_cancelled_fit_stays_cancelled(out, tmp_path):
    model = [f"model._target_={DELTA}", "fit.parameters.model.rate=linear(0.05,0.9)", "fit.scale=[0,100]"]
    words = [f"study={learners(tmp_path / 'study', 30)}", *model, f"out={out}", "slurm.jobs=2", "slurm.cpus=1"]
    typed = ["slurm.account=typed", "slurm.partition=main", "slurm.options=['--dependency=singleton','--hold']"]
    site = {"SBATCH_ACCOUNT": "site", "SBATCH_PARTITION": "none", "SBATCH_ARRAY_INX": "1-9", "SBATCH_TIMELIMIT": "7"}
    with slurm("RealMemory=16000"):
        submit(*words, *typed, cwd=tmp_path, **site)
        jobs = dict(job.split("|") for job in ask("squeue", "--noheader", "--format=%i|%a,%l,%m"))
        assert sorted(jobs) == ["1_[1-2]", "2"] and all(
            re.fullmatch(r"typed,7:00,\d+[MG]", one) for one in jobs.values()
        ), jobs
        other = thali("submit", *words, "seed=1", cwd=tmp_path)
        assert other.returncode == 2 and "scancel 1 2" in other.stderr, other.stderr
        subprocess.run(["scancel", "1"], check=True)
        subprocess.run(["scontrol", "release", "2"], check=True)
        logs, plan = logs_when_all_have_ended(out), (out / "plan.zip").read_bytes()
        refused = thali("submit", *words, "seed=1", "slurm.partition=none", cwd=tmp_path)
    assert "sbatch refused" in refused.stderr and (out / "plan.zip").read_bytes() == plan
    assert "the shards did not finish" in logs and not stored_keys(out), logs


def test_an_allocation_whose_other_nodes_never_join_does_not_go_on_alone(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", SimpleNamespace(nodes=lambda: [{"Alive": True}]))
    with pytest.raises(InputError, match=r"none of the allocation's other nodes joined \(srun ended with 1\)"):
        allocation._await_nodes(2, SimpleNamespace(poll=lambda: 1, returncode=1))

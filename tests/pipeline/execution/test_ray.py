"""The embedded Ray, as a process of its own."""

import os
import random
import re
import signal
import sys
import time
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.support.pipeline.helpers import (
    FAULTY,
    THALI,
    busy_workers,
    descendants,
    environment,
    living_processes,
    run_tasks,
    started,
    stored,
    stored_keys,
    thali,
    wait_until,
)
from thali.pipeline.cli import main
from thali.pipeline.execution import ray_executor
from thali.pipeline.execution.executor import usable_cores
from thali.pipeline.store.contents import scan
from thali.pipeline.store.folder import Store

NO_SUMMARY = "shard=1/1"
needs_ray = pytest.mark.skipif(not find_spec("ray"), reason="Ray is not installed")
needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="finds processes through /proc")


def test_workers_are_counted_from_the_allocation(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)), raising=False)
    monkeypatch.delenv("SLURM_CPUS_ON_NODE", raising=False)
    for granted, cores in {"": 8, "3": 3, "64": 8}.items():
        monkeypatch.setenv("SLURM_CPUS_PER_TASK", granted)
        assert usable_cores() == cores


@pytest.mark.slow
@pytest.mark.isolated("strace")
def test_ray_touches_only_loopback_and_gives_the_local_numbers(toy, out, tmp_path):
    sweep, trace = [*toy, "model.alpha=1,2,3", "model.pause=0.2"], tmp_path / "trace"
    watch = ["strace", "-f", "-qq", "--seccomp-bpf", "-e", "trace=connect,bind,sendto,execve", "-o", trace]
    home = tmp_path / "home"
    home.mkdir()
    done = thali("run", *sweep, NO_SUMMARY, cwd=tmp_path, prefix=watch, env=environment(HOME=str(home)))
    assert done.returncode == 0, done.stderr
    calls = trace.read_text("utf-8")
    addresses = set(re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]*)"', calls))
    assert addresses and addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert "raylet" in calls and "dashboard.py" not in calls and not list(home.iterdir())
    run_tasks(*sweep, f"out={tmp_path / 'local'}")
    assert stored(out) == stored(tmp_path / "local")


@pytest.mark.slow
def test_one_python_process_can_run_twice(toy, out, tmp_path):
    script = "import os, sys; from thali.pipeline.cli import main; before = dict(os.environ)\n"
    script += "assert [main(['run', *sys.argv[1:], f'seed={seed}']) for seed in (1, 2)] == [0, 0]\n"
    script += "assert not [name for name in os.environ if 'RAY' in name and name not in before]"
    with started([sys.executable, "-c", script, *toy, NO_SUMMARY]) as process:
        printed = process.communicate()[0]
    assert process.returncode == 0, printed
    assert len(stored_keys(out)) == 4


@pytest.mark.slow
@needs_proc
@pytest.mark.parametrize("number", ["SIGINT", "SIGTERM", "SIGKILL"])
@pytest.mark.parametrize("executor", [pytest.param("ray", marks=needs_ray), "processes"])
def test_no_process_outlives_a_stopped_run(toy, out, number, executor):
    number = signal.Signals[number]
    long = [*toy, "chains=1", "sampler.sweeps=100000", "model.pause=0.01", "limits.checkpoint_seconds=1"]
    with started([*THALI, "run", *long, f"executor={executor}"], start_new_session=True) as process:
        wait_until(lambda: list(out.glob("store/checkpoints/*.npz")), process)
        assert "Running: process" in thali("status", f"out={out}", cwd=out).stdout
        family = descendants(process.pid)
        assert any(("raylet" if executor == "ray" else "spawn_main") in command for command in family.values())
        folders = {Path(found) for command in family.values() for found in re.findall(r"--temp_dir=([^\0]+)", command)}
        (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)  # a terminal signals the whole group
        printed = process.communicate()[0]
    # Left to themselves, Ray's agents go on for a minute.
    wait_until(lambda: not set(family) & set(living_processes()) and not any(map(Path.exists, folders)), seconds=30)
    assert len(folders) == (executor == "ray")
    if number != signal.SIGKILL:
        assert process.returncode == 128 + number
        assert "To go on, repeat: thali run" in printed and "Traceback" not in printed
    status = thali("status", f"out={out}", cwd=out).stdout
    assert "Checkpoints: 1 unfinished task" in status and "No job is running" in status


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["model.fault=die", "model.fault='hang in compiled code'"])
@pytest.mark.parametrize("executor", ["ray", "processes"])
def test_a_task_that_takes_its_worker_down_fails_alone(toy, out, tmp_path, fault, executor):
    limits = [f"executor={executor}", "limits.task_seconds=1", "limits.checkpoint_seconds=0.1"]
    done = thali(
        "run", *toy, FAULTY, fault, "chains=1", "model.alpha=1,9,2", "model.above=5", *limits, NO_SUMMARY, cwd=tmp_path
    )
    assert done.returncode == 1 and "2 done, 1 failed" in done.stderr, done.stderr
    assert "its worker died 4 times" in scan(Store(out)).failures["error"][0].as_py()


KILLED_WHILE_WRITING = """
import itertools, os, signal, sys
from thali.pipeline.cli import main
from thali.pipeline.execution import scheduler

fatal, writes, sync = int(sys.argv[1]), itertools.count(1), os.fsync

def die_with_a_file_half_written(descriptor):
    if next(writes) == fatal:
        os.ftruncate(descriptor, os.fstat(descriptor).st_size // 2)
        os.kill(os.getpid(), signal.SIGKILL)
    sync(descriptor)

os.fsync, scheduler.FLUSH_SECONDS = die_with_a_file_half_written, 0.1
sys.exit(main(sys.argv[2:]))
"""


@pytest.mark.slow
@needs_proc
def test_twenty_four_kills_lose_and_double_nothing(toy, out, tmp_path):
    """Eight kills each of a worker, of the driver, and of the driver in the middle of a write."""
    rng = random.Random(4)
    sweep = [*toy, "model.alpha=1,2,3,4", "chains=50", "sampler.sweeps=20", "model.pause=0.01", NO_SUMMARY]
    often = "limits.checkpoint_seconds=0.1"
    known = set()

    def check_nothing_is_lost():
        keys = stored_keys(out)
        assert len(keys) < 200, "the run ended before its kills did"
        assert known <= set(keys) and not scan(Store(out)).problems()
        known.update(keys)

    for _ in range(8):
        script = [sys.executable, "-c", KILLED_WHILE_WRITING]
        with started([*script, str(rng.randint(1, 25)), "run", *sweep, often, "executor=local"]) as process:
            process.communicate()
        assert process.returncode == -signal.SIGKILL
        check_nothing_is_lost()
        with started([*script, "0", "run", *sweep, often, "executor.workers=2"]) as process:
            wait_until(lambda: len(stored_keys(out)) > len(known), process)
            time.sleep(rng.uniform(0, 0.3))
            with suppress(ProcessLookupError):
                os.kill(rng.choice(wait_until(lambda: busy_workers(process.pid), process)), signal.SIGKILL)
            time.sleep(rng.uniform(0, 1))
            assert process.poll() is None
        check_nothing_is_lost()

    done = thali("run", *sweep, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert sorted(stored_keys(out)) == sorted(set(stored_keys(out))) and not scan(Store(out)).failures.num_rows
    assert thali("run", *sweep, f"out={tmp_path / 'clean'}", cwd=tmp_path).returncode == 0
    assert len(stored_keys(out)) == 200 and stored(out) == stored(tmp_path / "clean")


@needs_ray
def test_a_ray_that_will_not_start_is_tried_again_and_then_done_without(toy, out, monkeypatch, capsys):
    attempts = []

    def time_out(cores):
        attempts.append(cores)
        raise Exception("The current node timed out during startup.")

    monkeypatch.setattr(ray_executor, "ray_driver", time_out)
    assert main(["run", *toy, "executor.workers=5", NO_SUMMARY]) == 0 and len(stored_keys(out)) == 2
    assert attempts == [2, 2] and "Ray did not start (The current node timed out" in capsys.readouterr().out


@pytest.mark.slow
@pytest.mark.isolated
def test_ray_does_not_kill_workers_for_the_memory_of_the_whole_node(toy, tmp_path):
    """With this threshold, any node is too full for Ray's monitor."""
    crowded = environment(RAY_memory_usage_threshold="0.001", RAY_min_memory_free_bytes=str(10**13))
    done = thali("run", *toy, "model.pause=0.5", NO_SUMMARY, cwd=tmp_path, env=crowded)
    assert done.returncode == 0 and "lost" not in done.stderr, done.stderr

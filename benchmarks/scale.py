"""How the pipeline scales: `python -m benchmarks.scale`, on an otherwise idle machine. Takes about ten minutes."""

import contextlib
import io
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from thali.pipeline.commands.dispatch import prepare
from thali.pipeline.config.request import Request
from thali.pipeline.execution import backlog
from thali.pipeline.execution.progress import Progress
from thali.pipeline.execution.scheduler import Scheduler
from thali.pipeline.execution.session import open_executor
from thali.pipeline.store.claims import claim
from thali.pipeline.store.contents import scan

TINY = ("model=ibp", "sampler=gibbs", "sampler.sweeps=2", "sampler.burn_in=0", "chains=4")


class Timing(NamedTuple):
    seconds: float
    driver_cpu_seconds: float
    task_cpu_seconds: float  # the mean


def tiny_sweep(folder: Path, tasks: int) -> list[str]:
    """Two sweeps over four objects of four pixels, so that nearly all the time is the pipeline's."""
    np.save(folder / "train.npy", np.eye(4, dtype=np.uint8))
    (folder / "study.yaml").write_text("conditions: {only: {train: train.npy}}")
    grid = [f"model.alpha=linear(1,2,{tasks // 400})", "model.theta=linear(0.2,0.3,100)"]
    return [f"study={folder / 'study.yaml'}", *TINY, *grid, f"out={tempfile.mkdtemp(dir=folder)}"]


def time_tasks(arguments: Sequence[str]) -> Timing:
    """From the first batch to the last flush. Ray's start is left out, but its workers' imports are not."""
    run = prepare(Request.from_arguments(arguments))
    run.store.create()
    with (
        claim(run.store, "benchmark") as heartbeat,
        open_executor(run.experiment.executor, run.tasks) as executor,
        contextlib.redirect_stderr(io.StringIO()),
    ):
        scheduler = Scheduler(run.tasks, (), run.store, run.experiment.limits, Progress(len(run.tasks)), heartbeat)
        started, clock = time.perf_counter(), time.process_time()
        outcome = scheduler.run(executor)
        seconds, cpu = time.perf_counter() - started, time.process_time() - clock
    if outcome.done != len(run.tasks):
        sys.exit(f"tasks failed: {outcome}")
    return Timing(seconds, cpu, scan(run.store).tasks["sampling_seconds"].to_numpy().mean())


def planning(folder: Path) -> None:
    arguments = tiny_sweep(folder, 100_000)
    started = time.perf_counter()
    prepare(Request.from_arguments(arguments))
    print(f"Planning 100,000 tasks: {time.perf_counter() - started:.1f} s (target: about 2 s)")


def whole_runs(folder: Path) -> None:
    seconds = {}
    for tasks in (10_000, 100_000):
        arguments, started = tiny_sweep(folder, tasks), time.perf_counter()
        command = [sys.executable, "-P", "-m", "thali", "run", *arguments]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
            printed = process.stderr.read() if process.stderr else ""
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(printed)
        seconds[tasks] = time.perf_counter() - started
        files = sum(path.is_file() for path in Path(arguments[-1].removeprefix("out=")).rglob("*"))
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
        print(f"{tasks:,} tasks, report included: {seconds[tasks]:.0f} s, {files} files, {peak:.2f} GB in the driver")
    print("  (targets for 100,000: about 180 s on two cores, under 1,000 files, under 2 GB)")
    print(f"Ten times the tasks: {seconds[100_000] / seconds[10_000]:.1f} times as long (target: at most 12)")


def speed_up(folder: Path) -> None:
    def sweep(sweeps: int, *more: str) -> Timing:
        out = f"out={tempfile.mkdtemp(dir=folder)}"
        settings = ("sampler=gibbs", f"sampler.sweeps={sweeps}", "sampler.thin=10", "predict.draws=1")
        return time_tasks(["study=bars", "model=ibp", *settings, out, *more])

    sweeps = round(5000 / sweep(5000, "chains=2", "executor=local").task_cpu_seconds)
    one, two = (sweep(sweeps, "chains=40", f"executor.workers={workers}") for workers in (1, 2))
    print(
        f"80 tasks of {one.task_cpu_seconds:.1f} s: {one.seconds:.0f} s on one worker and {two.seconds:.0f} s on two, "
        f"{one.seconds / two.seconds:.2f} times as fast (target: at least 1.8)"
    )


def driver_cost(folder: Path) -> None:
    with patch.object(backlog, "MAX_BATCH", 1):
        per_batch = time_tasks(tiny_sweep(folder, 4000)).driver_cpu_seconds / 4000
    per_task = time_tasks(tiny_sweep(folder, 20_000)).driver_cpu_seconds / 20_000
    print(f"The driver's CPU time for a batch of one task: {per_batch * 1e3:.1f} ms")
    print(f"The driver's CPU time per task, in full batches: {per_task * 1e3:.2f} ms")
    print(f"One driver can therefore keep about {backlog.BATCH_SECONDS / per_batch:,.0f} cores busy.")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        time_tasks([*tiny_sweep(Path(name), 800), "executor=local"])  # fills the compile cache
        for measure in (planning, whole_runs, speed_up, driver_cost):
            measure(Path(name))


if __name__ == "__main__":
    main()

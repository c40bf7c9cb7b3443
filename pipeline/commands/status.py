"""Where a run stands, and what the rest of it will cost: `thali status` and `thali plan`."""

import heapq
import io
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from thali.pipeline.execution.executor import compile_for
from thali.pipeline.execution.ray_start import usable_cores
from thali.pipeline.execution.runner import AnyTask, Computation
from thali.pipeline.execution.session import Prepared
from thali.pipeline.execution.worker import Assignment, Batch, work
from thali.pipeline.store.checkpoints import Checkpoints
from thali.pipeline.store.contents import Contents, scan
from thali.pipeline.store.folder import Store
from thali.pipeline.store.heartbeats import running_jobs
from thali.pipeline.store.manifest import load_manifest, manifest_path
from thali.pipeline.store.stored_run import Counts
from thali.pipeline.terminal import counted, duration, say, size, warn

TRIAL_TASKS = 16
CELLS_SHOWN = 12


@dataclass(frozen=True)
class Estimate:
    """Of the tasks that are not done. None where the trial failed."""

    cells: int
    tasks: int
    done: int
    core_seconds: float | None
    disk_bytes: float | None


def show_status(store: Store) -> Counts:
    manifest, contents = load_manifest(store.require()), _scan(store)
    keys, cells = manifest.keys, manifest.members["cell"]
    counts, found = Counts.of(contents, keys), contents.find(keys)
    incomplete = len(pc.unique(cells.filter(pc.not_equal(found["status"][: len(cells)], "done"))))
    say(f"{manifest.study.name}, in {store.out}")
    say(f"Tasks: {counts}, of {counts.total:,}")
    if len(cells):
        say(f"Cells: {manifest.cells.num_rows - incomplete:,} complete, of {manifest.cells.num_rows:,}")
    unfinished = keys.filter(pc.not_equal(found["status"], "done"))
    if paused := pc.sum(pc.is_in(pa.array(Checkpoints(store).keys, pa.string()), unfinished)).as_py():
        say(f"Checkpoints: {counted(paused, 'unfinished task')}")
    errors = Counter(contents.find(pc.unique(keys))["error"].drop_null().to_pylist())
    for error, count in errors.most_common(5):
        say(f"Failed, {counted(count, 'task')}: {error[:300]}")
    jobs = running_jobs(store)
    for job in jobs:
        left = f", about {duration(job.seconds_left)}" if job.seconds_left is not None else ""
        say(f"Running: process {job.pid} on {job.host}, with {counted(job.tasks_left, 'task')} to go{left}")
    advice = f" To go on: {manifest.command}" if manifest.command else ""
    if not jobs and counts.done < counts.total:
        say(f"No job is running tasks now.{advice}")
    elif not jobs and not _is_reported(store):
        more = ", and its search may add tasks" if manifest.search and len(cells) else ""
        say(f"The tables and report are not written yet{more}.{advice}")
    return counts


def _is_reported(store: Store) -> bool:
    report = store.out / "report.html"
    return report.exists() and report.stat().st_mtime >= manifest_path(store).stat().st_mtime


def show_plan(run: Prepared) -> Estimate:
    """Writes nothing."""
    run.announce()
    _show_cells(run)
    status = _scan(run.store).find(pa.array([task.key for task in run.tasks], pa.string()))["status"].to_pylist()
    pending = [task for task, found in zip(run.tasks, status, strict=True) if found != "done"]
    done = len(run.tasks) - len(pending)
    say(f"{done:,} already done, {len(pending):,} to run.")
    families: dict[str, list[AnyTask]] = defaultdict(list)
    for task in pending:
        families[task.family if isinstance(task, Computation) else ""].append(task)
    seconds = disk = 0.0
    for family, tasks in families.items():
        if (cost := _trial(tasks, family, run.experiment.limits.task_seconds)) is None:
            return Estimate(len(run.plan.cells), len(run.tasks), done, None, None)
        seconds, disk = seconds + cost[0] * len(tasks), disk + cost[1] * len(tasks)
    if pending:
        settings = run.experiment.executor
        cores = min(len(pending), 1 if settings.name == "local" else settings.workers or usable_cores())
        shared = f", {duration(seconds / cores)} on {cores}" if cores > 1 else ""
        say(f"Time: about {duration(seconds)} on one core{shared}")
        say(f"Disk: about {size(disk)} of results, beside the summary and report")
    return Estimate(len(run.plan.cells), len(run.tasks), done, seconds, disk)


def _scan(store: Store) -> Contents:
    contents = scan(store)
    for problem in contents.problems():
        warn(problem)
    return contents


def _show_cells(run: Prepared) -> None:
    cells = run.plan.cells if run.keys else ()
    for number, cell in enumerate(cells[:CELLS_SHOWN]):
        say(f"  cell {number}: {' '.join(f'{key}={value}' for key, value in cell.items())}")
    if len(cells) > CELLS_SHOWN:
        say(f"  and {len(cells) - CELLS_SHOWN:,} more")


def _trial(tasks: Sequence[AnyTask], family: str, limit: float | None) -> tuple[float, float] | None:
    """Seconds and bytes a task, from one slice of work on a random few: keys are hashes, so their order is random."""
    sample = heapq.nsmallest(TRIAL_TASKS, tasks, key=lambda task: task.key)
    compile_for(sample)
    outcome = work(Batch([Assignment(task) for task in sample], task_seconds=limit))
    if "failures" in outcome.tables:
        warn(f"a trial task failed: {outcome.tables['failures']['error'][0].as_py()}")
        return None
    heading = f"Trial ({family})" if family else "Trial"
    if outcome.paused and not outcome.ended:
        paused = outcome.paused
        steps = f"{paused.done:,} of one task's {paused.steps:,} steps, so predicting is not counted"
        say(f"{heading}: {'the start of one task, so its time is a rough guess' if family else steps}.")
        return paused.wall_seconds * paused.steps / paused.done, sum(array.nbytes for array in paused.state.values())
    say(f"{heading}: {counted(outcome.ended, 'task')}, not stored.")
    seconds = outcome.seconds - (outcome.paused.wall_seconds if outcome.paused else 0)
    return seconds / outcome.ended, sum(map(_compressed_bytes, outcome.tables.values())) / outcome.ended


def _compressed_bytes(table: pa.Table) -> int:
    """Without the footer, which the many tasks of a real flush share."""
    file = io.BytesIO()
    pq.write_table(table, file, compression="zstd")
    return file.getbuffer().nbytes - pq.read_metadata(file).serialized_size

"""`thali plan`: what a command would run, and its cost in time and disk by a short trial. Nothing is written."""

import heapq
import io
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.parquet as pq

from thali.pipeline.commands.dispatch import prepare
from thali.pipeline.config.request import Request
from thali.pipeline.execution.compiling import compile_for
from thali.pipeline.execution.ray_start import usable_cores
from thali.pipeline.execution.runner import AnyTask, Computation
from thali.pipeline.execution.session import Session, unfinished
from thali.pipeline.execution.worker import Assignment, TaskBatch, work
from thali.pipeline.planning.views import varied_keys
from thali.pipeline.store.contents import scan_and_warn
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


def plan(request: Request) -> Estimate:
    session = prepare(request)
    session.announce()
    _show_cells(session)
    tasks = session.tasks
    pending, _ = unfinished(tasks, scan_and_warn(session.store))
    done = len(tasks) - len(pending)
    say(f"{done:,} already done, {len(pending):,} to run.")
    seconds, disk = _show_cost(session, pending) or (None, None)
    if session.is_adaptive and session.cell_count:
        verb = session.experiment.verb
        say(f"This is the first round of `thali {verb}`. Refining an emulator, and fitting through it, take more.")
    return Estimate(session.cell_count, len(tasks), done, seconds, disk)


def _show_cells(session: Session) -> None:
    cells = session.plan.cells if varied_keys(session.experiment, session.plan) else ()
    for number, cell in enumerate(cells[:CELLS_SHOWN]):
        say(f"  cell {number}: {' '.join(f'{key}={value}' for key, value in cell.items())}")
    if len(cells) > CELLS_SHOWN:
        say(f"  and {len(cells) - CELLS_SHOWN:,} more")


def _show_cost(session: Session, pending: Sequence[AnyTask]) -> tuple[float, float] | None:
    """Seconds on one core, and bytes on disk. None if a trial fails."""
    families: dict[str, list[AnyTask]] = defaultdict(list)
    for task in pending:
        families[task.family if isinstance(task, Computation) else ""].append(task)
    seconds = disk = 0.0
    for family, tasks in families.items():
        if (cost := _trial(tasks, family, session.experiment.limits.task_seconds)) is None:
            return None
        seconds, disk = seconds + cost[0] * len(tasks), disk + cost[1] * len(tasks)
    if pending:
        settings = session.experiment.executor
        cores = min(len(pending), 1 if settings.name == "local" else settings.workers or usable_cores())
        shared = f", {duration(seconds / cores)} on {cores}" if cores > 1 else ""
        say(f"Time: about {duration(seconds)} on one core{shared}")
        say(f"Disk: about {size(disk)} of results, beside the summary and report")
    return seconds, disk


def _trial(tasks: Sequence[AnyTask], family: str, limit: float | None) -> tuple[float, float] | None:
    """Seconds and bytes a task, from one slice of work on a random few: keys are hashes, so their order is random."""
    sample = heapq.nsmallest(TRIAL_TASKS, tasks, key=lambda task: task.key)
    compile_for(sample)
    outcome = work(TaskBatch([Assignment(task) for task in sample], task_seconds=limit))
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

"""One slice of work: as many tasks of a batch as fit in it. Every executor runs this, and nothing else."""

import faulthandler
import json
import time
import traceback
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa

from thali.pipeline.execution.compiling import compile_kernels
from thali.pipeline.execution.runner import CHUNK_GROWTH, CHUNK_SECONDS, AnyTask, Computation, Paused, run_task
from thali.pipeline.execution.time_limit import LONGEST_SECONDS, TaskTimeout, time_limit
from thali.pipeline.store.schemas import Rows, to_tables

SLICE_SECONDS = 3.0
HUNG_SECONDS = 5  # how far compiled code may overrun a task's time limit before its worker is ended


class Assignment(NamedTuple):
    task: AnyTask
    paused: Paused | None = None


@dataclass(frozen=True, eq=False)
class TaskBatch:
    assignments: Sequence[Assignment]
    slice_seconds: float = SLICE_SECONDS
    task_seconds: float | None = None


@dataclass(frozen=True, eq=False)
class Outcome:
    ended: int  # so many of the batch's first tasks are in the tables, done or failed
    tables: dict[str, pa.Table]
    paused: Paused | None  # the task after those
    seconds: float


def work(batch: TaskBatch) -> Outcome:
    rows: Rows = defaultdict(list)
    ended, paused, seconds = 0, None, 0.0
    spec = None
    for task, earlier in batch.assignments:
        started = time.monotonic()
        try:
            if task.spec is not spec:
                model = task.spec.model()
                model.compile(task.spec.inference)
                spec, started = task.spec, time.monotonic()
            # After tiny tasks, one step to learn the pace would cost as much as the rest.
            first_chunk = CHUNK_GROWTH if seconds < ended * CHUNK_SECONDS / CHUNK_GROWTH else 1
            with time_limit(batch.task_seconds, earlier.wall_seconds if earlier else 0):
                deadline = started + batch.slice_seconds - seconds
                if isinstance(task, Computation):
                    result = task.run(earlier, deadline)
                else:
                    result = run_task(task, model, earlier, deadline, first_chunk)
        except (Exception, SystemExit, TaskTimeout) as error:
            result = failure(task, f"{type(error).__name__}: {error}", traceback.format_exc())
        seconds += time.monotonic() - started
        if isinstance(result, Paused):
            paused = result
            break
        ended += 1
        for name, found in result.items():
            rows[name] += found
        if seconds >= batch.slice_seconds or "failures" in result:
            break
    return Outcome(ended, to_tables(rows), paused, seconds)


def failure(task: AnyTask, error: str, trace: str) -> Rows:
    parameters = json.dumps(task.describe(), default=lambda value: f"<{type(value).__name__}>")
    error, trace = (text.encode(errors="backslashreplace").decode() for text in (error, trace))
    return {"failures": [(task.key, parameters, error, trace)]}


def work_or_die(batch: TaskBatch) -> Outcome:
    """No signal can interrupt compiled code, so a worker that is stuck in it past the time limit ends itself."""
    if batch.task_seconds is None:
        return work(batch)
    compile_kernels(list(dict.fromkeys(task.spec for task, _ in batch.assignments)))
    longest = min(batch.slice_seconds + batch.task_seconds + HUNG_SECONDS, LONGEST_SECONDS)
    faulthandler.dump_traceback_later(longest, exit=True, file=2)
    try:
        return work(batch)
    finally:
        faulthandler.cancel_dump_traceback_later()

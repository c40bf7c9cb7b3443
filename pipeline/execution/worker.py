"""One slice of work: as many tasks of a batch as fit in it. Both executors run this, and nothing else."""

import json
import signal
import threading
import time
import traceback
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa

from thali.pipeline.execution.runner import CHUNK_GROWTH, CHUNK_SECONDS, AnyTask, Computation, Paused, run_task
from thali.pipeline.store.schemas import Rows, to_tables

SLICE_SECONDS = 3.0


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


class TaskTimeout(BaseException):
    """Not an Exception, so that a model's own `except Exception` does not swallow it."""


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
            with _time_limit(batch.task_seconds, earlier.wall_seconds if earlier else 0):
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


@contextmanager
def _time_limit(limit: float | None, used: float) -> Iterator[None]:
    """Interrupts Python code at once, and compiled code when it returns."""

    def expire(*_: object) -> None:
        raise TaskTimeout(f"the task ran for longer than limits.task_seconds={limit:g}")

    if limit is not None and used >= limit:
        expire()
    if limit is None or threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGALRM, expire)
    signal.setitimer(signal.ITIMER_REAL, min(limit - used, 1e8))
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)

"""What one task costs, by a trial of a few seconds. A task that is too long for that is timed in part."""

import heapq
import io
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from thali.model.settings import ChainSettings
from thali.pipeline.execution.compiling import compile_for
from thali.pipeline.execution.runner import AnyTask, Computation, Paused
from thali.pipeline.execution.time_limit import TaskTimeout
from thali.pipeline.execution.worker import Assignment, Outcome, TaskBatch, work
from thali.pipeline.planning.task import Task
from thali.pipeline.terminal import counted, duration, say, warn

TRIAL_TASKS = 16
PATIENCE_SECONDS = 8.0
PACE_SECONDS = 1.0


class Cost(NamedTuple):
    seconds: float
    bytes: float
    is_least: bool = False  # whether a part of the task took too long to be timed


def trial(tasks: Sequence[AnyTask], family: str, limit: float | None) -> Cost | None:
    """From one slice of work on a random few: keys are hashes, so their order is random. None if one of them fails."""
    sample = heapq.nsmallest(TRIAL_TASKS, tasks, key=lambda task: task.key)
    compile_for(sample)
    heading = f"Trial ({family})" if family else "Trial"
    # A fit pauses often enough by itself, and may spend its first seconds compiling.
    is_ours = not family and (limit is None or limit > PATIENCE_SECONDS)
    outcome = work(
        TaskBatch([Assignment(task) for task in sample], task_seconds=PATIENCE_SECONDS if is_ours else limit)
    )
    if error := _error(outcome):
        if is_ours and error.startswith(TaskTimeout.__name__):
            return _without_start(sample[outcome.ended - 1], heading)
        warn(f"a trial task failed: {error}")
        return None
    if outcome.paused and not outcome.ended:
        paused = outcome.paused
        steps = f"the start of one task's {paused.steps:,} steps, so predicting is not counted"
        say(f"{heading}: {'the start of one task, so its time is a rough guess' if family else steps}.")
        size = sum(array.nbytes for array in paused.state.values())
        return Cost(
            paused.wall_seconds * paused.steps / paused.done if family else _to_the_end(sample[0], paused), size
        )
    say(f"{heading}: {counted(outcome.ended, 'task')}, not stored.")
    seconds = outcome.seconds - (outcome.paused.wall_seconds if outcome.paused else 0)
    return Cost(seconds / outcome.ended, sum(map(_compressed_bytes, outcome.tables.values())) / outcome.ended)


def _error(outcome: Outcome) -> str:
    return outcome.tables["failures"]["error"][0].as_py() if "failures" in outcome.tables else ""


def _to_the_end(task: AnyTask, paused: Paused) -> float:
    """The first step may hold a long search for a start, so the pace is taken from the next ones."""
    done, seconds, steps = paused.done, paused.wall_seconds, paused.steps
    later = work(TaskBatch([Assignment(task, paused)], PACE_SECONDS, seconds + PATIENCE_SECONDS))
    if later.paused:
        return seconds + later.seconds / (later.paused.done - done) * (steps - done)
    return seconds * steps / done if _error(later) else seconds + later.seconds


def _without_start(task: AnyTask, heading: str) -> Cost:
    """A chain's sweeps can be timed from an empty start, where its own start or its predictions can't be waited for."""
    cut = f"{heading}: cut short after {duration(PATIENCE_SECONDS)}"
    if not isinstance(task, Computation) and isinstance(settings := task.spec.inference.sampler, ChainSettings):
        inference = replace(task.spec.inference, sampler=replace(settings, init="empty"))
        plain = Task(task.key, replace(task.spec, inference=inference, test=None), task.chain)
        outcome = work(TaskBatch([Assignment(plain)], 2 * PACE_SECONDS, PATIENCE_SECONDS))
        if not _error(outcome):
            share = outcome.paused.done / outcome.paused.steps if outcome.paused else 1
            say(f"{cut}. Sweeps were timed from an empty start, so the search for one and predicting are not counted.")
            return Cost(PATIENCE_SECONDS + outcome.seconds / share, 0, is_least=True)
    say(f"{cut}, in the middle of one step.")
    return Cost(PATIENCE_SECONDS, 0, is_least=True)


def _compressed_bytes(table: pa.Table) -> int:
    """Without the footer, which the many tasks of a real flush share."""
    file = io.BytesIO()
    pq.write_table(table, file, compression="zstd")
    return file.getbuffer().nbytes - pq.read_metadata(file).serialized_size

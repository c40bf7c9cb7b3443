"""The driver's loop: hand out batches, store what comes back, retry what is lost, and stop cleanly."""

import json
import math
import signal
import time
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from thali.conf import schema
from thali.pipeline.execution.backlog import Backlog
from thali.pipeline.execution.executor import Executor, Lost
from thali.pipeline.execution.progress import Progress
from thali.pipeline.execution.runner import AnyTask, Paused
from thali.pipeline.execution.signals import Stopped, on_stop_signal
from thali.pipeline.execution.worker import SLICE_SECONDS, Assignment, Outcome, TaskBatch, failure
from thali.pipeline.store.checkpoints import Checkpoints
from thali.pipeline.store.damage import DamagedShard
from thali.pipeline.store.folder import Store
from thali.pipeline.store.heartbeats import Heartbeat
from thali.pipeline.store.schemas import to_tables
from thali.pipeline.store.writer import Writer
from thali.pipeline.terminal import note, warn

FLUSH_SECONDS = 5.0
FLUSH_BYTES = 2**26
ATTEMPTS = 4  # a task whose worker dies so often in a row is what kills it
FAILURES_SHOWN = 10


@dataclass
class RoundOutcome:
    """How the tasks of one round ended. Those that the store already held are not counted."""

    done: int = 0
    failed: int = 0
    gave_up: bool = False  # every probe failed


class Scheduler:
    def __init__(
        self,
        tasks: Sequence[AnyTask],
        failed_before: Collection[str],
        store: Store,
        limits: schema.Limits,
        progress: Progress,
        heartbeat: Heartbeat,
        start_of: Callable[[str], Paused | None] = lambda key: None,
    ) -> None:
        """`start_of` gives the first state of a task that does not start from its seed."""
        self._start_of = start_of
        self._limits, self._progress, self._heartbeat = limits, progress, heartbeat
        self._writer, self._checkpoints = Writer(store), Checkpoints(store)
        self._backlog = Backlog(tasks, failed_before, limits.failures, self._resume)
        self._slice_seconds = min(SLICE_SECONDS, limits.checkpoint_seconds)
        self._total, self._so_far, self._in_flight = len(tasks), RoundOutcome(), 0
        self._paused: dict[str, Paused] = {}
        self._saved_seconds: dict[str, float] = {}  # how long each paused task had run at its last checkpoint
        self._deaths: Counter[str] = Counter()
        self._errors_shown: set[str] = set()
        self._signal: int | None = None
        self._flushed = self._loss_shown = -math.inf

    def run(self, executor: Executor) -> RoundOutcome:
        """Raises Stopped after a signal, once all that was finished or paused is on disk."""
        with on_stop_signal(self._note_signal):
            try:
                self._flush()
                while (self._backlog or self._in_flight) and not (self._signal or self._so_far.gave_up):
                    self._hand_out(executor)
                    self._take_in(executor)
                    if time.monotonic() - self._flushed > FLUSH_SECONDS or self._writer.waiting_bytes > FLUSH_BYTES:
                        self._flush()
                if self._signal:
                    self._wind_down(executor)
            finally:
                self._save_all()
        if self._signal:
            raise Stopped(self._signal)
        return self._so_far

    def _note_signal(self, number: int) -> None:
        if self._signal and number == signal.SIGINT:
            raise Stopped(number)
        self._signal = number

    def _hand_out(self, executor: Executor) -> None:
        capacity = executor.capacity()
        while self._backlog and self._in_flight < capacity:
            executor.submit(TaskBatch(self._backlog.take(capacity), self._slice_seconds, self._limits.task_seconds))
            self._in_flight += 1

    def _take_in(self, executor: Executor) -> None:
        for batch, outcome in executor.wait(0.2):
            self._in_flight -= 1
            if isinstance(outcome, Lost):
                self._retry(batch, outcome)
            else:
                self._accept(batch, outcome)
        partly = sum(paused.done / paused.steps for paused in self._paused.values())
        self._progress.update(self._so_far.done, self._so_far.failed, partly)

    def _wind_down(self, executor: Executor) -> None:
        """Save first, since a scheduler may be killing the workers too. Then wait for the slices under way."""
        self._save_all()
        note("Stopping: saving the work under way.")
        self._in_flight -= len(executor.withdraw())
        deadline = time.monotonic() + self._slice_seconds + 1
        while self._in_flight and time.monotonic() < deadline:
            self._take_in(executor)

    def _accept(self, batch: TaskBatch, outcome: Outcome) -> None:
        for task, _ in batch.assignments[: outcome.ended] if self._paused else ():
            self._paused.pop(task.key, None)
            self._saved_seconds.pop(task.key, None)
        self._record(outcome)
        rest, progressed = batch.assignments[outcome.ended :], float(outcome.ended)
        if paused := outcome.paused:
            task, rest = rest[0].task, rest[1:]
            progressed += paused.done / paused.steps if task.key not in self._paused else 0
            self._paused[task.key] = paused
            self._deaths.pop(task.key, None)
            if paused.wall_seconds - self._saved_seconds.get(task.key, 0) >= self._limits.checkpoint_seconds:
                self._save(task.key)
            self._backlog.give_back_alone([Assignment(task, paused)])
        self._backlog.give_back(rest)
        self._backlog.observe(progressed, outcome.seconds)

    def _record(self, outcome: Outcome) -> None:
        self._writer.add(outcome.tables)
        if "tasks" in outcome.tables:
            self._so_far.done += outcome.tables["tasks"].num_rows
        for row in outcome.tables["failures"].to_pylist() if "failures" in outcome.tables else ():
            self._so_far.failed += 1
            self._backlog.probes.discard(row["key"])
            self._show_failure(row["error"], json.loads(row["parameters"]))
        unended = self._total - self._so_far.failed
        self._so_far.gave_up = bool(unended) and not (self._backlog.probes or self._so_far.done)

    def _retry(self, batch: TaskBatch, lost: Lost) -> None:
        """One at a time, since any task of the batch may be what killed the worker."""
        if self._signal:
            return
        if len(batch.assignments) == 1:
            task = batch.assignments[0].task
            self._deaths[task.key] += 1
            if self._deaths[task.key] >= ATTEMPTS:
                limit = ", or outruns limits.task_seconds in compiled code" if batch.task_seconds else ""
                error = f"its worker died {ATTEMPTS} times in a row: the task crashes, runs out of memory{limit}"
                self._accept(batch, Outcome(1, to_tables(failure(task, error, lost.cause)), None, batch.slice_seconds))
                return
        if time.monotonic() - self._loss_shown > FLUSH_SECONDS:  # a lost node loses many batches at once
            self._loss_shown = time.monotonic()
            note("A worker was lost. Its work will be run again.")
        self._backlog.give_back_alone(batch.assignments)

    def _show_failure(self, error: str, parameters: dict[str, object]) -> None:
        if error not in self._errors_shown and len(self._errors_shown) < FAILURES_SHOWN:
            self._errors_shown.add(error)
            shown = (
                item
                for item in parameters.items()
                if item[0].split(".")[0] in ("condition", "chain", "round", "model", "participant")
            )
            where = " ".join(f"{key}={value}" for key, value in shown if value is not None and "_target_" not in key)
            note(f"A task failed ({where}): {error[:500]}")

    def _resume(self, key: str) -> Paused | None:
        if key in self._paused:
            return self._paused[key]
        try:
            arrays = self._checkpoints.load(key)
        except DamagedShard as shard:
            warn(f"{shard}, so its task starts again")
            self._checkpoints.remove(key)
            arrays = None
        if arrays is None:
            return self._start_of(key)
        paused = self._paused[key] = Paused.from_arrays(arrays)
        self._saved_seconds[key] = paused.wall_seconds
        self._progress.credit(paused.done / paused.steps)
        return paused

    def _save(self, key: str) -> None:
        self._checkpoints.save(key, self._paused[key].to_arrays())
        self._saved_seconds[key] = self._paused[key].wall_seconds

    def _save_all(self) -> None:
        self._flush()
        for key, paused in self._paused.items():
            if paused.wall_seconds != self._saved_seconds.get(key):
                self._save(key)

    def _flush(self) -> None:
        self._flushed = time.monotonic()
        for key in self._writer.flush():
            self._checkpoints.remove(key)
        self._heartbeat.report(self._total - self._so_far.done - self._so_far.failed, self._progress.seconds_left())

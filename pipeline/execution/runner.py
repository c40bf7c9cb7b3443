"""Running one task until it is done or its time is up."""

import time
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from thali.model import Arrays, Learner, Model, Posterior, Sampler
from thali.model.inference.kernel import nest, unnest
from thali.pipeline.execution.continuation import Continuation
from thali.pipeline.execution.rows import (
    checked_expectation,
    checked_prediction,
    posterior_rows,
    prediction_rows,
    size_of,
)
from thali.pipeline.planning.task import Task, TaskSpec, task_seed
from thali.pipeline.store.schemas import Rows
from thali.pipeline.store.states import state_rows

CHUNK_SECONDS = 0.25  # how often the clock is looked at, where steps are short
CHUNK_GROWTH = 16
_COUNTERS = ("steps", "done", "sampling_seconds", "predicting_seconds", "wall_seconds")


@dataclass
class Paused:
    """An unfinished task, in plain arrays."""

    steps: int
    done: int = 0
    sampling_seconds: float = 0.0
    predicting_seconds: float = 0.0
    wall_seconds: float = 0.0
    state: Arrays = field(default_factory=dict)
    curve: Arrays = field(default_factory=dict)  # the predictions made after each object so far

    def to_arrays(self) -> Arrays:
        counters = {name: np.array(getattr(self, name)) for name in _COUNTERS}
        return counters | nest("state", self.state) | nest("curve", self.curve)

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Paused":
        counters = {name: arrays[name].item() for name in _COUNTERS}
        return cls(**counters, state=unnest("state", arrays), curve=unnest("curve", arrays))


class Computation(ABC):
    """A task that is no chain or filter, and runs itself."""

    key: str
    spec: TaskSpec  # whose model it needs compiled
    noun: ClassVar[str]  # what messages call it

    @property
    @abstractmethod
    def family(self) -> str:
        """A name for the tasks that cost about as much as this one."""

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """For the record of a failure."""

    @abstractmethod
    def run(self, paused: Paused | None, deadline: float) -> Rows | Paused:
        """As `run_task`."""


AnyTask = Task | Computation


def run_task(task: Task, model: Model, paused: Paused | None, deadline: float, first_chunk: int = 1) -> Rows | Paused:
    """Takes at least one step. The results don't depend on where, or how often, a task is paused."""
    started, clock = time.monotonic(), time.process_time()
    sampler = model.infer(task.spec.train, task.spec.inference)
    if isinstance(model, Learner):  # its `infer` only checks it and loads its machine code
        clock = time.process_time()
    seed = task_seed(task.lineage.origin if task.lineage else task.key)
    if task.lineage:
        sampler = Continuation(sampler, task.lineage.lengths)
    now = paused or Paused(int(sampler.steps), state=sampler.init(np.random.default_rng(seed)))
    now.sampling_seconds += time.process_time() - clock
    chunk = 1 if task.spec.each_object else first_chunk
    while now.done < now.steps:
        chunk_started, clock = time.monotonic(), time.process_time()
        chunk = min(chunk, now.steps - now.done)
        now.state = sampler.advance(now.state, chunk)
        now.done += chunk
        now.sampling_seconds += time.process_time() - clock
        if task.spec.each_object:
            values, error, expected = _predict(task, model, _collect(sampler, now), now)
            now.curve |= {f"values/{now.done}": values, f"error/{now.done}": error} | nest("expected", expected)
        else:
            chunk = max(1, int(chunk * min(CHUNK_GROWTH, CHUNK_SECONDS / (time.monotonic() - chunk_started + 1e-9))))
        if time.monotonic() >= deadline and now.done < now.steps:
            now.wall_seconds += time.monotonic() - started
            now.state = _plain_arrays(now.state)
            return now
    final = state_rows(task.key, sampler.final_state(now.state)) if sampler.extensible else []
    return _finish(task, model, _collect(sampler, now), now, final)


def _collect(sampler: Sampler, now: Paused) -> Posterior:
    clock = time.process_time()
    posterior = sampler.collect(now.state)
    now.sampling_seconds += time.process_time() - clock
    return posterior


def _predict(task: Task, model: Model, posterior: Posterior, now: Paused) -> tuple[np.ndarray, np.ndarray, Arrays]:
    spec, clock = task.spec, time.process_time()
    assert spec.test is not None
    done = task.lineage.lengths[-1] if task.lineage else now.done  # whether or not earlier rounds were repeated
    rng = np.random.default_rng([task_seed(task.key), 1 + done])
    prediction = model.predict(spec.train, posterior.draws, spec.test, spec.new_features, rng)
    now.predicting_seconds += time.process_time() - clock
    return *checked_prediction(prediction, len(spec.test)), checked_expectation(prediction, len(spec.test))


def _finish(task: Task, model: Model, posterior: Posterior, now: Paused, final: list[tuple]) -> Rows:
    rows = posterior_rows(task.key, posterior, len(task.spec.train)) | {"states": final}
    if task.spec.test is not None:
        seen = range(1, now.done + 1) if task.spec.each_object else ()
        curve = {count: (now.curve[f"values/{count}"], now.curve[f"error/{count}"]) for count in seen}
        values, error, expected = (
            (*curve[now.done], unnest("expected", now.curve)) if curve else _predict(task, model, posterior, now)
        )
        made = [(None, (values, error)), *curve.items()]
        rows["expectations"] = [(task.key, expected["mean"], expected["sd"])] if expected else []
        rows["predictions"] = [row for count, found in made for row in prediction_rows(task.key, count, *found)]
    best = None if posterior.best_log_joint is None else float(posterior.best_log_joint)
    seconds = (now.sampling_seconds, now.predicting_seconds)
    features = (str(model.feature_shifts), len(posterior.feature_draws))
    return rows | {
        "tasks": [(task.key, posterior.method, bool(posterior.random_start), *seconds, best, *features, size_of(rows))]
    }


def _plain_arrays(state: Arrays) -> Arrays:
    arrays = {name: np.asarray(value) for name, value in state.items()}
    for name, array in arrays.items():
        if array.dtype.hasobject:
            raise TypeError(f"a sampler's state must be plain arrays, so that it can be saved; {name!r} is not one")
    return arrays

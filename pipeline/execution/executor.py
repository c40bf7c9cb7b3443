"""What the scheduler needs of an executor, and the one that is this process."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple, Protocol

from thali.conf import schema
from thali.pipeline.execution.runner import AnyTask
from thali.pipeline.execution.worker import Batch, Outcome, work
from thali.pipeline.planning.task import Job
from thali.pipeline.terminal import note

PATIENCE_SECONDS = 5


class Lost(NamedTuple):
    """The worker died, or its node did."""

    cause: str


class Executor(Protocol):
    def capacity(self) -> int:
        """How many batches to keep submitted."""

    def submit(self, batch: Batch) -> None: ...

    def wait(self, seconds: float) -> list[tuple[Batch, Outcome | Lost]]:
        """The batches that have come back, if need be after waiting so long for one."""

    def withdraw(self) -> list[Batch]:
        """Take back batches that no worker can have begun."""


class LocalExecutor:
    def __init__(self) -> None:
        self._batches: list[Batch] = []

    def capacity(self) -> int:
        return 1

    def submit(self, batch: Batch) -> None:
        self._batches.append(batch)

    def wait(self, seconds: float) -> list[tuple[Batch, Outcome | Lost]]:
        return [(batch, work(batch)) for batch in self.withdraw()]

    def withdraw(self) -> list[Batch]:
        batches, self._batches = self._batches, []
        return batches


@contextmanager
def open_executor(settings: schema.Executor, tasks: Sequence[AnyTask], later: int = 0) -> Iterator[Executor]:
    """`later` counts tasks that will follow these."""
    kinds = compile_for(tasks)
    if settings.name == "local":
        yield LocalExecutor()
        return
    from thali.pipeline.execution.ray_executor import open_ray

    with open_ray(settings, kinds, len(tasks) + later) as executor:
        yield executor


def compile_for(tasks: Sequence[AnyTask]) -> list[Job]:
    """Returns the jobs that were compiled for. Says what the wait is about, if there is one."""
    kinds = _distinct_kernels(tasks)
    explanation = threading.Timer(PATIENCE_SECONDS, note, ["Compiling the model. Later runs will find it in a cache."])
    explanation.start()
    try:
        compile_kernels(kinds)
    finally:
        explanation.cancel()
    return kinds


def _distinct_kernels(tasks: Sequence[AnyTask]) -> list[Job]:
    """One job of each kind that may need code of its own. Jobs that differ only in numbers don't."""

    def kind(job: Job) -> tuple[object, ...]:
        settings = (*job.parameters.values(), *vars(job.inference.sampler).values())
        switches = (
            value if isinstance(value, str) else bool(value) for value in settings if not hasattr(value, "shape")
        )
        return job.source, type(job.inference.sampler), job.test is None, *switches

    return list({kind(job): job for job in dict.fromkeys(task.job for task in tasks)}.values())


def compile_kernels(jobs: Sequence[Job]) -> None:
    """Once a machine, before fanning out: with a cold cache every worker would compile by itself."""
    for job in jobs:
        with suppress(Exception):  # the job's tasks will meet the same error, and be stored as failures
            job.model().compile(job.inference)

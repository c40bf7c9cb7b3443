"""What the scheduler needs of an executor, and the one that is this process."""

import os
from typing import NamedTuple, Protocol

from thali.pipeline.execution.worker import Outcome, TaskBatch, work


def usable_cores() -> int:
    """Those that Slurm and the affinity mask allow. Ray would count all of a machine's."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    granted = os.environ.get("SLURM_CPUS_PER_TASK") or os.environ.get("SLURM_CPUS_ON_NODE") or ""
    return min(allowed, int(granted)) if granted.isdecimal() and int(granted) else allowed


class Lost(NamedTuple):
    """The worker died, or its node did."""

    cause: str


class Executor(Protocol):
    def capacity(self) -> int:
        """How many batches to keep submitted."""

    def submit(self, batch: TaskBatch) -> None: ...

    def wait(self, seconds: float) -> list[tuple[TaskBatch, Outcome | Lost]]:
        """The batches that have come back, if need be after waiting so long for one."""

    def withdraw(self) -> list[TaskBatch]:
        """Take back batches that no worker can have begun."""


class LocalExecutor:
    def __init__(self) -> None:
        self._batches: list[TaskBatch] = []

    def capacity(self) -> int:
        return 1

    def submit(self, batch: TaskBatch) -> None:
        self._batches.append(batch)

    def wait(self, seconds: float) -> list[tuple[TaskBatch, Outcome | Lost]]:
        return [(batch, work(batch)) for batch in self.withdraw()]

    def withdraw(self) -> list[TaskBatch]:
        batches, self._batches = self._batches, []
        return batches

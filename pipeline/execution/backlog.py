"""The tasks that are still to be handed out: in what order, and how many at a time."""

import math
from collections import deque
from collections.abc import Callable, Collection, Iterable, Sequence

from thali.model.inference.mcmc import spread
from thali.pipeline.execution.runner import AnyTask, Paused
from thali.pipeline.execution.worker import Assignment

BATCH_SECONDS = 1.0
MAX_BATCH = 2000


class Backlog:
    """Probes from all over the grid go first. The rest keep their order, so that a cell's results lie together."""

    def __init__(
        self,
        tasks: Sequence[AnyTask],
        failed_before: Collection[str],
        probes: int,
        resume: Callable[[str], Paused | None],
    ) -> None:
        fresh = [task for task in tasks if task.key not in failed_before]
        again = [task for task in tasks if task.key in failed_before]
        first = [fresh[i] for i in spread(len(fresh), probes)]
        first += [again[i] for i in spread(len(again), probes - len(first))]
        self.probes = {task.key for task in first}
        self._waiting = deque([*first, *(task for task in (*fresh, *again) if task.key not in self.probes)])
        self._alone: deque[Assignment] = deque()
        self._resume = resume
        self._task_seconds = math.inf

    def __len__(self) -> int:
        return len(self._waiting) + len(self._alone)

    def take(self, capacity: int) -> list[Assignment]:
        """About a second's work, but toward the end no more than one worker's share of what is left."""
        if self._alone:
            return [self._alone.popleft()]
        size = max(1, min(int(BATCH_SECONDS / self._task_seconds), MAX_BATCH, len(self._waiting) // capacity))
        tasks = (self._waiting.popleft() for _ in range(size))
        return [Assignment(task, self._resume(task.key)) for task in tasks]

    def observe(self, tasks: float, seconds: float) -> None:
        """Believes at once that tasks are long, and only by degrees that they are short."""
        latest = max(seconds / max(tasks, 1e-6), 1e-6)
        self._task_seconds = max(latest, min(self._task_seconds, BATCH_SECONDS) / 4)

    def give_back(self, assignments: Sequence[Assignment]) -> None:
        self._waiting.extendleft(task for task, _ in reversed(assignments))

    def give_back_alone(self, assignments: Iterable[Assignment]) -> None:
        """These go out next, each as a batch of its own."""
        self._alone.extend(assignments)

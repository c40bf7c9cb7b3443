"""Fitting several models side by side, on this machine's cores."""

from collections.abc import Callable, Sequence
from typing import Any

from thali.analysis.fitting.results import in_turn
from thali.pipeline.execution.ray_start import usable_cores

FEWEST_PEOPLE = 30  # with fewer, starting the processes takes about as long as it saves


def side_by_side(people: int, jobs: Sequence[Callable[[], Any]]) -> list[Any]:
    """Each job has its own random stream, so where it runs changes nothing."""
    workers = min(usable_cores(), len(jobs))
    if people < FEWEST_PEOPLE or workers < 2:
        return in_turn(jobs)
    from joblib import Parallel, delayed

    return Parallel(workers, batch_size=1, max_nbytes=None, idle_worker_timeout=5)(delayed(job)() for job in jobs)

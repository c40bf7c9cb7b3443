"""Compiling the kernels that some tasks need, before any of them is handed out."""

import threading
from collections.abc import Sequence
from contextlib import suppress

from thali.pipeline.execution.runner import AnyTask
from thali.pipeline.planning.task import Job
from thali.pipeline.terminal import note

PATIENCE_SECONDS = 5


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

"""Compiling the kernels that some tasks need, before any of them is handed out."""

import threading
from collections.abc import Sequence
from contextlib import suppress

from thali.pipeline.execution.runner import AnyTask
from thali.pipeline.planning.task import TaskSpec
from thali.pipeline.terminal import note

PATIENCE_SECONDS = 5


def compile_for(tasks: Sequence[AnyTask]) -> list[TaskSpec]:
    """Returns the specs that were compiled for. Says what the wait is about, if there is one."""
    kinds = _distinct_kernels(tasks)
    explanation = threading.Timer(PATIENCE_SECONDS, note, ["Compiling the model. Later runs will find it in a cache."])
    explanation.start()
    try:
        compile_kernels(kinds)
    finally:
        explanation.cancel()
    return kinds


def _distinct_kernels(tasks: Sequence[AnyTask]) -> list[TaskSpec]:
    """One spec of each kind that may need code of its own. Specs that differ only in numbers don't."""

    def kind(spec: TaskSpec) -> tuple[object, ...]:
        settings = (*spec.parameters.values(), *vars(spec.inference.sampler).values())
        switches = (
            value if isinstance(value, str) else bool(value) for value in settings if not hasattr(value, "shape")
        )
        return spec.source, type(spec.inference.sampler), spec.test is None, *switches

    return list({kind(spec): spec for spec in dict.fromkeys(task.spec for task in tasks)}.values())


def compile_kernels(specs: Sequence[TaskSpec]) -> None:
    """Call it once a machine before fanning out: with a cold cache every worker would compile by itself."""
    for spec in specs:
        with suppress(Exception):  # the spec's tasks will meet the same error, and be stored as failures
            spec.model().compile(spec.inference)

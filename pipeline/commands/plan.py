"""`thali plan`: what a command would run, and its cost in time and disk by a short trial. Nothing is written."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from thali.pipeline.commands.dispatch import prepare
from thali.pipeline.commands.plan_rounds import show_rounds
from thali.pipeline.commands.trial import trial
from thali.pipeline.config.request import Request
from thali.pipeline.execution.executor import usable_cores
from thali.pipeline.execution.runner import AnyTask, Computation
from thali.pipeline.execution.session import Session, unfinished
from thali.pipeline.planning.views import varied_keys
from thali.pipeline.store.contents import scan_and_warn
from thali.pipeline.terminal import duration, say, size

CELLS_SHOWN = 12


@dataclass(frozen=True)
class Estimate:
    """Of the tasks that are not done. None where the trial failed."""

    cells: int
    tasks: int
    done: int
    core_seconds: float | None
    disk_bytes: float | None
    most_core_seconds: float | None = None  # with `extend.most_sweeps`: if all open chains spend their budget


def plan(request: Request) -> Estimate:
    session = prepare(request)
    session.announce()
    _show_cells(session)
    tasks = session.tasks
    pending, _ = unfinished(tasks, scan_and_warn(session.store))
    done = len(tasks) - len(pending)
    say(f"{done:,} already done, {len(pending):,} to run.")
    seconds, disk = _show_cost(session, pending) or (None, None)
    if session.is_adaptive and session.cell_count:
        verb = session.experiment.verb
        say(f"This is the first round of `thali {verb}`. Refining an emulator, and fitting through it, take more.")
    if session.extends and seconds is not None:
        later = show_rounds(session, seconds / max(1, len(pending)))
        counts = (len(tasks) + later.counts.total, done + later.counts.done)
        return Estimate(session.cell_count, *counts, seconds + later.due_seconds, disk, seconds + later.most_seconds)
    return Estimate(session.cell_count, len(tasks), done, seconds, disk)


def _show_cells(session: Session) -> None:
    cells = session.plan.cells if varied_keys(session.experiment, session.plan) else ()
    for number, cell in enumerate(cells[:CELLS_SHOWN]):
        say(f"  cell {number}: {' '.join(f'{key}={value}' for key, value in cell.items())}")
    if len(cells) > CELLS_SHOWN:
        say(f"  and {len(cells) - CELLS_SHOWN:,} more")


def _show_cost(session: Session, pending: Sequence[AnyTask]) -> tuple[float, float] | None:
    """Seconds on one core, and bytes on disk. None if a trial fails."""
    families: dict[str, list[AnyTask]] = defaultdict(list)
    for task in pending:
        families[task.family if isinstance(task, Computation) else ""].append(task)
    seconds = disk = 0.0
    is_least = False
    for family, tasks in families.items():
        if (cost := trial(tasks, family, session.experiment.limits.task_seconds)) is None:
            return None
        seconds, disk = seconds + cost.seconds * len(tasks), disk + cost.bytes * len(tasks)
        is_least |= cost.is_least
    if pending:
        settings = session.experiment.executor
        cores = min(len(pending), 1 if settings.name == "local" else settings.workers or usable_cores())
        shared = f", {duration(seconds / cores)} on {cores}" if cores > 1 else ""
        say(f"Time: {'more than' if is_least else 'about'} {duration(seconds)} on one core{shared}")
        say("Disk: not known" if is_least else f"Disk: about {size(disk)} of results, beside the summary and report")
    return seconds, disk

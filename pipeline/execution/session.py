"""A session takes one experiment, and adds, runs and reads its cells.

    with Session(experiment) as session:
        session.add(cells)
        session.run()
        session.read(lambda stored: stored.batch([0]))

`thali run` is one such round, in which `run` also extends chains if it is asked to. `thali fit` is several, each
chosen by what the last one found. Adding checks all input and writes nothing, so `thali plan` and `thali submit` can
look at a first round without running it.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from thali.conf import schema
from thali.pipeline.config.choice import Cell
from thali.pipeline.config.experiment import Experiment
from thali.pipeline.execution import notices, round_notices
from thali.pipeline.execution.compiling import compile_for
from thali.pipeline.execution.executor import Executor, LocalExecutor, usable_cores
from thali.pipeline.execution.progress import Progress
from thali.pipeline.execution.record import manifest_of, record
from thali.pipeline.execution.rounds import ChainRounds
from thali.pipeline.execution.runner import AnyTask, Computation
from thali.pipeline.execution.scheduler import RoundOutcome, Scheduler
from thali.pipeline.execution.starts import Starts
from thali.pipeline.paths import patiently
from thali.pipeline.planning.extension import extension_tasks, share_numbers
from thali.pipeline.planning.plan import Plan, check_background, plan_cells
from thali.pipeline.planning.task import Task
from thali.pipeline.planning.views import as_planned
from thali.pipeline.store.claims import claim
from thali.pipeline.store.contents import Contents, scan_and_warn
from thali.pipeline.store.damage import MissingShard
from thali.pipeline.store.flushes import set_aside
from thali.pipeline.store.folder import Store
from thali.pipeline.store.heartbeats import Heartbeat
from thali.pipeline.store.manifest import Manifest, has_chains_to_extend, request_digest
from thali.pipeline.store.stored_run import StoredRun, read_run
from thali.pipeline.study import Study
from thali.pipeline.terminal import counted, duration, say, warn

Found = TypeVar("Found")


class Session(ExitStack):
    """It holds the folder from its first record until its `with` block ends. Workers start when a task needs them."""

    manifest: Manifest  # as last recorded

    def __init__(self, experiment: Experiment, is_adaptive: bool = False) -> None:
        """An adaptive session's later rounds depend on the results of its first."""
        super().__init__()
        self.experiment, self.is_adaptive = experiment, is_adaptive
        self.details: dict[str, Any] = {}  # whatever else a command needs for its tables, to be kept in the manifest
        self.tasks_to_come = 0  # those that later rounds are sure to add, for which the executor should have room
        self.cell_count = 0
        self._plans: list[Plan] = []
        self._joined: Plan | None = None
        self._inputs: dict[str, str] = {}
        self._computations: dict[str, Computation] = {}
        self._long: set[str] = set()
        self.attempted: set[str] = set()  # the keys of the tasks that were run, or were found to be done
        self._rounds = 0
        self._executor: Executor | None = None
        self._workers = ExitStack()
        self._heartbeat: Heartbeat | None = None
        self.request = ""  # its digest, once the folder is held

    @cached_property
    def study(self) -> Study:
        return self.experiment.load_study()

    @cached_property
    def store(self) -> Store:
        store = Store(self.experiment.out(self.study))
        store.exists()  # refuses a folder that holds something else
        return store

    @property
    def plan(self) -> Plan:
        """All the cells that have been added."""
        self._joined = self._joined or Plan.joined(self._plans, self._inputs)
        return self._joined

    @property
    def computations(self) -> list[Computation]:
        """All the tasks that belong to no cell, the long ones first."""
        return sorted(self._computations.values(), key=lambda task: task.key not in self._long)

    @property
    def extends(self) -> bool:
        return has_chains_to_extend(self.experiment.extend, self.plan.members)

    @property
    def own_members(self) -> np.ndarray:
        """Which members this shard extends. It has whole groups, so that it never waits for another shard."""
        first, step = self.experiment.shard or (0, 1)
        return share_numbers(self.plan.members) % step == first

    @property
    def tasks(self) -> Sequence[AnyTask]:
        """Those of this shard, in the order in which they start. The split does not depend on what is done."""
        if self.experiment.shard and self.extends:
            own = set(self.plan.members["key"].filter(self.own_members).to_pylist())
            return [task for task in self.plan.tasks if task.key in own]
        first, step = self.experiment.shard or (0, 1)
        every: list[AnyTask] = [*self.computations, *self.plan.tasks]
        return every[first::step]

    def add(self, cells: Sequence[Cell], conditions: Collection[str] | None = None) -> range:
        """Plan these cells, and return their numbers. Without `conditions`, the whole study is run, effects and all."""
        self._plans.append(self._checked_plan(cells, conditions))
        self._joined = None
        self.cell_count += len(cells)
        return range(self.cell_count - len(cells), self.cell_count)

    def add_computation(self, task: Computation, is_long: bool = False) -> None:
        """Plan a task that belongs to no cell. Long ones start first, so that no worker is left alone with one."""
        self._computations[task.key] = task
        if is_long:
            self._long.add(task.key)

    def first_tasks(self, cell: Cell, conditions: Collection[str]) -> dict[str, Task]:
        """What the cell's first chain would be in each condition. The cell is checked, and is not added."""
        plan = self._checked_plan([{**cell, "chains": 1}], conditions)
        tasks = {task.key: task for task in plan.tasks}
        return {member["condition"]: tasks[member["key"]] for member in plan.members.to_pylist()}

    def keys_of(self, cells: Sequence[int]) -> list[str]:
        """The keys of these cells' tasks."""
        members = self.plan.members
        return members["key"].filter(pc.is_in(members["cell"], pa.array(cells, pa.int64()))).to_pylist()

    def announce(self) -> None:
        """Say what is planned, and whatever about it may surprise."""
        plan, study = self.plan, self.study
        sizes = Counter({"cell": len(plan.cells), "condition": len(study.conditions)})
        sizes.update(task.noun for task in self._computations.values())
        sizes["task"] = len(plan.tasks) + len(self._computations)
        listed = ", ".join(counted(size, noun) for noun, size in sizes.items() if size)
        say(f"{study.name}: {listed}, in {self.store.out}")
        notices.show_notes(as_planned(study, plan))
        notices.compare_with_last_run(self.store, plan, is_whole=not self.is_adaptive)
        notices.warn_of_idle_settings(self.experiment, plan)
        round_notices.announce_budget(self.store, self.experiment.extend, plan.members)

    def hold(self) -> Heartbeat:
        """Claim the folder for the request that the tasks so far make up. Nothing in it is replaced yet."""
        if not self._heartbeat:
            self.request = request_digest(self.planned_manifest())
            patiently(self.store.create)
            self._heartbeat = self.enter_context(claim(self.store, self.request))
            self.enter_context(self._workers)
        return self._heartbeat

    def record(self, is_last: bool = False) -> Manifest:
        """Write down the plan so far. Only simulated cells lead an adaptive session to further rounds."""
        self.hold()
        may_go_on = self.extends or (self.is_adaptive and self.cell_count)
        is_first, is_whole = not hasattr(self, "manifest"), is_last or not may_go_on
        self.manifest = replace(self.planned_manifest(), request=self.request, is_whole=is_whole)
        record(self.store, self.experiment, self.manifest, is_first)
        return self.manifest

    def dismiss_workers(self) -> None:
        self._workers.close()
        self._executor = None

    def run(self) -> RoundOutcome:
        """Record the plan, and run what was added since the last round, unless the store holds it as done."""
        self._rounds += 1
        if self._rounds == 1:
            self.announce()
        self.record()
        tasks = [task for task in self.tasks if task.key not in self.attempted]
        if self._rounds > 1 and not tasks:
            return RoundOutcome()
        outcome = self._run_unfinished(tasks)
        return self._extend_chains(outcome) if self.extends else outcome

    def read(self, reading: Callable[[StoredRun], Found]) -> Found:
        """What `reading` finds in the results of the recorded plan."""
        return read_run(self.store, self.manifest, reading)

    def planned_manifest(self) -> Manifest:
        """Of the cells so far, whether or not they are recorded."""
        study, computations = as_planned(self.study, self.plan), [task.key for task in self.computations]
        return manifest_of(self.experiment, study, self.plan, computations, self.details)

    def _extend_chains(self, outcome: RoundOutcome) -> RoundOutcome:
        """A shard knows only its own rounds, so it leaves it to `thali report` to record them."""
        rounds = ChainRounds(self.store, self.manifest, self.own_members)
        while not outcome.gave_up:
            rows = rounds.plan_next()
            if not self.experiment.shard:
                self.manifest = rounds.manifest
                record(self.store, self.experiment, self.manifest, is_first=False)
            if not rows.num_rows:
                break
            round_notices.announce_round(self.manifest, rows)
            later = self._run_unfinished(extension_tasks(self.plan, rows))
            outcome = RoundOutcome(outcome.done + later.done, outcome.failed + later.failed, later.gave_up)
        return outcome

    def _run_unfinished(self, tasks: Sequence[AnyTask]) -> RoundOutcome:
        self.attempted.update(task.key for task in tasks)
        contents = scan_and_warn(self.store)
        for shard in contents.damaged:
            if not isinstance(shard, MissingShard):
                set_aside(self.store, shard.path)
        pending, failed = unfinished(tasks, contents)
        stored = f"{len(tasks) - len(pending):,} already done, " if len(pending) < len(tasks) else ""
        say(f"{stored}{len(pending):,} to run" + (f" ({len(failed):,} of them failed before)." if failed else "."))
        return self._execute(pending, failed, Starts(self.store, contents, pending)) if pending else RoundOutcome()

    def _checked_plan(self, cells: Sequence[Cell], conditions: Collection[str] | None) -> Plan:
        study, _ = self.study, self.store
        if conditions is not None:
            study = replace(study, effects={}, conditions={name: study.conditions[name] for name in conditions})
        plan = plan_cells(self.experiment, study, cells)
        if conditions is None:
            check_background(study, plan.responses)
        self._inputs |= plan.inputs
        return plan

    def _execute(self, pending: Sequence[AnyTask], failed: Collection[str], starts: Starts) -> RoundOutcome:
        experiment, heartbeat = self.experiment, self.hold()
        heartbeat.report(len(pending), None)
        if self._executor is None:
            # Later rounds may need all, however little is left.
            served = self.tasks if self.is_adaptive or self.extends else pending
            self._executor = self._workers.enter_context(open_executor(experiment.executor, served, self.tasks_to_come))
        else:
            compile_for(pending)
        with Progress(len(pending)) as progress:
            scheduler = Scheduler(pending, failed, self.store, experiment.limits, progress, heartbeat, starts.of)
            outcome = scheduler.run(self._executor)
        failures = f", and {outcome.failed:,} failed" if outcome.failed else ""
        say(f"Finished {counted(outcome.done, 'task')} in {duration(progress.elapsed())}{failures}.")
        if outcome.gave_up:
            first = f"the first {experiment.limits.failures} tasks"
            warn(f"stopped, because {first}, from all over the grid, all failed (limits.failures)")
        return outcome


def unfinished(tasks: Sequence[AnyTask], contents: Contents) -> tuple[list[AnyTask], set[str]]:
    """The tasks that are not done, and the keys of those among them that have failed."""
    statuses = contents.find(pa.array([task.key for task in tasks], pa.string()))["status"].to_pylist()
    pending = [task for task, status in zip(tasks, statuses, strict=True) if status != "done"]
    return pending, {task.key for task, status in zip(tasks, statuses, strict=True) if status == "failed"}


@contextmanager
def open_executor(settings: schema.ExecutorSettings, tasks: Sequence[AnyTask], later: int = 0) -> Iterator[Executor]:
    """`later` counts tasks that will follow these."""
    kinds = compile_for(tasks)
    if settings.name == "local":
        yield LocalExecutor()
        return
    from thali.pipeline.execution.pool import open_pool
    from thali.pipeline.execution.ray_executor import NoRay, open_ray

    size = min(settings.workers or usable_cores(), len(tasks) + later)
    with ExitStack() as stack:
        executor: Executor | None = None
        try:
            if settings.name != "processes":
                executor = stack.enter_context(open_ray(settings, kinds, size))
        except NoRay as absence:
            say(f"Note: {absence}, so tasks run as with executor=processes. The numbers are the same.")
        yield executor or stack.enter_context(open_pool(size))

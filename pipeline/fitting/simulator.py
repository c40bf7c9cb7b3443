"""A plan that grows round by round, and is run on one executor that stays open between rounds."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from thali.analysis.fitting.search import Search
from thali.conf import schema
from thali.pipeline.config.choice import Cell
from thali.pipeline.config.experiment import Experiment
from thali.pipeline.errors import InputError
from thali.pipeline.execution.executor import Executor, compile_for, open_executor
from thali.pipeline.execution.runner import AnyTask
from thali.pipeline.execution.session import Prepared, execute, study_and_store
from thali.pipeline.fitting.tasks import FitTask
from thali.pipeline.planning.plan import MEMBERS, Plan, plan_cells
from thali.pipeline.planning.task import Task
from thali.pipeline.store.contents import scan
from thali.pipeline.store.manifest import Manifest
from thali.pipeline.store.stored_run import Counts


class Simulator(ExitStack):
    """Use it in a `with` block, at whose end the executor is closed."""

    def __init__(self, experiment: Experiment) -> None:
        super().__init__()
        self.experiment = experiment
        self.study, self.store = study_and_store(experiment)
        self.cells = 0
        self.fits: dict[str, FitTask] = {}
        self.later = 0  # the tasks that later rounds are sure to add
        self._plans: list[Plan] = []
        self._inputs: dict[str, str] = {}
        self._attempted: set[str] = set()
        self._executor: Executor | None = None

    def add(self, cells: Sequence[Cell], conditions: Collection[str]) -> range:
        """Plan these cells in these conditions, and return their numbers."""
        plan = self._plan(cells, conditions)
        numbers = pc.add(plan.members["cell"], self.cells)
        self._plans.append(replace(plan, members=plan.members.set_column(0, "cell", numbers)))
        self.cells += len(cells)
        return range(self.cells - len(cells), self.cells)

    def first_tasks(self, cell: Cell, conditions: Collection[str]) -> dict[str, Task]:
        """What the cell's first chain would be in each condition. It is checked, and is not added to the plan."""
        plan = self._plan([{**cell, "chains": 1}], conditions)
        tasks = {task.key: task for task in plan.tasks}
        return {member["condition"]: tasks[member["key"]] for member in plan.members.to_pylist()}

    def keys_of(self, cells: Sequence[int]) -> list[str]:
        members = self._members()
        return members["key"].filter(pc.is_in(members["cell"], pa.array(cells, pa.int64()))).to_pylist()

    def prepared(self, search: Search) -> Prepared:
        plan = Plan(
            cells=[cell for plan in self._plans for cell in plan.cells],
            responses=[response for plan in self._plans for response in plan.responses],
            members=self._members(),
            tasks=list({task.key: task for plan in self._plans for task in plan.tasks}.values()),
            inputs=self._inputs,
        )
        longest_first = sorted(self.fits.values(), key=lambda task: task.kind != "group")
        return Prepared(self.experiment, self.study, self.store, plan, search, longest_first)

    def run(self, search: Search) -> Manifest:
        """Record the plan so far, and run what was added since the last round."""
        prepared, experiment = self.prepared(search), self.experiment
        if not self._attempted:
            prepared.announce()
        manifest = prepared.record()
        tasks = [task for task in prepared.tasks if task.key not in self._attempted]
        self._attempted.update(task.key for task in tasks)
        tally = execute(tasks, self.store, experiment.executor, experiment.limits, self._opened) if tasks else None
        if tally and tally.failed and not Counts.of(scan(self.store), manifest.keys).done:
            raise InputError(f"there is nothing to fit, since tasks fail. See {self.store.path / 'failures'}.")
        return manifest

    def _plan(self, cells: Sequence[Cell], conditions: Collection[str]) -> Plan:
        asked = replace(self.study, effects={}, conditions={name: self.study.conditions[name] for name in conditions})
        plan = plan_cells(self.experiment, asked, cells)
        self._inputs |= plan.inputs
        return plan

    def _members(self) -> pa.Table:
        return pa.concat_tables([MEMBERS.empty_table(), *(plan.members for plan in self._plans)])

    @contextmanager
    def _opened(self, settings: schema.Executor, pending: Sequence[AnyTask]) -> Iterator[Executor]:
        if self._executor is None:  # sized for the whole plan, even if little of this round is left
            every: list[AnyTask] = [*self.fits.values(), *(task for plan in self._plans for task in plan.tasks)]
            self._executor = self.enter_context(open_executor(settings, every, self.later))
        else:
            compile_for(pending)
        yield self._executor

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
from thali.pipeline.manifest import Manifest
from thali.pipeline.plan import Plan, plan_cells
from thali.pipeline.prepared import Prepared, execute, study_and_store
from thali.pipeline.task import Task


class Simulator(ExitStack):
    """Use it in a `with` block, at whose end the executor is closed."""

    def __init__(self, experiment: Experiment) -> None:
        super().__init__()
        self.experiment = experiment
        self.study, self.store = study_and_store(experiment)
        self.cells = 0
        self._plans: list[Plan] = []
        self._attempted: set[str] = set()
        self._executor: Executor | None = None

    def add(self, cells: Sequence[Cell], conditions: Collection[str]) -> range:
        """Plan these cells in these conditions, and return their numbers."""
        asked = replace(self.study, effects={}, conditions={name: self.study.conditions[name] for name in conditions})
        plan = plan_cells(self.experiment, asked, cells)
        numbers = pc.add(plan.members["cell"], self.cells)
        self._plans.append(replace(plan, members=plan.members.set_column(0, "cell", numbers)))
        self.cells += len(cells)
        return range(self.cells - len(cells), self.cells)

    def prepared(self, search: Search) -> Prepared:
        plan = Plan(
            cells=[cell for plan in self._plans for cell in plan.cells],
            responses=[response for plan in self._plans for response in plan.responses],
            members=pa.concat_tables(plan.members for plan in self._plans),
            tasks=list({task.key: task for plan in self._plans for task in plan.tasks}.values()),
            inputs={name: content for plan in self._plans for name, content in plan.inputs.items()},
        )
        return Prepared(self.experiment, self.study, self.store, plan, search)

    def run(self, search: Search) -> Manifest:
        """Record the plan so far, and run what was added since the last round."""
        prepared, experiment = self.prepared(search), self.experiment
        if not self._attempted:
            prepared.announce()
        manifest = prepared.record()
        tasks = [task for task in prepared.tasks if task.key not in self._attempted]
        self._attempted.update(task.key for task in tasks)
        if tasks and execute(tasks, self.store, experiment.executor, experiment.limits, self._opened).gave_up:
            raise InputError(f"there is nothing to fit, since tasks fail. See {self.store.path / 'failures'}.")
        return manifest

    @contextmanager
    def _opened(self, settings: schema.Executor, pending: Sequence[Task]) -> Iterator[Executor]:
        if self._executor is None:  # sized for the whole plan, even if little of this round is left
            every = [task for plan in self._plans for task in plan.tasks]
            self._executor = self.enter_context(open_executor(settings, every))
        else:
            compile_for(pending)
        yield self._executor

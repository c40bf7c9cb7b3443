"""A request made ready to run, and running it: config and study → plan → executor → store."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import yaml

from thali.analysis.fitting.search import Search
from thali.analysis.inputs import Response
from thali.conf import schema
from thali.pipeline.config.choice import Cell
from thali.pipeline.config.experiment import OPERATIONAL, Experiment
from thali.pipeline.config.request import Request
from thali.pipeline.errors import InputError
from thali.pipeline.execution.executor import Executor, open_executor
from thali.pipeline.execution.progress import Progress
from thali.pipeline.execution.runner import AnyTask, Computation
from thali.pipeline.execution.scheduler import Scheduler, Tally
from thali.pipeline.paths import write_text
from thali.pipeline.planning.plan import Plan, plan_cells
from thali.pipeline.planning.views import cell_table, default_burn_in, published_cell, study_view
from thali.pipeline.store.contents import scan
from thali.pipeline.store.flushes import set_aside
from thali.pipeline.store.folder import Store
from thali.pipeline.store.manifest import Manifest, installed_versions, previous_plan, save_manifest
from thali.pipeline.study import HumanSource, Study, TableSource, load_study
from thali.pipeline.terminal import counted, duration, say, warn


def study_and_store(experiment: Experiment) -> tuple[Study, Store]:
    study = load_study(experiment.study, HumanSource.parse(experiment.human), TableSource.parse(experiment.data))
    store = Store(experiment.out(study.name))
    store.exists()
    return study, store


@dataclass(frozen=True, eq=False)
class Prepared:
    experiment: Experiment
    study: Study
    store: Store
    plan: Plan
    search: Search | None = None  # whose later rounds add tasks to the plan
    fits: Sequence[Computation] = ()  # tasks that belong to no cell

    @classmethod
    def prepare(cls, request: Request) -> "Prepared":
        """All input is checked here, and nothing is written."""
        return cls.of(Experiment(request))

    @classmethod
    def of(cls, experiment: Experiment, cells: Sequence[Cell] | None = None) -> "Prepared":
        """With these cells in place of the grid's, if any are given."""
        study, store = study_and_store(experiment)
        cells = experiment.grid.cells(len(study.conditions)) if cells is None else cells
        plan = plan_cells(experiment, study, cells)
        _check_background(study, plan.responses)
        return cls(experiment, study, store, plan)

    @property
    def tasks(self) -> Sequence[AnyTask]:
        """Those of this shard. The split does not depend on what is done."""
        first, step = self.experiment.shard or (0, 1)
        every: list[AnyTask] = [*self.fits, *self.plan.tasks]
        return every[first::step]

    @cached_property
    def keys(self) -> list[str]:
        """Those that set the cells apart: the grid's, and any that a design adds."""
        return list(dict.fromkeys(chain(self.experiment.grid.keys, *self.plan.cells)))

    def run(self) -> Manifest:
        """Say what is planned, record it, and run what the store lacks of it."""
        self.announce()
        manifest = self.record()
        execute(self.tasks, self.store, self.experiment.executor, self.experiment.limits)
        return manifest

    def announce(self) -> None:
        sizes = [
            (len(self.plan.cells), "cell"),
            (len(self.study.conditions), "condition"),
            (len(self.fits), "fit"),
            (len(self.plan.tasks) + len(self.fits), "task"),
        ]
        say(f"{self.study.name}: {', '.join(counted(*size) for size in sizes if size[0])}, in {self.store.out}")
        for text in self.study.notes:
            say(f"Note: {text}")
        inputs, keys = previous_plan(self.store)
        for name, before in inputs.items():
            if self.plan.inputs.get(name, before) != before:
                say(
                    f"Changed since the last run: {name}. Tasks that depend on it are new; the old results stay stored."
                )
        left_out = pc.sum(pc.invert(pc.is_in(keys, self.plan.members["key"].combine_chunks()))).as_py()
        if left_out and not self.search:
            say(
                f"This sweep leaves out {counted(left_out, 'task')} of the last one here. Their results stay "
                "stored, but the summary and report will describe this sweep alone."
            )
        anneal_asked = any(key.partition(".")[0] == "anneal" for key in self.experiment.grid.keys)
        anneal_asked |= self.experiment.shared_settings().get("anneal", "none") != "none"
        if anneal_asked and self.plan.tasks and not any(task.job.inference.anneal.heats for task in self.plan.tasks):
            warn("no task is annealed. That needs a schedule such as anneal=linear, a chain, and some burn-in")
        for name in (key.removeprefix("model.") for key in self.experiment.grid.keys if key.startswith("model.")):
            if any(task.job.parameters.get(f"{name}_prior") is not None for task in self.plan.tasks):
                warn(
                    f"model.{name} is inferred under model.{name}_prior, so this sweeps only where chains start. "
                    f"To fix its value, set model.{name}_prior=null"
                )

    def record(self) -> Manifest:
        """Make this the grid that the folder's summary describes."""
        experiment, plan = self.experiment, self.plan
        settings = experiment.shared_settings() | {"command": experiment.request.verb}
        settings = {key: value for key, value in settings.items() if key not in self.keys}
        shown = settings | default_burn_in(plan, settings, self.keys)
        manifest = Manifest(
            cells=cell_table(plan.cells, self.keys),
            responses=plan.responses,
            members=plan.members,
            study=study_view(self.study),
            inputs=plan.inputs,
            settings={key: value for key, value in shown.items() if key.partition(".")[0] not in OPERATIONAL},
            published_cell=published_cell(experiment, self.study, plan.cells),
            versions=installed_versions(),
            command=experiment.request.command,
            search=self.search,
            fit_keys=[task.key for task in self.fits],
        )
        self.store.create()
        save_manifest(self.store, manifest)
        described = {
            "command": manifest.command,
            "settings": settings,
            "by_choice": experiment.settings_by_choice(),
            "grid": {key: list(sweep) for key, sweep in experiment.grid.sweeps.items()},
            "zip": experiment.grid.zipped,
            "inputs": dict(plan.inputs),
            "versions": manifest.versions,
        }
        write_text(
            self.store.out / "config.yaml", yaml.dump(described, Dumper=_Dumper, sort_keys=False, allow_unicode=True)
        )
        return manifest


def _check_background(study: Study, responses: Sequence[Response]) -> None:
    sides = (side for effect in study.effects.values() for side in effect.measures())
    asked = {side.overrides.get("response.background") for side in sides} | {rule.background for rule in responses}
    stimuli = (objects for one in study.conditions.values() for objects in (one.train, one.test) if objects is not None)
    if "pixels" in asked and not all(one.kind == "images" and np.isin(one.values, (0, 1)).all() for one in stimuli):
        raise InputError(
            f"response.background=pixels needs binary images, and the study {study.name} has other stimuli"
        )


class _Dumper(yaml.SafeDumper):
    """A constructor's default may be any object."""

    def ignore_aliases(self, data: object) -> bool:
        return True


_Dumper.add_multi_representer(object, lambda dumper, value: dumper.represent_str(repr(value)))


def execute(
    tasks: Sequence[AnyTask],
    store: Store,
    executor: schema.Executor,
    limits: schema.Limits,
    opened: Callable[[schema.Executor, Sequence[AnyTask]], AbstractContextManager[Executor]] = open_executor,
) -> Tally:
    """Run those of the tasks that the store lacks, the failed among them."""
    contents = scan(store)
    for problem in contents.problems():
        warn(problem)
    for shard in contents.damaged:
        set_aside(store, shard.path)
    status = contents.find(pa.array([task.key for task in tasks], pa.string()))["status"].to_pylist()
    pending = [task for task, found in zip(tasks, status, strict=True) if found != "done"]
    failed = {task.key for task, found in zip(tasks, status, strict=True) if found == "failed"}
    stored = f"{len(tasks) - len(pending):,} already done, " if len(pending) < len(tasks) else ""
    say(f"{stored}{len(pending):,} to run" + (f" ({len(failed):,} of them failed before)." if failed else "."))
    if not pending:
        return Tally()
    with opened(executor, pending) as running, Progress(len(pending)) as progress:
        tally = Scheduler(pending, failed, store, limits, progress).run(running)
    failures = f", and {tally.failed:,} failed" if tally.failed else ""
    say(f"Finished {counted(tally.done, 'task')} in {duration(progress.elapsed())}{failures}.")
    if tally.gave_up:
        warn(
            f"stopped, because the first {limits.failures} tasks, from all over the grid, all failed (limits.failures)"
        )
    return tally

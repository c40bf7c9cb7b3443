"""From cells to tasks. Any list of cells can be planned, a grid's or not; cells that need the same work share it."""

import gc
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from thali.analysis.inputs import Response
from thali.analysis.summary.variants import control_variant
from thali.core.objects import ARGUMENTS
from thali.model import ClosedForm, Inference, Model, Objects, SettingError
from thali.pipeline.config.choice import Cell, Setup
from thali.pipeline.config.class_source import describe_error
from thali.pipeline.config.experiment import Experiment
from thali.pipeline.errors import InputError
from thali.pipeline.planning.control import ControlNeeds, only_for_control
from thali.pipeline.planning.task import Task, TaskSpec, digest, fingerprint, fingerprint_stimuli
from thali.pipeline.study import Study

FULLY_CHECKED_TASKS = 4000
MEMBERS = pa.schema(
    {"cell": pa.int64(), "variant": pa.string(), "condition": pa.string(), "chain": pa.int64(), "key": pa.string()}
    | {"sweeps": pa.int64()}  # null unless the task is a chain that can be extended
)


@dataclass(frozen=True, eq=False)
class Plan:
    cells: Sequence[Cell]
    responses: Sequence[Response]  # one a cell
    members: pa.Table  # which tasks serve which cell, in the order of the cells
    tasks: Sequence[Task]  # each once
    inputs: Mapping[str, str]  # each model's revision and each condition's hash, by a name for messages
    skipped: Sequence[str] = ()  # a note for each effect that some cells' model can't have
    untried: Mapping[str, str] = field(default_factory=dict)  # by effect, why the control can't be tried on it
    doubts: Sequence[str] = ()  # the models' warnings about the data

    @property
    def own_tasks(self) -> list[Task]:
        """Without those that serve only the control."""
        others = set(only_for_control(self.members).to_pylist())
        return [task for task in self.tasks if task.key not in others]

    @classmethod
    def joined(cls, plans: Sequence["Plan"], inputs: Mapping[str, str]) -> "Plan":
        """The cells of these plans in turn, numbered from 0 again."""
        cells: list[Cell] = []
        members = [MEMBERS.empty_table()]
        for plan in plans:
            members.append(plan.members.set_column(0, "cell", pc.add(plan.members["cell"], len(cells))))
            cells += plan.cells
        responses = [response for plan in plans for response in plan.responses]
        tasks = {task.key: task for plan in plans for task in plan.tasks}
        skipped = list(dict.fromkeys(note for plan in plans for note in plan.skipped))
        untried = {name: reason for plan in plans for name, reason in plan.untried.items()}
        doubts = list(dict.fromkeys(doubt for plan in plans for doubt in plan.doubts))
        return cls(cells, responses, pa.concat_tables(members), list(tasks.values()), inputs, skipped, untried, doubts)


def plan_cells(experiment: Experiment, study: Study, cells: Sequence[Cell]) -> Plan:
    """Raises InputError for any setting that a task could not use."""
    variants = _variants(experiment, study)
    planner = _Planner(study)
    control = ControlNeeds(experiment, study.control, study.effects) if study.control and study.effects else None
    responses, lacking = [], dict[tuple[str, str], list[str]]()
    with _collector_paused():
        for number, cell in enumerate(cells):
            setup = experiment.setup(cell)
            responses.append(setup.response)
            planner.add(number, "", setup, study.conditions)
            for name, (overrides, conditions) in variants.items():
                if keys := experiment.lacking(cell, overrides):
                    lacking[name, setup.name] = keys
                else:
                    planner.add(number, name, experiment.setup(experiment.changed(cell, overrides)), conditions)
            if control:
                planner.add_control(number, cell, control)
    tasks = list(planner.tasks.values())
    if planner.curves_asked and not any(task.spec.each_object for task in tasks):
        raise InputError(
            "predict.each_object needs test items, and a sampler that takes objects in turn: sampler=particle"
        )
    skipped = [
        f"The effect {name!r} is skipped for {model}: it sets {' and '.join(keys)}, and there is no such key here."
        for name, effect in study.effects.items()
        for (variant, model), keys in lacking.items()
        if any(side.variant == variant for side in effect.measures())
    ]
    members, untried = pa.table(planner.members, schema=MEMBERS), control.untried if control else {}
    return Plan(cells, responses, members, tasks, planner.inputs, skipped, untried, list(planner.doubts))


def check_background(study: Study, responses: Sequence[Response]) -> None:
    sides = (side for effect in study.effects.values() for side in effect.measures())
    asked = {side.overrides.get("response.background") for side in sides} | {rule.background for rule in responses}
    asked.add(study.control.overrides.get("response.background") if study.control else None)
    stimuli = (objects for one in study.conditions.values() for objects in (one.train, one.test) if objects is not None)
    if "pixels" in asked and not all(one.kind == "images" and np.isin(one.values, (0, 1)).all() for one in stimuli):
        raise InputError(
            f"response.background=pixels needs binary images, and the study {study.name} has other stimuli"
        )


def _variants(experiment: Experiment, study: Study) -> dict[str, tuple[dict[str, Any], dict[str, None]]]:
    variants: dict[str, tuple[dict[str, Any], dict[str, None]]] = {}
    for name, effect in study.effects.items():
        for side in (side for side in effect.measures() if side.overrides):
            try:
                experiment.check_overrides(experiment.with_target(side.overrides))
            except InputError as error:
                raise InputError(f"study {study.name}, effect {name}: {error}") from None
            if variant := side.variant:
                _, conditions = variants.setdefault(variant, (experiment.with_target(side.task_overrides), {}))
                conditions.update(dict.fromkeys(side.conditions))
    return variants


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A large plan is millions of objects and no garbage, which Python would search again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class _Traits(NamedTuple):
    """What the planner needs to know of a sampler."""

    sequential: bool
    deterministic: bool
    ignores_settings: bool  # a closed form or a learner, whichever sampler is asked for
    sweeps: int | None  # of a chain that can be extended


def _traits(model: Model, train: Objects, inference: Inference) -> _Traits:
    sampler = model.infer(train, inference)
    always_closed = False
    if isinstance(sampler, ClosedForm):
        with suppress(SettingError):
            always_closed = isinstance(model.infer(train, Inference()), ClosedForm)
    sweeps = int(sampler.steps) if sampler.extensible else None
    return _Traits(sampler.sequential, sampler.deterministic, always_closed or sampler.ignores_settings, sweeps)


def _check_arguments(setup: Setup, condition: str) -> None:
    if not setup.model.takes_arguments:
        raise InputError(
            f"the model {setup.name} cannot judge arguments about a new property, and condition {condition} has them"
        )
    if setup.predict.each_object:
        raise InputError("predict.each_object cannot be combined with arguments, which need all their entities seen")


class _Planner:
    def __init__(self, study: Study) -> None:
        self.study = study
        self.tasks: dict[str, Task] = {}
        self.members: dict[str, list[Any]] = {name: [] for name in MEMBERS.names}
        self.curves_asked = False
        self.doubts: dict[str, None] = {}
        self._objects = {
            name: digest(fingerprint_stimuli(condition.train, condition.test))
            for name, condition in study.conditions.items()
        }
        self.inputs = {f"the stimuli of condition {name}": content for name, content in self._objects.items()}
        self._checked: dict[tuple[int, int, str], tuple[set[_Traits], set[tuple[str, object]]]] = {}
        self._inferences: dict[tuple[int, ...], tuple[Inference, str]] = {}
        self._control_rows: dict[int, slice] = {}  # of the members, by the id of the needs that they meet

    def add(self, cell: int, variant: str, setup: Setup, conditions: Iterable[str]) -> None:
        source = setup.source
        self.inputs[f"the model {source.name}"] = source.revision
        self.curves_asked |= setup.predict.each_object
        parameters = fingerprint(setup.parameters)
        for condition in conditions:
            spec, settings, chains, sweeps = self._spec(setup, condition)
            model = f"{source.name} {source.revision_for(spec.inference)} {parameters}"
            content = digest(f"{model} {settings} {self._objects[condition]}")
            keys = [digest(f"{content} {chain}") for chain in range(chains)]
            for chain, key in enumerate(keys):
                if key not in self.tasks:
                    self.tasks[key] = Task(key, spec, chain)
            for name, value in (("cell", cell), ("variant", variant), ("condition", condition), ("sweeps", sweeps)):
                self.members[name] += [value] * chains
            self.members["chain"] += range(chains)
            self.members["key"] += keys

    def add_control(self, number: int, cell: Cell, control: ControlNeeds) -> None:
        """What the control can't take is noted, and is no error. Its chains are never extended."""
        needs, first = control.beside(cell), len(self.members["key"])
        if rows := self._control_rows.get(id(needs)):
            for name, column in self.members.items():
                column += [number] * (rows.stop - rows.start) if name == "cell" else column[rows]
            return
        for need in needs:
            try:
                self.add(number, control_variant(need.variant), need.setup, [need.condition])
            except InputError as error:
                control.refuse(need.effects, str(error))
        rows = self._control_rows[id(needs)] = slice(first, len(self.members["key"]))
        self.members["sweeps"][rows] = [None] * (rows.stop - rows.start)

    def _spec(self, setup: Setup, name: str) -> tuple[TaskSpec, str, int, int | None]:
        """The spec, with whatever it ignores reset; the fingerprint of its settings; its replicates; their sweeps."""
        condition = self.study.conditions[name]
        predicts = condition.test is not None
        inference, settings = self._inference(setup, setup.predict.draws if predicts else 0)
        traits = self._check_if_new(setup, name, inference)
        if traits.ignores_settings:
            inference, settings = Inference(), "closed form"
        chains, seed = (1, 0) if traits.deterministic else (setup.chains, setup.seed)
        new_features = predicts and setup.predict.new_features
        each_object = predicts and traits.sequential and setup.predict.each_object
        objects = (condition.train, condition.test)
        spec = TaskSpec(setup.source, setup.parameters, inference, *objects, new_features, each_object, seed, name)
        return spec, f"{settings} {new_features} {each_object} {seed}", chains, traits.sweeps

    def _inference(self, setup: Setup, draws: int) -> tuple[Inference, str]:
        parts = (id(setup.sampler), id(setup.anneal), draws, setup.keep.feature_draws)
        if parts not in self._inferences:
            inference = Inference(setup.sampler, setup.anneal, draws, setup.keep.feature_draws).canonical()
            self._inferences[parts] = inference, fingerprint(inference)
        return self._inferences[parts]

    def _check_if_new(self, setup: Setup, condition: str, inference: Inference) -> _Traits:
        """In a large grid, each value of each parameter is tried with the data, but not each combination."""
        kind = (id(setup.source), id(inference), condition)
        values = [(name, value if type(value) is float else repr(value)) for name, value in setup.parameters.items()]
        seen, tried = self._checked.setdefault(kind, (set(), set()))
        if len(self.tasks) > FULLY_CHECKED_TASKS and len(seen) == 1 and tried.issuperset(values):
            return next(iter(seen))
        traits = self._check(setup, condition, inference)
        seen.add(traits)
        tried.update(values)
        return traits

    def _check(self, setup: Setup, condition: str, inference: Inference) -> _Traits:
        """Have the model refuse now what it would refuse in a task."""
        if self.study.kind not in setup.model.kinds:
            kinds = " or ".join(setup.model.kinds)
            raise InputError(
                f"the model {setup.name} takes {kinds}, and {self.study.name} is of kind {self.study.kind}"
            )
        train, test = self.study.conditions[condition].train, self.study.conditions[condition].test
        if test is not None and test.kind == ARGUMENTS:
            _check_arguments(setup, condition)
        try:
            traits = _traits(setup.model, train, inference)
            if test is not None:
                setup.model.check_test(train, test)
            self.doubts |= dict.fromkeys(setup.model.doubt_data(train))
            return traits
        except SettingError as error:
            raise InputError(f"{error} (model {setup.name}, condition {condition})") from None
        except Exception as error:
            raise InputError(
                f"{setup.source.name}.infer failed on condition {condition}: {describe_error(error)}"
            ) from None

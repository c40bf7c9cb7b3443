"""Running a model at whatever settings a fit asks for, in the process that makes the fit."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from thali.analysis.fitting.evaluator import Setting
from thali.analysis.fitting.questions import Form
from thali.analysis.fitting.search import Candidate
from thali.analysis.fitting.space import Values
from thali.analysis.stats.montecarlo import log_mean_exp
from thali.model import Arrays, BatchFunction, Inference, Learner, Learners, Model, Posterior
from thali.model.inference.batches import LearnerBatch
from thali.pipeline.config.class_source import describe_error
from thali.pipeline.fitting.vectors import by_key
from thali.pipeline.planning.task import Task, TaskSpec, task_seed

UNDEFINED = (ValueError, ArithmeticError)  # what a model raises at a setting that it can't take
GUIDED_PARTICLES, GUIDED_RUNS = 2560, (4, 1024)  # over all the runs at one setting; and the fewest and most runs
FREE_RUNS = 64
MOST_KEPT_BYTES = 2**27
Value = TypeVar("Value")


class Misfit(Exception):
    """The model's results are not what these responses are scored against."""


class _Recent(dict[tuple, np.ndarray]):
    """Outputs that this process has computed. People who saw the same objects often need the same ones."""

    size = 0

    def keep(self, key: tuple, outputs: np.ndarray) -> None:
        self.size += outputs.nbytes + 400
        if self.size > MOST_KEPT_BYTES:
            self.clear()
            self.size = 0
        self[key] = outputs


_recent = _Recent()


class _Distinct(NamedTuple):
    """The different settings among some, which often differ only in their response parameters."""

    names: list[str]
    rows: list[tuple[float, ...]]
    arguments: Arrays  # the same, as a batch function takes them
    places: list[int] | slice  # the row of each setting that was asked for


@dataclass(eq=False)
class ModelEvaluator:
    """An `analysis.fitting.evaluator.Evaluator`."""

    candidate: Candidate
    tasks: Mapping[str, Task]  # each condition's, at some one setting. Its key stands for the model and the objects.
    sizes: Mapping[str, int]  # of each condition's outputs
    form: Form
    targets: Mapping[str, Sequence[str]]  # for each fitted config key: itself, and those that refer to it
    runs_asked: int | None = None
    last_error: str = ""
    # For each condition, where parameters differ within a person: each one's name -> that of its copy there.
    copies: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    _batches: dict[str, BatchFunction | None] = field(default_factory=dict)

    def only(self, conditions: Collection[str]) -> "ModelEvaluator":
        tasks, sizes = ({name: own[name] for name in conditions} for own in (self.tasks, self.sizes))
        copies = {name: self.copies[name] for name in conditions if name in self.copies}
        return replace(self, tasks=tasks, sizes=sizes, copies=copies, _batches={})  # type: ignore[arg-type]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_batches": {}}

    def outputs(self, conditions: Sequence[str], values: Values, until: Mapping[str, int] | None = None) -> np.ndarray:
        ends = np.cumsum([self.sizes[name] for name in conditions])
        outputs = np.zeros((ends[-1], len(next(iter(values.values()), [0]))))
        shared = None if self.copies else self._distinct(values)
        for name, own in zip(conditions, np.split(outputs, ends[:-1]), strict=True):
            with np.errstate(all="ignore"):
                self._fill(own, name, shared or self._distinct(self._holding_in(name, values)), (until or {}).get(name))
        return outputs

    def _holding_in(self, condition: str, values: Mapping[str, Value]) -> Mapping[str, Value]:
        copies = self.copies.get(condition)
        return {name: values[copies.get(name, name)] for name in self.candidate.simulated} if copies else values

    def _distinct(self, values: Values) -> _Distinct:
        table = np.column_stack(list(values.values())) if values else np.empty((1, 0))
        rows: dict[tuple, int] = {}
        places = [rows.setdefault(tuple(row), len(rows)) for row in table.tolist()]
        arguments = self._arguments(dict(zip(values, np.array(list(rows)).T, strict=True)))
        return _Distinct(list(values), list(rows), arguments, slice(None) if len(rows) == len(places) else places)

    def _fill(self, outputs: np.ndarray, condition: str, settings: _Distinct, until: int | None) -> None:
        batch = self._batch(condition)
        with suppress(*UNDEFINED):  # one setting spoils its batch, so they are then tried singly
            if isinstance(batch, LearnerBatch):
                found = batch(settings.arguments, until)[settings.places].T
                outputs.reshape(len(found), -1, outputs.shape[1])[:, :until] = found
                return
            if batch:
                outputs[:] = batch(settings.arguments).T.reshape(len(outputs), len(settings.rows))[:, settings.places]
                return
        singly = [self._recalled(condition, settings.names, row) for row in settings.rows]
        outputs[:] = np.array(singly).T[:, settings.places]

    def inner(self, condition: str, values: Values, until: int) -> Values:
        settings, batch = self._distinct(self._holding_in(condition, values)), self._batch(condition)
        with np.errstate(all="ignore"), suppress(*UNDEFINED):
            if isinstance(batch, LearnerBatch):
                return {name: own[settings.places].T for name, own in batch.inner(settings.arguments, until).items()}
        inner: dict[str, np.ndarray] = {}
        for place, row in enumerate(settings.rows):
            with np.errstate(all="ignore"), suppress(*UNDEFINED):
                if not (found := self.run_once(condition, dict(zip(settings.names, row, strict=True)), 0)[1].inner):
                    break
                for name, own in found.items():
                    inner.setdefault(name, np.full((until, len(settings.rows)), np.nan))[:, place] = own[:until]
        return {name: own[:, settings.places] for name, own in inner.items()}

    def runs(self, condition: str, setting: Setting, seeds: Sequence[int]) -> np.ndarray:
        setting = self._holding_in(condition, setting)
        key = (self.candidate.identity, self.tasks[condition].key, self.form, *setting.values(), seeds[0])
        known = _recent.get(key, np.empty((self.sizes[condition], 0))) if isinstance(seeds, range) else None
        have = 0 if known is None else known.shape[1]
        found = [self._run(condition, setting, seed) for seed in seeds[have:]]
        outputs = np.column_stack(found if known is None else [known, *found])
        if known is not None and found:
            _recent.keep(key, outputs)
        return outputs[:, : len(seeds)]

    def learners(self, condition: str, setting: Setting, count: int, rng: np.random.Generator) -> Learners | None:
        spec = self.tasks[condition].spec
        try:
            model, inference = self._configured(spec, self._holding_in(condition, setting))
            sampler = model.infer(spec.train, inference)
            learners = sampler.learners(count, rng) if _is_its_own(sampler, "learners") else None
        except UNDEFINED:
            return None  # `runs` then meets the same error
        return learners and _Guarded(learners, self, count, self.sizes[condition] // len(spec.train))

    def most_runs(self, setting: Setting) -> int:
        """A filter with many particles varies little from run to run, and costs more."""
        if self.runs_asked or self.form != "trial":
            return self.runs_asked or FREE_RUNS
        sampler = next(iter(self.tasks.values())).spec.inference.sampler
        particles = setting.get("sampler.particles", getattr(sampler, "particles", 4))
        return int(np.clip(GUIDED_PARTICLES // particles, *GUIDED_RUNS))

    def run_once(self, condition: str, setting: Setting, seed: int) -> tuple[np.ndarray, Posterior]:
        """Through the protocol that every model has. Whatever the model raises is passed on."""
        spec, size = self.tasks[condition].spec, self.sizes[condition]
        model, inference = self._configured(spec, setting)
        rng = np.random.default_rng([seed, task_seed(self.tasks[condition].key)])
        sampler = model.infer(spec.train, inference)
        posterior = sampler.collect(sampler.advance(sampler.init(rng), sampler.steps))
        if self.form == "trial":
            found = None if posterior.forecasts is None else np.asarray(posterior.forecasts, float).T
        else:
            assert spec.test is not None
            prediction = model.predict(spec.train, posterior.draws, spec.test, spec.new_features, rng)
            if self.form == "value":
                found = None if prediction.mean is None else np.mean(prediction.mean, 0)
            else:
                found = log_mean_exp(np.asarray(prediction.log_probability, float).T)
        if found is None or found.size != size or (self.form == "trial" and found.shape[-1] != len(spec.train)):
            raise Misfit(misfit(self.candidate.name, self.form))
        return np.where(found < np.inf, found, np.nan).ravel(), posterior

    def _run(self, condition: str, setting: Setting, seed: int) -> np.ndarray:
        try:
            return self.run_once(condition, setting, seed)[0]
        except UNDEFINED as error:
            self.last_error = describe_error(error)
            return np.full(self.sizes[condition], np.nan)

    def _recalled(self, condition: str, names: list[str], row: tuple[float, ...]) -> np.ndarray:
        key = (self.candidate.identity, self.tasks[condition].key, self.form, *row)
        if (outputs := _recent.get(key)) is None:
            _recent.keep(key, outputs := self._run(condition, dict(zip(names, row, strict=True)), 0))
        return outputs

    def _arguments(self, values: Values) -> Arrays:
        """As a batch function takes them."""
        arguments: dict[str, np.ndarray] = {}
        for key, value in by_key(self.candidate, values).items():
            rows = np.column_stack(np.broadcast_arrays(*value)) if isinstance(value, list) else value
            arguments |= {target.removeprefix("model."): np.ascontiguousarray(rows) for target in self.targets[key]}
        return arguments

    def _batch(self, condition: str) -> BatchFunction | None:
        if condition not in self._batches:
            self._batches[condition] = self._new_batch(self.tasks[condition].spec)
        return self._batches[condition]

    def _new_batch(self, spec: TaskSpec) -> BatchFunction | None:
        model, hook = spec.model(), "batch_forecasts" if self.form == "trial" else "batch_predictions"
        varied = [target.removeprefix("model.") for targets in self.targets.values() for target in targets]
        if not (varied and _is_its_own(model, hook) and all(name in spec.parameters for name in varied)):
            return None
        if self.form == "trial":
            return model.batch_forecasts(spec.train, spec.inference, varied)
        assert spec.test is not None
        return model.batch_predictions(spec.train, spec.test, spec.inference, spec.new_features, varied)

    def _configured(self, spec: TaskSpec, setting: Setting) -> tuple[Model, Inference]:
        bounds = self.candidate.simulated
        typed = {name: round(value) if bounds[name].whole else value for name, value in setting.items()}
        sections: dict[str, dict[str, Any]] = {"model": dict(spec.parameters), "sampler": {}}
        for key, value in by_key(self.candidate, typed).items():
            for section, *path, name in (target.split(".") for target in self.targets[key]):
                inner = sections[section]
                for step in path:
                    inner[step] = deepcopy(inner[step])
                    inner = inner[step]
                inner[name] = value
        inference = spec.inference
        if sections["sampler"]:
            inference = replace(inference, sampler=replace(inference.sampler, **sections["sampler"]))
        return spec.source.load()(**sections["model"]), inference


@dataclass
class _Guarded(Learners):
    """Runs whose forecasts are NaN once the model has raised an error."""

    learners: Learners | None
    evaluator: ModelEvaluator
    count: int
    levels: int

    def present(self, trials: range) -> np.ndarray:
        try:
            if self.learners:
                return self.learners.present(trials)
        except UNDEFINED as error:
            self.learners, self.evaluator.last_error = None, describe_error(error)
        return np.full((self.count, len(trials), self.levels), np.nan)

    def select(self, ancestors: np.ndarray) -> None:
        if self.learners:
            self.learners.select(ancestors)

    def inner(self) -> Arrays:
        return self.learners.inner() if self.learners else {}


def _is_its_own(owner: object, shortcut: str) -> bool:
    """A user's class that only inherits a shortcut may have changed what it stands for. A learner sees to that."""
    return isinstance(owner, Learner) or shortcut in vars(type(owner)) or type(owner).__module__.startswith("thali.")


def misfit(name: str, form: Form) -> str:
    wanted = {"trial": "forecast of each level on each trial", "value": "expected value for each test item"}
    lacking = wanted.get(form, "probability for each test item")
    return f"the model {name} gives no {lacking}, which these responses are scored against"

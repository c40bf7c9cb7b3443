"""Runs of a learner side by side, at one setting or at many. Here they are plain Python objects."""

import copy
import dataclasses
import math
import re
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any, Self

import numpy as np

from thali.core.validate import SettingError
from thali.model.inference.reach import Reach
from thali.model.protocol import Arrays, Learners
from thali.model.trials import NO_FEEDBACK, TrialSequence, element_names, forecast_wanted, log_forecasts

Shapes = Mapping[str, tuple[int, ...]]


def as_parameter(value: Any, annotation: Any) -> Any:
    """A list of numbers is a vector. A whole number is a float unless the annotation says otherwise."""
    if type(value) is float or value is None:
        return value
    text = str(annotation)
    if isinstance(value, list | tuple | np.ndarray) and all(isinstance(own, Real | list | tuple) for own in value):
        return np.array(value, int if re.search(r"\bint\b", text) else float)
    return float(value) if isinstance(value, Real) and re.search(r"\bfloat\b", text) else value


def attributes_of(learner: Any, reach: Reach) -> dict[str, Any]:
    """What a run has before `start`. The class's own data is among it, since a method might change that in place."""
    fields = {field.name: field.type for field in dataclasses.fields(learner)}
    return reach.data | {
        name: as_parameter(own, fields[name]) if name in fields else own for name, own in vars(learner).items()
    }


def at_settings(learner: Any, varied: Arrays) -> list[Any]:
    """The learner made again for each row. A batch holds floats, even for a parameter that is a whole number."""
    whole = {field.name for field in dataclasses.fields(learner) if field.type in (int, "int")}
    columns = [(own.round().astype(int) if name in whole else own).tolist() for name, own in varied.items()]
    cls, given = type(learner), learner._arguments
    return [cls(**given | dict(zip(varied, row, strict=True))) for row in zip(*columns, strict=True)]


class LearnerRuns(Learners):
    def __init__(self, reach: Reach, trials: TrialSequence, count: int, varied: Arrays) -> None:
        self.reach, self.trials, self.count = reach, trials, count
        self._strict = not varied  # one setting at which the learner is undefined must not spoil its batch
        self.shapes: Shapes = {}  # of the inner values that `present` records
        self._inner: Arrays = {}

    @abstractmethod
    def _advance(self, trials: TrialSequence, chances: np.ndarray, ends: np.ndarray, inner: np.ndarray) -> None:
        """Fill in (runs, trials, levels), and (runs, trials, inner values), in which each name's end at `ends`."""

    @abstractmethod
    def copy(self) -> Self: ...

    @abstractmethod
    def measure(self, names: Sequence[str]) -> Shapes:
        """The shapes of these attributes where there is one run. One that it has not yet set counts as a number."""

    def forecasts(self, trials: TrialSequence, first: int | None = 0, shapes: Shapes | None = None) -> np.ndarray:
        """Forecast and learn these trials. Log probabilities: (runs, trials, levels)."""
        shapes = shapes or {}
        elements = [(name, own) for name, shape in shapes.items() for own in element_names(name, shape)]
        chances = np.empty((self.count, len(trials.cues), trials.design.n_levels))
        inner = np.full((*chances.shape[:2], len(elements)), np.nan)
        self._advance(trials, chances, np.cumsum([0, *map(math.prod, shapes.values())], dtype=np.int64), inner)
        for place, (name, _) in enumerate(elements):
            if name not in self.reach.used_by_forecast:  # it would be left over from an earlier trial
                inner[:, trials.outcomes == NO_FEEDBACK, place] = np.nan
        self._inner = {element: inner[..., place] for place, (_, element) in enumerate(elements)}
        return log_forecasts(self.reach.name, chances, trials, first, self._strict)

    def transfer(self, trials: TrialSequence, items: TrialSequence) -> np.ndarray:
        """Learn the trials, and then forecast each item from a copy, since a forecast may change the learner."""
        undefined = np.isnan(self.forecasts(trials)).any((1, 2))
        unanswered = items._replace(outcomes=np.full(len(items.cues), NO_FEEDBACK))
        singly = (unanswered.part(slice(item, item + 1)) for item in range(len(items.cues)))
        return np.where(
            undefined[:, None, None], np.nan, np.hstack([self.copy().forecasts(own, None) for own in singly])
        )

    def present(self, trials: range) -> np.ndarray:
        return self.forecasts(self.trials.part(slice(trials.start, trials.stop)), trials.start, self.shapes)

    def inner(self) -> Arrays:
        return self._inner


# Starts so many runs, with their generator, and the parameters in which they differ.
Begin = Callable[[int, np.random.Generator | None, Arrays], LearnerRuns]


class PythonRuns(LearnerRuns):
    def __init__(
        self,
        learner: Any,
        reach: Reach,
        trials: TrialSequence,
        count: int,
        rng: np.random.Generator | None,
        varied: Arrays,
    ) -> None:
        super().__init__(reach, trials, count, varied)
        self.runs = [object.__new__(type(learner)) for _ in range(count)]
        for run, own in zip(self.runs, at_settings(learner, varied) if varied else [learner] * count, strict=True):
            vars(run).update(copy.deepcopy(attributes_of(own, reach)))
            if reach.is_random:
                run.rng = rng
            run.start(trials.design)

    def _advance(self, trials: TrialSequence, chances: np.ndarray, ends: np.ndarray, inner: np.ndarray) -> None:
        steps, levels = list(enumerate(zip(trials.cues, trials.outcomes.tolist(), strict=True))), chances.shape[2]
        for row, run in enumerate(self.runs):
            for trial, (cues, outcome) in steps:
                chances[row, trial] = self._each_level(run.forecast(cues), levels)
                if outcome != NO_FEEDBACK:
                    run.update(cues, outcome)
                if inner.size:
                    self._record(run, ends, inner[row, trial])

    def _each_level(self, forecast: Any, levels: int) -> Any:
        if levels == 2 and (isinstance(forecast, float | Real | np.bool_) or getattr(forecast, "shape", None) == ()):
            return 1.0 - forecast, forecast
        if np.shape(forecast) != (levels,):
            given = f"an array of shape {np.shape(forecast)}" if np.ndim(forecast) else str(forecast)
            raise SettingError(f"model: {self.reach.name}.forecast must return {forecast_wanted(levels)}, not {given}")
        return forecast

    def _record(self, run: Any, ends: np.ndarray, inner: np.ndarray) -> None:
        for name, first, stop in zip(self.shapes, ends, ends[1:], strict=False):
            if (value := getattr(run, name, None)) is not None:
                if np.size(value) != stop - first:
                    raise SettingError(f"model: the inner value {name} of {self.reach.name} must keep its size")
                inner[first:stop] = np.ravel(value)

    def measure(self, names: Sequence[str]) -> Shapes:
        return {name: np.shape(getattr(self.runs[0], name, 0)) for name in names}

    def select(self, ancestors: np.ndarray) -> None:
        self.runs = [self.runs[own] if own == row else _twin(self.runs[own]) for row, own in enumerate(ancestors)]

    def copy(self) -> Self:
        twin = copy.copy(self)
        twin.runs = list(map(_twin, self.runs))
        return twin


def _twin(run: Any) -> Any:
    """All runs draw from one generator, and so each has randomness of its own."""
    fixed = (own for own in vars(run).values() if isinstance(own, np.ndarray) and not own.flags.writeable)
    return copy.deepcopy(run, {id(shared): shared for shared in (getattr(run, "rng", None), *fixed)})

"""A model that is a trial-by-trial rule: a start, a forecast and an update."""

import dataclasses
import inspect
from abc import abstractmethod
from collections.abc import Collection
from functools import partial
from typing import Any, ClassVar, Self, dataclass_transform

import numpy as np

from thali.core.objects import Objects
from thali.model.inference.batches import LearnerBatch, for_each_setting, inner_shapes
from thali.model.inference.reach import Reach
from thali.model.inference.rehearsal import Seen, rehearse
from thali.model.inference.runs import Begin, LearnerRuns, PythonRuns
from thali.model.protocol import Arrays, BatchFunction, Learners
from thali.model.settings import Inference
from thali.model.trial_model import TrialModel
from thali.model.trials import TrialDesign, TrialSequence, as_trials


@dataclass_transform(kw_only_default=True, eq_default=False)
class Learner(TrialModel):
    """A rule that learns trial by trial. Write `start`, `forecast` and `update`, and keep what it learns on `self`.

    Annotated class attributes are its parameters, and a list arrives as a NumPy vector. Every run has a `self` of its
    own. A learner that draws from `self.rng`, a NumPy generator, is random, and a person is then one run of it.
    """

    compiled: ClassVar[bool] = False  # whether Numba compiles the methods, and the functions that they call
    inner: ClassVar[tuple[str, ...]] = ()  # the attributes to record at the end of each trial
    rng: np.random.Generator
    _writes_init: ClassVar[bool] = False
    __slots__ = ("_arguments",)  # a slot is not among what a run copies

    def __new__(cls, *_: Any, **arguments: Any) -> Self:
        """The arguments are kept for making it again at other settings, since `__post_init__` may overwrite them."""
        learner = super().__new__(cls)
        learner._arguments = arguments  # type: ignore[attr-defined]
        return learner

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        for name in inspect.get_annotations(cls):
            if isinstance(default := vars(cls).get(name), list | np.ndarray):  # a dataclass refuses such a default
                setattr(cls, name, tuple(default.tolist() if isinstance(default, np.ndarray) else default))
        cls._writes_init |= "__init__" in vars(cls)
        dataclasses.dataclass(cls, init=not cls._writes_init, kw_only=True, eq=False)  # type: ignore[call-overload]

    @abstractmethod
    def start(self, design: TrialDesign) -> None:
        """Set up what the learner knows before its first trial."""

    @abstractmethod
    def forecast(self, cues: np.ndarray) -> float | np.ndarray:
        """The probability of each level of the outcome. Where there are two, that of level 1 is enough."""

    @abstractmethod
    def update(self, cues: np.ndarray, outcome: int) -> None:
        """Learn from the level that occurred. It follows `forecast` on each trial that has feedback."""

    def check_design(self, design: TrialDesign) -> None:
        """Raise SettingError if the parameters don't suit the study. It runs before any work, and is never compiled."""

    def batch_forecasts(self, train: Objects, inference: Inference, varied: Collection[str]) -> BatchFunction | None:
        trials = as_trials(train, self.missing_cue)
        return LearnerBatch(self._runs(trials), trials, self.inner) if self._has_batches() else None

    def batch_predictions(
        self, train: Objects, test: Objects, inference: Inference, new_features: bool, varied: Collection[str]
    ) -> BatchFunction | None:
        self.check_test(train, test)
        trials, items = as_trials(train, self.missing_cue), as_trials(test, self.missing_cue)

        def answers(runs: LearnerRuns) -> np.ndarray:
            return runs.transfer(trials, items)[:, range(len(test)), items.outcomes]

        return partial(for_each_setting, self._runs(trials), answers) if self._has_batches() else None

    def _has_batches(self) -> bool:
        changed = type(self).infer is not Learner.infer or type(self).predict is not Learner.predict
        return not (changed or self._writes_init or self._is_random())

    def _runs(self, trials: TrialSequence) -> Begin:
        self.check_design(trials.design)
        reach = Reach(type(self), Learner)

        def prepare(seen: Seen) -> Begin:
            if self.compiled:
                from thali.model.inference.compiled_runs import CompiledRuns, program_for

                if program := program_for(self, reach, seen, trials):
                    return partial(CompiledRuns, program, self, reach, trials)
            return partial(PythonRuns, self, reach, trials)

        return rehearse(self, reach, trials, prepare)

    def _is_random(self) -> bool:
        return Reach(type(self), Learner).is_random

    def _rehearse(self, trials: TrialSequence) -> None:
        self._runs(trials)

    def _play(self, trials: TrialSequence, rng: np.random.Generator) -> tuple[np.ndarray, Arrays]:
        runs = self._side_by_side(trials, 1, rng)
        return runs.present(range(len(trials.cues)))[0], {name: values[0] for name, values in runs.inner().items()}

    def _transfer(self, trials: TrialSequence, items: TrialSequence, rng: np.random.Generator) -> np.ndarray:
        return self._runs(trials)(1, rng, {}).transfer(trials, items)[0]

    def _side_by_side(self, trials: TrialSequence, count: int, rng: np.random.Generator) -> Learners:
        begin = self._runs(trials)
        runs = begin(count, rng, {})
        runs.shapes = inner_shapes(begin, trials, self.inner)
        return runs

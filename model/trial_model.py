"""What a learner and a wrapped function share: a model that takes the trials in turn, and has nothing to sample.

A run is decided by its seed. So a sampler's state is only that seed and the number of trials seen, and the run is
played again whenever its results are wanted.
"""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from thali.core.objects import Objects
from thali.core.validate import SettingError
from thali.model.encoding import require_alike
from thali.model.protocol import Arrays, Learners, Model, Posterior, Prediction, Sampler
from thali.model.settings import Inference
from thali.model.trials import NO_FEEDBACK, TrialSequence, as_trials


class TrialModel(Model):
    kinds: ClassVar[tuple[str, ...]] = ("table", "images")
    missing_cue: ClassVar[float] = math.nan  # what stands in `cues` for an entry that the study lacks

    @abstractmethod
    def _is_random(self) -> bool: ...

    @abstractmethod
    def _rehearse(self, trials: TrialSequence) -> None:
        """Raise SettingError for any mistake that a brief try shows."""

    @abstractmethod
    def _play(self, trials: TrialSequence, rng: np.random.Generator) -> tuple[np.ndarray, Arrays]:
        """One run's log forecasts (trials, levels), and its inner values."""

    @abstractmethod
    def _transfer(self, trials: TrialSequence, items: TrialSequence, rng: np.random.Generator) -> np.ndarray:
        """(items, levels): log forecasts after these trials, for each item as if it were the only one."""

    def _side_by_side(self, trials: TrialSequence, count: int, rng: np.random.Generator) -> Learners | None:
        return None

    def infer(self, train: Objects, inference: Inference) -> Sampler:
        trials = as_trials(train, self.missing_cue)
        self._rehearse(trials)
        return _Replay(self, trials)

    def check_test(self, train: Objects, test: Objects) -> None:
        require_alike(train, test)
        name = type(self).__name__
        if test.extends is not None and (test.extends >= 0).any():
            raise SettingError(
                f"model: {name} forecasts the outcomes of new trials, and cannot predict held-out entries"
            )
        if (as_trials(test, self.missing_cue).outcomes == NO_FEEDBACK).any():
            outcome = f"a value in column {test.columns[test.targets[0]].name}" if test.targets else "a label"
            raise SettingError(f"model: {name} gives the probability of an outcome, so each test item needs {outcome}")

    def predict(
        self, train: Objects, draws: Sequence[Arrays], test: Objects, new_features: bool, rng: np.random.Generator
    ) -> Prediction:
        self.check_test(train, test)
        trials, items = as_trials(train, self.missing_cue), as_trials(test, self.missing_cue)
        found = [self._transfer(trials.part(slice(int(draw["seen"]))), items, _generator(draw)) for draw in draws]
        return Prediction(np.array(found)[:, np.arange(len(test)), items.outcomes])


def _generator(state: Arrays) -> np.random.Generator:
    return np.random.default_rng(int(state["seed"]))


@dataclass
class _Replay(Sampler):
    model: TrialModel
    trials: TrialSequence

    sequential = True
    ignores_settings = True

    def __post_init__(self) -> None:
        self.steps, self.deterministic = len(self.trials.cues), not self.model._is_random()

    def init(self, rng: np.random.Generator) -> Arrays:
        return {"seed": np.array(rng.integers(2**63)), "seen": np.array(0)}

    def advance(self, state: Arrays, n: int) -> Arrays:
        return state | {"seen": np.array(state["seen"] + n)}

    def collect(self, state: Arrays) -> Posterior:
        posterior = Posterior("exact" if self.deterministic else "particles", {}, [dict(state)])
        if state["seen"] == self.steps:
            posterior.forecasts, posterior.inner = self.model._play(self.trials, _generator(state))
        return posterior

    def learners(self, count: int, rng: np.random.Generator) -> Learners | None:
        return self.model._side_by_side(self.trials, count, rng)

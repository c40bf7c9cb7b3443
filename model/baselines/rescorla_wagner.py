"""The Rescorla-Wagner (1972) rule, a baseline for the latent-cause model: one weight a cue, and no hidden structure."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from thali.core.objects import Objects
from thali.core.validate import SettingError, require_between, require_within
from thali.model.data_table import as_table, binary_columns, count_levels
from thali.model.protocol import Arrays, BatchFunction, ClosedForm, Model, Posterior, Prediction, Sampler
from thali.model.settings import Inference


@dataclass(frozen=True, kw_only=True)
class RescorlaWagner(Model):
    """V = initial + Σ weight × cue, and after each trial every weight gains rate × (outcome − V) × cue.

    The outcome's probability is V, kept within `floor` of 0 and 1. The inner values are V and outcome − V.
    """

    learning_rate: float = 0.2
    extinction_rate: float | None = None  # the rate on trials without the outcome; by default `learning_rate`
    initial: float = 0.0
    floor: float = 0.01

    kinds: ClassVar[tuple[str, ...]] = ("table",)

    def __post_init__(self) -> None:
        require_within("model.learning_rate", self.learning_rate, 0, 1)
        if self.extinction_rate is not None:
            require_within("model.extinction_rate", self.extinction_rate, 0, 1)
        require_within("model.initial", self.initial, 0, 1)
        require_between("model.floor", self.floor, 0, 0.5)

    def _chance(self, weights: np.ndarray, cues: np.ndarray) -> np.ndarray:
        return np.clip(self.initial + (weights * cues).sum(axis=-1), self.floor, 1 - self.floor)

    def _learned(self, weights: np.ndarray, cues: np.ndarray, outcome: float) -> np.ndarray:
        """The rate is capped at 1 / Σ cue², where V lands on the outcome. Beyond that the rule overshoots."""
        if np.isnan(outcome):
            return weights
        rate = self.learning_rate if outcome or self.extinction_rate is None else self.extinction_rate
        return weights + rate / max(1.0, rate * (cues @ cues)) * (outcome - self.initial - weights @ cues) * cues

    def simulate(self, shape: tuple[int, ...], rng: np.random.Generator) -> Objects:
        """The rule has no prior over trials, so the cues are fair coins, and each outcome follows its forecast."""
        values, weights = rng.integers(2, size=shape).astype(float), np.zeros(shape[1] - 1)
        for trial in values:
            trial[-1] = rng.random() < self._chance(weights, trial[:-1])
            weights = self._learned(weights, trial[:-1], trial[-1])
        return Objects(values, tuple(map(str, range(shape[0]))), "table", binary_columns(shape[1]), (shape[1] - 1,))

    def infer(self, train: Objects, inference: Inference) -> Sampler:
        cues, outcomes = _trials(train)

        def solve() -> Posterior:
            history = [np.zeros(cues.shape[1])]
            for trial in zip(cues, outcomes, strict=True):
                history.append(self._learned(history[-1], *trial))
            chances = self._chance(np.array(history[:-1]), cues)
            forecasts = np.log(np.column_stack([1 - chances, chances]))
            values = self.initial + (np.array(history[:-1]) * cues).sum(axis=-1)
            inner = {"value": values, "error": outcomes - values}
            return Posterior("exact", {}, [{"weights": history[-1]}], forecasts=forecasts, inner=inner)

        return ClosedForm(solve)

    def batch_forecasts(self, train: Objects, inference: Inference, varied: Collection[str]) -> BatchFunction:
        from thali.model.baselines.rescorla_wagner_batch import expected_outcomes

        cues, outcomes = (np.ascontiguousarray(part, float) for part in _trials(train))

        def forecast(batch: Arrays) -> np.ndarray:
            rate, floor = self.values_in(batch, "learning_rate"), self.values_in(batch, "floor")[:, None]
            rates = np.column_stack([self.values_in(batch, "extinction_rate", rate), rate])
            chances = expected_outcomes(cues, outcomes, rates, self.values_in(batch, "initial")).clip(floor, 1 - floor)
            return np.log(np.stack([1 - chances, chances], -1))

        return forecast

    def predict(
        self, train: Objects, draws: Sequence[Arrays], test: Objects, new_features: bool, rng: np.random.Generator
    ) -> Prediction:
        cues, outcomes = _trials(test)
        if np.isnan(outcomes).any():
            name = as_table(test).columns[test.targets[0]].name
            raise SettingError(f"model: rescorla_wagner predicts only column {name}, so each test item needs it")
        chances = np.array([self._chance(draw["weights"], cues) for draw in draws])
        return Prediction(np.log(np.where(outcomes == 1, chances, 1 - chances)))


def _trials(objects: Objects) -> tuple[np.ndarray, np.ndarray]:
    """The cues and the outcomes. Each level of a categorical column is a cue, and a missing cue is absent."""
    table = as_table(objects)
    if len(table.targets) != 1:
        raise SettingError("model: rescorla_wagner needs one target column, the outcome of each trial")
    (target,) = table.targets
    if count_levels(table.columns[target]) != 2:
        name = table.columns[target].name
        raise SettingError(f"model: column {name} must have two levels, to be the outcome for rescorla_wagner")
    cues = [np.zeros((len(table), 0))]
    for j, column in enumerate(table.columns):
        entries = table.values[:, [j]]
        if j != target:
            cues.append(
                entries == np.arange(len(column.levels)) if column.type == "categorical" else np.nan_to_num(entries)
            )
    return np.hstack(cues), table.values[:, target]

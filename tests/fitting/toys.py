"""Small models whose predictions are known in closed form, and studies for them."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from thali.model import ClosedForm, Model, Posterior, Prediction, SettingError


def forecast_ones(outcomes, rate):
    """The delta rule's expectation of each outcome, before it is seen."""
    expected = np.full(len(outcomes), 0.5)
    for trial, outcome in enumerate(outcomes[:-1]):
        expected[trial + 1] = expected[trial] + rate * (outcome - expected[trial])
    return expected


@dataclass(frozen=True)
class Delta(Model):
    """Tracks a table's target column. With a `lag`, it follows the outcomes of so many trials before."""

    rate: float = 0.3
    lag: int = 0
    kinds: ClassVar = ("table",)

    def __post_init__(self):
        if not 0 < self.rate < 1:
            raise SettingError(f"model.rate must lie between 0 and 1, not {self.rate}")

    def simulate(self, shape, rng):
        raise NotImplementedError

    def infer(self, train, inference):
        outcomes = np.concatenate([np.full(self.lag, 0.5), train.values[:, train.targets[0]]])[: len(train)]
        ones = np.clip(forecast_ones(outcomes, self.rate), 1e-6, 1 - 1e-6)
        return ClosedForm(lambda: Posterior("exact", {}, [{}], forecasts=np.log(np.column_stack([1 - ones, ones]))))

    def predict(self, train, draws, test, new_features, rng):
        return Prediction(np.zeros((1, len(test))))


@dataclass(frozen=True)
class Line(Model):
    """Expects y = tilt × x, whatever it has seen."""

    tilt: float = 1.0
    kinds: ClassVar = ("function",)

    def simulate(self, shape, rng):
        raise NotImplementedError

    def infer(self, train, inference):
        return ClosedForm(lambda: Posterior("exact", {}, [{}]))

    def predict(self, train, draws, test, new_features, rng):
        return Prediction(np.zeros((1, len(test))), mean=self.tilt * test.values[None, :, 0])

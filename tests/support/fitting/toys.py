"""Small models whose predictions are known in closed form, and studies for them."""

import time
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from thali.model import ClosedForm, Model, ParticleFilter, ParticleKernel, Posterior, Prediction, SettingError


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
    undefined_above: float = 1.0  # the rate beyond which it raises an error
    pause: float = 0.0  # seconds a run
    kinds: ClassVar = ("table",)

    def __post_init__(self):
        if not 0 < self.rate < 1:
            raise SettingError(f"model.rate must lie between 0 and 1, not {self.rate}")

    def simulate(self, shape, rng):
        raise NotImplementedError

    def infer(self, train, inference):
        time.sleep(self.pause)
        if self.rate > self.undefined_above:
            raise OverflowError("it learns too fast")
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


@dataclass(frozen=True)
class Cues(Model):
    """The log odds of a table's target are a weighted sum of its other columns, each taken as −1 or 1."""

    weights: tuple[float, ...] = (1.0, 1.0, 1.0)
    gain: float = 1.0
    kinds: ClassVar = ("table",)

    def simulate(self, shape, rng):
        raise NotImplementedError

    def infer(self, train, inference):
        odds = self.gain * (2 * np.delete(train.values, train.targets, 1) - 1) @ np.array(self.weights)
        return ClosedForm(
            lambda: Posterior("exact", {}, [{}], forecasts=-np.logaddexp(0, np.column_stack([odds, -odds])))
        )

    def predict(self, train, draws, test, new_features, rng):
        raise NotImplementedError


EMISSIONS = np.array([[0.85, 0.15], [0.15, 0.85]])  # by state and outcome


def transitions(hazard):
    return np.array([[1 - hazard, hazard], [hazard, 1 - hazard]])


@dataclass(frozen=True)
class Switcher(Model):
    """A filter over one hidden bit, which flips at this hazard and usually shows in the outcome."""

    hazard: float = 0.1
    kinds: ClassVar = ("table",)

    def simulate(self, shape, rng):
        raise NotImplementedError

    def infer(self, train, inference):
        return ParticleFilter(
            SwitcherKernel(self.hazard, train.values[:, train.targets[0]].astype(int)), len(train), inference
        )

    def predict(self, train, draws, test, new_features, rng):
        ones = np.array([transitions(self.hazard)[draw["state"]] @ EMISSIONS for draw in draws])
        return Prediction(np.log(ones[:, test.values[:, test.targets[0]].astype(int)]))


@dataclass
class SwitcherKernel(ParticleKernel):
    hazard: float
    outcomes: np.ndarray
    levels = 2

    def start(self, count, rng):
        return {"state": rng.integers(2, size=count)}

    def forecast(self, particles, seen):
        return 0.0, (transitions(self.hazard) @ EMISSIONS)[particles["state"]]

    def extend(self, particles, seen, rng):
        if self.hazard > 0.8:
            raise ValueError("it never settles")
        joint = (transitions(self.hazard) * EMISSIONS[:, self.outcomes[seen[-1]]])[particles["state"]]
        total = joint.sum(1)
        return {"state": (rng.random(len(total)) * total < joint[:, 1]).astype(int)}, np.log(total)

    def measure(self, particles, seen):
        return {"log_joint": np.zeros(len(particles["state"]))}

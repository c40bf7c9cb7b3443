"""Small pure-Python models, which enter by the same door as a user's own."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from thali.model import (
    ClosedForm,
    Features,
    Kernel,
    MarkovChain,
    Model,
    Objects,
    Particle,
    Posterior,
    Prediction,
    Sampler,
    SettingError,
)
from thali.model.generator import load_generator, save_generator


def draw_rates(model, images, rng):
    on = images.sum(axis=0)
    return rng.beta(model.alpha + on, model.beta + len(images) - on)


def log_likelihood(rates, images):
    return np.where(images, np.log(rates), np.log1p(-rates)).sum(axis=(1, 2))


@dataclass(frozen=True)
class Coins(Model):
    """Each pixel is a coin with a Beta(alpha, beta) bias, so every answer is known in closed form."""

    alpha: float = 1.0
    beta: float = 1.0
    pause: float = 0.0  # seconds a step

    def __post_init__(self):
        if not self.alpha > 0:
            raise SettingError(f"model.alpha must be above 0, not {self.alpha}")

    def simulate(self, shape, rng):
        return Objects((rng.random(shape) < rng.beta(self.alpha, self.beta, shape[1:])).astype(np.uint8))

    def infer(self, train, inference):
        if isinstance(inference.sampler, Particle):
            return CoinFilter(self, train.values, inference.sampler.particles)
        return MarkovChain(CoinKernel(self, train.values), inference)

    def predict(self, train, draws, test, new_features, rng):
        return Prediction(np.array([log_likelihood(draw["rates"], test.values) for draw in draws]))

    def before_step(self):
        time.sleep(self.pause)


@dataclass
class CoinKernel(Kernel):
    model: Coins
    images: np.ndarray
    random_start = True

    def start(self, rng):
        return {"rates": draw_rates(self.model, self.images, rng)}

    def sweep(self, draw, temperature, rng):
        self.model.before_step()
        return self.start(rng)

    def measure(self, draw):
        return {"log_joint": log_likelihood(draw["rates"], self.images).sum(), "mean_rate": draw["rates"].mean()}

    def features(self, draw):
        return Features(np.ones((1, len(self.images))), draw["rates"][None])


class CoinFilter(Sampler):
    sequential = True

    def __init__(self, model, images, particles):
        self.model, self.images, self.particles, self.steps = model, images, particles, len(images)

    def init(self, rng):
        return {"seen": np.array(0), "rng": save_generator(rng)}

    def advance(self, state, n):
        rng, seen = load_generator(state["rng"]), int(state["seen"])
        for count in range(seen + 1, seen + n + 1):
            self.model.before_step()
            rates = np.array([draw_rates(self.model, self.images[:count], rng) for _ in range(self.particles)])
        return {"seen": np.array(seen + n), "rng": save_generator(rng), "rates": rates}

    def collect(self, state):
        traces = {"mean_rate": state["rates"].mean(axis=(1, 2))}
        return Posterior("particles", traces, [{"rates": rates} for rates in state["rates"]])


@dataclass(frozen=True)
class Faulty(Coins):
    """Goes wrong in the named way where alpha is at least `above`, unless the file `mended` exists."""

    fault: str = "raise"
    above: float = 0.0
    mended: str = ""

    def before_step(self):
        super().before_step()
        if self.alpha < self.above or (self.mended and Path(self.mended).exists()):
            return
        if self.fault == "raise":
            raise ArithmeticError("the coin fell on its edge")
        if self.fault == "hang":
            time.sleep(3600)
        while self.fault == "hang in compiled code":  # which no exception can end
            with suppress(BaseException):
                time.sleep(3600)
        if self.fault == "die":
            os._exit(9)


@dataclass(frozen=True)
class Marginals(Model):
    """With `prior` 1 this is the baseline itself."""

    prior: float = 1.0
    kinds = ("table",)

    def simulate(self, shape, rng):
        raise NotImplementedError

    def infer(self, train, inference):
        return ClosedForm(lambda: Posterior("exact", {}, [{}]))

    def predict(self, train, draws, test, new_features, rng):
        rates = (np.nansum(train.values, 0) + self.prior) / (np.isfinite(train.values).sum(0) + 2 * self.prior)
        return Prediction(np.nansum(np.log(test.values * rates + (1 - test.values) * (1 - rates)), 1)[None])

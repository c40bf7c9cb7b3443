"""Coins whose chain starts far off and mixes as slowly as is wanted. The posterior is still known in closed form."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tests.support.toys import CoinKernel, Coins, draw_rates, log_likelihood
from thali.model import MarkovChain, Particle, Prediction

LAZY = "model._target_=tests.support.lazy_coins.LazyCoins"


@dataclass(frozen=True)
class LazyCoins(Coins):
    mixing: float = 0.1  # the chance that a sweep redraws a pixel's rate
    oddity: str = ""
    fails_after: int = 0  # sweeps, unless the file `mended` exists
    mended: str = "mended"

    def infer(self, train, inference):
        if isinstance(inference.sampler, Particle):
            return super().infer(train, inference)
        return MarkovChain(LazyKernel(self, train.values), inference)

    def predict(self, train, draws, test, new_features, rng):
        """It uses the generator, without bias, so that tests notice which one it is given."""
        logs = np.array([log_likelihood(draw["rates"], test.values) for draw in draws])
        return Prediction(logs + np.log(rng.uniform(0.99, 1.01, logs.shape)))


class LazyKernel(CoinKernel):
    @property
    def random_start(self):
        return self.model.oddity not in ("same_start", "still")

    def start(self, rng):
        if self.model.oddity == "own_generator":
            rng = np.random.default_rng(0)
        rate = rng.uniform(0.005, 0.015) if self.random_start else 0.01
        extra = {"notes": [{"not": "an array"}]} if self.model.oddity == "objects" else {}
        return {"rates": np.full(self.images.shape[1:], rate), "age": 0, **extra}

    def sweep(self, draw, temperature, rng):
        self.model.before_step()
        if 0 < self.model.fails_after <= draw["age"] and not Path(self.model.mended).exists():
            raise ArithmeticError("the coin rolled away")
        if self.model.oddity == "own_generator":
            rng = np.random.default_rng(int(draw["age"]))
        redrawn = rng.random(draw["rates"].shape) < (0 if self.model.oddity == "still" else self.model.mixing)
        rates = np.where(redrawn, draw_rates(self.model, self.images, rng), draw["rates"])
        return draw | {"rates": rates, "age": draw["age"] + 1}

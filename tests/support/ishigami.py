"""Ishigami's function as a model, with noise of a known size. Its Sobol indices are known in closed form."""

from dataclasses import dataclass, replace

import numpy as np

from thali.model import Kernel, MarkovChain, Model

ALONE = np.array([(1 + 0.1 * np.pi**4 / 5) ** 2 / 2, 49 / 8, 0])
TOGETHER = 8 * 0.01 * np.pi**8 / 225  # x1 with x3
VARIANCE = ALONE.sum() + TOGETHER
FIRST_ORDER, TOTAL = ALONE / VARIANCE, (ALONE + TOGETHER * np.array([1, 0, 1])) / VARIANCE


def ishigami(x1, x2, x3):
    return np.sin(x1) + 7 * np.sin(x2) ** 2 + 0.1 * x3**4 * np.sin(x1)


@dataclass(frozen=True)
class Ishigami(Model):
    x1: float = 0.0
    x2: float = 0.0
    x3: float = 0.0
    count: int = 1
    noise: float = 0.0
    fails_above: float = 99.0

    def simulate(self, shape, rng):
        raise NotImplementedError

    def infer(self, train, inference):
        return Replicate(Height(self), inference)

    def predict(self, train, draws, test, new_features, rng):
        raise NotImplementedError


class Replicate(MarkovChain):
    """Each run keeps the error that it began with, so runs are independent replicates and not chains that mix."""

    def collect(self, state):
        return replace(super().collect(state), method="particles")


@dataclass
class Height(Kernel):
    model: Ishigami

    def start(self, rng):
        if self.model.x1 > self.model.fails_above:
            raise ArithmeticError("too high")
        return {"error": np.array(rng.normal(0, self.model.noise))}

    def sweep(self, draw, temperature, rng):
        return draw

    def measure(self, draw):
        model = self.model
        height = ishigami(model.x1, model.x2, model.x3) + draw["error"]
        return {"log_joint": 0.0, "height": height, "x1": model.x1, "count": model.count}

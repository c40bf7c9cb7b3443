"""The CRP's concentration α: a fixed value, or one with a Gamma prior."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

FIXED = (0.0, 0.0)


class Concentration(NamedTuple):
    value: float
    prior: Sequence[float] | None

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        if self.prior is None:
            return np.full(count, float(self.value))
        return rng.gamma(self.prior[0], 1 / self.prior[1], count).clip(1e-100)


def gamma_or_fixed(prior: Sequence[float] | None) -> tuple[float, float]:
    return FIXED if prior is None else (float(prior[0]), float(prior[1]))

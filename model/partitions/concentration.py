"""The CRP's concentration α: a fixed value, or one with a Gamma prior."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from thali.core.validate import require_between, require_prior

ALPHA_RANGE = (1e-100, 1e8)
GAMMA = "[shape, rate] of a Gamma distribution"
FIXED = (0.0, 0.0)  # what compiled code takes in place of a shape and a rate, where there is no prior


class Concentration(NamedTuple):
    value: float
    prior: Sequence[float] | None

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        if self.prior is None:
            return np.full(count, float(self.value))
        return rng.gamma(self.prior[0], 1 / self.prior[1], count).clip(ALPHA_RANGE[0])


def require_concentration(key: str, value: float, prior: Sequence[float] | None = None) -> None:
    require_between(key, value, *ALPHA_RANGE)
    require_prior(f"{key}_prior", prior, GAMMA)


def gamma_or_fixed(prior: Sequence[float] | None) -> tuple[float, float]:
    return FIXED if prior is None else (float(prior[0]), float(prior[1]))

"""Which objects own which features: the Indian buffet process with up to three parameters (Teh & Görür 2009).

With concentration c and discount σ, the object after the first n takes a feature that m of them own with probability
(m − σ) / (n + c). The one-parameter process has c = 1 and σ = 0. Each object owns α features on average, whatever
c and σ are.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np


class Ownership(NamedTuple):
    concentration: float = 1.0
    discount: float = 0.0

    def log_size(self, n: int, m: int) -> float:
        """The log of the mean number of features that just m of n objects own, for α = 1. It is −log m by default.

        C(n, m) Γ(1 + c) Γ(m − σ) Γ(n − m + c + σ) / (Γ(1 − σ) Γ(c + σ) Γ(n + c))
        """
        c, sigma = self
        above, below = (n + 1, 1 + c, m - sigma, n - m + c + sigma), (m + 1, n - m + 1, 1 - sigma, c + sigma, n + c)
        return sum(map(math.lgamma, above)) - sum(map(math.lgamma, below))

    def log_sizes(self, n: int) -> np.ndarray:
        """`log_size` for m from 0 to n."""
        return _log_sizes(self, n).copy()

    def fresh(self, n: int) -> float:
        """The mean number of new features that the nth object brings, for α = 1. It is 1 / n by default."""
        return math.exp(self.log_size(n, 1)) / n

    def draw(self, alpha: float, n_objects: int, rng: np.random.Generator) -> np.ndarray:
        """Who owns what, as (features, objects)."""
        owners = np.zeros((0, n_objects), bool)
        for n in range(n_objects):
            owners[:, n] = rng.random(len(owners)) * (n + self.concentration) < owners.sum(1) - self.discount
            new = np.tile(np.arange(n_objects) == n, (rng.poisson(alpha * self.fresh(n + 1)), 1))
            owners = np.vstack([owners, new])
        return owners


@lru_cache(maxsize=64)
def _log_sizes(ownership: Ownership, n: int) -> np.ndarray:
    """With thousands of objects this costs as much as a sweep, and every new workspace needs it."""
    return np.array([-np.inf, *(ownership.log_size(n, m) for m in range(1, n + 1))])


ONE_PARAMETER = Ownership()

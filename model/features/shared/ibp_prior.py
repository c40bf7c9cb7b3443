"""The prior on which objects own which features: the Indian buffet process, with up to three parameters.

With concentration c and discount σ (Teh & Görür 2009), the object after the first n takes a feature that m of them own
with probability (m − σ) / (n + c). Each object owns α features on average, whatever c and σ are. Equally, the features
are a Poisson process over sets of owners, and a matrix Z's equivalence class has

    log P(Z) = −α total_rate + Σ_k log rate(m_k) − Σ_h log K_h!,

where feature k has m_k owners and K_h features have the same owners h.

`IBPPrior` serves Python, and the kernels after it serve the noisy-OR engines. The franchise and the linear-Gaussian
model have c = 1 and σ = 0, and use the closed forms at the end. Those equal the general forms but for rounding, and
stored log joints depend on the rounding, so one cannot replace the other without a new revision of the model.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from thali.model.features.shared.counting import count_differences, count_on
from thali.model.features.shared.draws import NOT_OWNED
from thali.model.jit.decorators import inlined, kernel
from thali.model.jit.random import uniform


def _odds_of_owning(m: Any, others: int, concentration: float, discount: float) -> Any:
    """The odds that an object takes a feature that m of so many other objects own."""
    return (m - discount) / (others - m + concentration + discount)


odds_of_owning = inlined(_odds_of_owning)


class IBPPrior(NamedTuple):
    """The rates here are for α = 1."""

    concentration: float = 1.0
    discount: float = 0.0

    def chance_of_owning(self, m: np.ndarray, others: int) -> np.ndarray:
        return (m - self.discount) / (others + self.concentration)

    def odds_of_owning(self, m: np.ndarray, others: int) -> np.ndarray:
        return _odds_of_owning(m, others, *self)

    def log_size(self, n: int, m: int) -> float:
        """The log of the mean number of features that just m of n objects own. It is −log m by default.

        C(n, m) Γ(1 + c) Γ(m − σ) Γ(n − m + c + σ) / (Γ(1 − σ) Γ(c + σ) Γ(n + c))
        """
        c, sigma = self
        above, below = (n + 1, 1 + c, m - sigma, n - m + c + sigma), (m + 1, n - m + 1, 1 - sigma, c + sigma, n + c)
        return sum(map(math.lgamma, above)) - sum(map(math.lgamma, below))

    def log_sizes(self, n: int) -> np.ndarray:
        """`log_size` for m from 0 to n."""
        return _log_sizes(self, n).copy()

    def total_rate(self, n: int) -> float:
        """The mean number of features of n objects. It is the harmonic number H_n by default."""
        return np.exp(self.log_sizes(n)).sum()

    def singleton_rate(self, n: int) -> float:
        """The mean number of features that one given object of n alone owns. It is 1 / n by default."""
        return math.exp(self.log_size(n, 1)) / n

    def draw(self, alpha: float, n_objects: int, rng: np.random.Generator) -> np.ndarray:
        """Who owns what, as (features, objects)."""
        owners = np.zeros((0, n_objects), bool)
        for n in range(n_objects):
            owners[:, n] = rng.random(len(owners)) * (n + self.concentration) < owners.sum(1) - self.discount
            new = np.tile(np.arange(n_objects) == n, (rng.poisson(alpha * self.singleton_rate(n + 1)), 1))
            owners = np.vstack([owners, new])
        return owners


ONE_PARAMETER = IBPPrior()


@lru_cache(maxsize=64)
def _log_sizes(prior: IBPPrior, n: int) -> np.ndarray:
    """With thousands of objects this costs as much as a sweep, and every new working state needs it."""
    return np.array([-np.inf, *(prior.log_size(n, m) for m in range(1, n + 1))])


# Kernels on the working state of either noisy-OR engine.


@inlined
def odds_in(state: Any, m: int, others: int) -> float:
    """`odds_of_owning` under the state's concentration and discount."""
    return odds_of_owning(m, others, state.scalars.concentration, state.scalars.discount)


@kernel
def log_rate(state: Any, m: int) -> float:
    """The log rate of features with one given set of m owners."""
    n = state.scalars.n_objects
    log_sets = math.lgamma(n + 1.0) - math.lgamma(m + 1.0) - math.lgamma(n - m + 1.0)
    return math.log(state.scalars.alpha) + state.log_sizes[m] - log_sets


@inlined
def _same_owners(state: Any, j: int, k: int) -> bool:
    n, n_objects = 0, state.scalars.n_objects
    while n < n_objects and (state.placement[j, n] == NOT_OWNED) == (state.placement[k, n] == NOT_OWNED):
        n += 1
    return n == n_objects


@kernel
def log_ownership(state: Any) -> float:
    """log P(Z), for Z's equivalence class."""
    total = -state.scalars.alpha * state.scalars.total_rate
    for k in range(state.scalars.n_features):
        copies = 1
        for j in range(k):
            if state.n_owners[j] == state.n_owners[k] and _same_owners(state, j, k):
                copies += 1
        total += log_rate(state, state.n_owners[k]) - math.log(copies)
    return total


@inlined
def log_alpha_likelihood(scalars: Any, alpha: float) -> float:
    """The terms of log P(Z) that depend on α."""
    return scalars.n_features * math.log(alpha) - alpha * scalars.total_rate


@inlined
def draw_n_owners(state: Any, stream: np.ndarray) -> int:
    """How many objects own one feature that is drawn from the prior."""
    m, left = 1, uniform(stream) * state.scalars.total_rate - math.exp(state.log_sizes[1])
    while left > 0 and m < state.scalars.n_objects:
        m += 1
        left -= math.exp(state.log_sizes[m])
    return m


# Closed forms for the one-parameter process. Its owners are (features, objects) of 0 and 1.


@kernel
def harmonic(n: int) -> float:
    total = 0.0
    for i in range(n):
        total += 1 / (i + 1)
    return total


@inlined
def one_parameter_odds(m: int, others: int) -> float:
    return odds_of_owning(m, others, 1.0, 0.0)


@kernel
def one_parameter_log_rate(alpha: float, n: int, m: int) -> float:
    """One given set of m owners among n objects has rate α (m − 1)! (n − m)! / n!."""
    return math.log(alpha) + math.lgamma(m + 0.0) + math.lgamma(n - m + 1.0) - math.lgamma(n + 1.0)


@kernel
def log_orderings(owners: np.ndarray) -> float:
    """log ∏ K_h!, where K_h features have the same owners. Rows with no owners are left out."""
    total = 0.0
    for k in range(len(owners)):
        copies = 1
        for j in range(k if count_on(owners[k]) else 0):
            copies += count_differences(owners[j], owners[k]) == 0
        total += math.log(copies)
    return total


@inlined
def one_parameter_n_owners(n: int, stream: np.ndarray) -> int:
    """Draw how many of n objects own one feature: m, with probability 1 / (m H_n)."""
    m, left = 1, uniform(stream) * harmonic(n) - 1
    while left > 0 and m < n:
        m += 1
        left -= 1 / m
    return m

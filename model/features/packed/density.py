"""The Indian buffet prior, and the joint density that chains trace."""

import math
from typing import Any

from thali.model.features.packed.likelihood import log_likelihood
from thali.model.features.packed.state import NOT_OWNED, Buffet
from thali.model.jit.decorators import inlined, kernel


@inlined
def odds_of_owning(s: Any, m: int, others: int) -> float:
    """For a feature that m of the others own. The probability is (m − σ) / (others + c)."""
    return (m - s.discount) / (others - m + s.concentration + s.discount)


@kernel
def log_rate(b: Any, m: int) -> float:
    """Features are a Poisson process. By default, one given set of m owners has rate α (m − 1)! (N − m)! / N!."""
    n = b.s.n_objects
    log_sets = math.lgamma(n + 1.0) - math.lgamma(m + 1.0) - math.lgamma(n - m + 1.0)
    return math.log(b.s.alpha) + b.log_sizes[m] - log_sets


@inlined
def log_column(b: Buffet, m: int) -> float:
    """The rate of a feature with m given owners at given shifts relative to one another."""
    return log_rate(b, m) - (m - 1) * math.log(len(b.scores))


@inlined
def _same_owners(b: Any, j: int, k: int) -> bool:
    n = 0
    while n < b.s.n_objects and (b.placement[j, n] == NOT_OWNED) == (b.placement[k, n] == NOT_OWNED):
        n += 1
    return n == b.s.n_objects


@kernel
def log_ownership(b: Any) -> float:
    """log P(Z), for Z's equivalence class. The state is that of either engine."""
    total = -b.s.alpha * b.s.harmonic
    for k in range(b.s.n_features):
        copies = 1
        for j in range(k):
            if b.n_owners[j] == b.n_owners[k] and _same_owners(b, j, k):
                copies += 1
        total += log_rate(b, b.n_owners[k]) - math.log(copies)
    return total


@kernel
def log_joint(b: Buffet) -> float:
    """log P(Z) + log P(Y) + log P(shifts) + log P(X | Z, Y, shifts)."""
    s = b.s
    total = log_likelihood(b) + log_ownership(b)
    for k in range(s.n_features):
        total -= b.n_owners[k] * math.log(len(b.scores))
        total += b.ink[k] * math.log(s.theta) + (s.n_pixels - b.ink[k]) * math.log1p(-s.theta)
    return total

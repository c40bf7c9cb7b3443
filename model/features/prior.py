"""The Indian buffet prior, and the joint density that chains trace."""

import math

import numpy as np

from thali.model.compiled import inlined, kernel
from thali.model.features.buffet import NOT_OWNED, Buffet
from thali.model.features.likelihood import log_likelihood


@inlined
def harmonic(n: int) -> float:
    total = 0.0
    for i in range(1, n + 1):
        total += 1 / i
    return total


@kernel
def log_rate(b: Buffet, m: int) -> float:
    """Features are a Poisson process in which one given set of m owners has rate α (m − 1)! (N − m)! / N!."""
    if m == 0:
        return -np.inf
    n = b.s.n_objects
    return math.log(b.s.alpha) + math.lgamma(m + 0.0) + math.lgamma(n - m + 1.0) - math.lgamma(n + 1.0)


@inlined
def log_column(b: Buffet, m: int) -> float:
    """The rate of a feature with m given owners at given shifts relative to one another."""
    return log_rate(b, m) - (m - 1) * math.log(len(b.scores))


@inlined
def _same_owners(b: Buffet, j: int, k: int) -> bool:
    n = 0
    while n < b.s.n_objects and (b.placement[j, n] == NOT_OWNED) == (b.placement[k, n] == NOT_OWNED):
        n += 1
    return n == b.s.n_objects


@kernel
def log_joint(b: Buffet) -> float:
    """log P(Z) + log P(Y) + log P(shifts) + log P(X | Z, Y, shifts), with P(Z) that of Z's equivalence class."""
    s = b.s
    total = log_likelihood(b) - s.alpha * harmonic(s.n_objects)
    for k in range(s.n_features):
        copies = 1
        for j in range(k):
            if b.n_owners[j] == b.n_owners[k] and _same_owners(b, j, k):
                copies += 1
        total += log_rate(b, b.n_owners[k]) - math.log(copies) - b.n_owners[k] * math.log(len(b.scores))
        total += b.ink[k] * math.log(s.theta) + (s.n_pixels - b.ink[k]) * math.log1p(-s.theta)
    return total

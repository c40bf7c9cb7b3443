"""Columns whose parameters are summed out: Dirichlet-categorical, of which Beta-Bernoulli is the case of two levels,
and Normal-inverse-gamma.

All that a cluster has seen is one vector of statistics, zero for an empty cluster. Column j's part begins at start[j]:

    discrete     statistics: n, then each level's count       prior: Σ β, then each level's β
    continuous   statistics: n, Σ (x − m), Σ (x − m)², unused  prior: κ, a, b, m

where σ² ~ InverseGamma(a, b) and μ ~ Normal(m, σ² / κ). A row is floats. A missing entry is NaN, and counts for
nothing.
"""

import math
from typing import NamedTuple

import numpy as np

from thali.model.jit.decorators import inlined, kernel

# Probabilities are multiplied, and their log is taken only when the product nears the end of the doubles.
SMALL_PRODUCT = 1e-150


class Columns(NamedTuple):
    start: np.ndarray  # (columns + 1,)
    levels: np.ndarray  # (columns,): 0 where the column is continuous
    prior: np.ndarray  # laid out as the statistics are


@inlined
def clear(stats: np.ndarray) -> None:
    for at in range(len(stats)):
        stats[at] = 0.0


@inlined
def tally_entry(c: Columns, stats: np.ndarray, j: int, value: float, times: float) -> None:
    """Add an entry to a cluster (times = 1.0), or take it away (-1.0)."""
    if not math.isnan(value):
        at = c.start[j]
        stats[at] += times
        if c.levels[j]:
            stats[at + 1 + int(value)] += times
        else:
            deviation = value - c.prior[at + 3]
            stats[at + 1] += times * deviation
            stats[at + 2] += times * deviation * deviation


@kernel
def tally_row(c: Columns, stats: np.ndarray, row: np.ndarray, times: float) -> None:
    for j in range(len(row)):
        tally_entry(c, stats, j, row[j], times)


@inlined
def normal_posterior(c: Columns, stats: np.ndarray, j: int) -> tuple[float, float, float, float]:
    """κ + n;  a + n / 2;  b + (Σ d² − (Σ d)² / (κ + n)) / 2;  m + Σ d / (κ + n), where d = x − m."""
    at = c.start[j]
    kappa = c.prior[at] + stats[at]
    scatter = max(stats[at + 2] - stats[at + 1] ** 2 / kappa, 0.0)
    return (
        kappa,
        c.prior[at + 1] + stats[at] / 2,
        c.prior[at + 2] + scatter / 2,
        c.prior[at + 3] + stats[at + 1] / kappa,
    )


@kernel
def _log_student(c: Columns, stats: np.ndarray, j: int, value: float) -> float:
    """Student's t with 2a degrees of freedom, centre m and squared scale b (κ + 1) / (a κ), at the posterior values."""
    kappa, a, b, m = normal_posterior(c, stats, j)
    width = 2 * b * (kappa + 1) / kappa
    log_peak = math.lgamma(a + 0.5) - math.lgamma(a) - 0.5 * math.log(math.pi * width)
    return log_peak - (a + 0.5) * math.log1p((value - m) ** 2 / width)


@inlined
def level_chance(c: Columns, stats: np.ndarray, j: int, level: int) -> float:
    """(the level's count + its β) / (n + Σ β)."""
    whole, own = np.uint64(c.start[j]), np.uint64(c.start[j] + 1 + level)  # Numba tests signed indices for wrapping
    return (stats[own] + c.prior[own]) / (stats[whole] + c.prior[whole])


@inlined
def log_entry(c: Columns, stats: np.ndarray, j: int, value: float) -> float:
    """log P(one more entry of column j | the cluster)."""
    if math.isnan(value):
        return 0.0
    return math.log(level_chance(c, stats, j, int(value))) if c.levels[j] else _log_student(c, stats, j, value)


@inlined
def scaled_row(c: Columns, stats: np.ndarray, row: np.ndarray) -> tuple[float, float]:
    """P(one more row | the cluster) as (p, s), meaning p e^s. With a few discrete columns no log is taken."""
    product, log_rest = 1.0, 0.0
    for j in range(len(row)):
        if math.isnan(row[j]):
            continue
        if c.levels[j]:
            product *= level_chance(c, stats, j, int(row[j]))
            if product < SMALL_PRODUCT:
                product, log_rest = 1.0, log_rest + math.log(product)
        else:
            log_rest += _log_student(c, stats, j, row[j])
    return product, log_rest


@kernel
def log_row(c: Columns, stats: np.ndarray, row: np.ndarray) -> float:
    """log P(one more row | the cluster)."""
    product, log_rest = scaled_row(c, stats, row)
    return math.log(product) + log_rest


@inlined
def log_rising(base: float, count: float) -> float:
    """log Γ(base + count) − log Γ(base), for a whole count."""
    if count > 24:
        return math.lgamma(base + count) - math.lgamma(base)
    product = 1.0
    for i in range(int(count)):
        product *= base + i
    return math.log(product)


@kernel
def log_column(c: Columns, stats: np.ndarray, j: int) -> float:
    """log P(the cluster's entries of column j).

    Discrete: Γ(Σ β) / Γ(Σ β + n) Π Γ(β + count) / Γ(β). Continuous, with primes for the posterior:
    Γ(a′) b^a / (Γ(a) b′^a′) √(κ / κ′) (2π)^(−n / 2).
    """
    at = c.start[j]
    if c.levels[j]:
        total = -log_rising(c.prior[at], stats[at])
        for level in range(at + 1, c.start[j + 1]):
            total += log_rising(c.prior[level], stats[level])
        return total
    kappa, a, b, _ = normal_posterior(c, stats, j)
    before = math.lgamma(c.prior[at + 1]) - c.prior[at + 1] * math.log(c.prior[at + 2]) - 0.5 * math.log(c.prior[at])
    return math.lgamma(a) - a * math.log(b) - 0.5 * math.log(kappa) - before - stats[at] / 2 * math.log(2 * math.pi)


@kernel
def log_cluster(c: Columns, stats: np.ndarray) -> float:
    """log P(all the cluster's entries)."""
    total = 0.0
    for j in range(len(c.levels)):
        total += log_column(c, stats, j)
    return total


def lay_out(priors: list[tuple[float, ...]], levels: list[int]) -> Columns:
    """From each column's prior: a β for each level, or (κ, a, b, m) where its number of levels is given as 0."""
    parts = [(sum(prior), *prior) if count else prior for prior, count in zip(priors, levels, strict=True)]
    start = np.cumsum([0, *map(len, parts)], dtype=np.int64)
    return Columns(start, np.array(levels, np.int64), np.array([value for part in parts for value in part], float))


def simulate_column(c: Columns, j: int, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Column j for objects in these clusters, which are numbered from 0, with parameters drawn from the prior."""
    prior, clusters = c.prior[c.start[j] : c.start[j + 1]], labels.max(initial=0) + 1
    if c.levels[j]:
        bounds = rng.dirichlet(prior[1:], clusters).cumsum(axis=1)[labels, :-1]
        return (rng.random((len(labels), 1)) >= bounds).sum(axis=1).astype(float)
    kappa, a, b, m = prior
    sd = np.sqrt(b / rng.gamma(a, size=clusters))
    return rng.normal(rng.normal(m, sd / np.sqrt(kappa))[labels], sd[labels])

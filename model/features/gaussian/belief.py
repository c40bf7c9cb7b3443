"""The posterior over feature images given who owns them, and what it expects of one more object.

Each pixel's K values are N(mean, σ_x² S), with S = (ZᵀZ + σ_x² / σ_y² I)⁻¹. An object that owns z and j unseen features
is N(z mean, σ_x² (1 + z S zᵀ) + j σ_y²) in every pixel. Taking an object in or out is a rank-one update (Doshi-Velez &
Ghahramani 2009). Only lengths and angles of objects matter, so they may come in fewer coordinates than `pixels`.
"""

import math
from typing import NamedTuple

import numpy as np

from thali.model.jit.decorators import allocating, inlined, kernel
from thali.model.jit.random import log_add

NEGLIGIBLE = 25.0


class Scales(NamedTuple):
    alpha: float
    noise: float  # σ_x²
    prior: float  # σ_y²
    pixels: int


class Belief(NamedTuple):
    spread: np.ndarray  # S
    mean: np.ndarray  # (features, coordinates)
    # For the object in view:
    owned: np.ndarray  # z
    residual: np.ndarray  # x − z mean
    leverage: np.ndarray  # S zᵀ


@allocating
def prior_belief(scales: Scales, features: int, coordinates: int) -> Belief:
    spread = np.zeros((features, features))
    for k in range(features):
        spread[k, k] = scales.prior / scales.noise
    owned = np.zeros(features, np.uint8)
    return Belief(spread, np.zeros((features, coordinates)), owned, np.zeros(coordinates), np.zeros(features))


@inlined
def _add_scaled(target: np.ndarray, scale: float, source: np.ndarray) -> None:
    for i in range(len(target)):
        target[i] += scale * source[i]


@kernel
def toggle(b: Belief, k: int) -> None:
    sign = -1.0 if b.owned[k] else 1.0
    b.owned[k] = sign > 0
    _add_scaled(b.residual, -sign, b.mean[k])
    _add_scaled(b.leverage, sign, b.spread[k])


@kernel
def view(b: Belief, x: np.ndarray, owners: np.ndarray, n: int) -> None:
    """Put x in view, owning the features that object n does."""
    for d in range(len(x)):
        b.residual[d] = x[d]
    for k in range(len(b.owned)):
        b.owned[k], b.leverage[k] = 0, 0.0
    for k in range(len(b.owned)):
        if owners[k, n]:
            toggle(b, k)


@inlined
def _uncertainty(b: Belief) -> float:
    """z S zᵀ."""
    total = 0.0
    for k in range(len(b.owned)):
        total += b.owned[k] * b.leverage[k]
    return total


@kernel
def absorb(b: Belief, sign: float) -> None:
    """Condition on the object in view, or with sign −1 forget it. The view is stale afterwards."""
    scale = sign / (1 + sign * _uncertainty(b))
    for k in range(len(b.owned)):
        _add_scaled(b.mean[k], scale * b.leverage[k], b.residual)
        _add_scaled(b.spread[k], -scale * b.leverage[k], b.leverage)


@kernel
def misfit(b: Belief, scales: Scales) -> tuple[float, float]:
    """The squared length of the residual, and its variance a pixel."""
    squares = 0.0
    for d in range(len(b.residual)):
        squares += b.residual[d] * b.residual[d]
    return squares, scales.noise * (1 + _uncertainty(b))


@inlined
def log_normal(squares: float, variance: float, pixels: int) -> float:
    return -(squares / variance + pixels * math.log(2 * math.pi * variance)) / 2


@kernel
def log_object(b: Belief, scales: Scales, unseen: int) -> float:
    squares, variance = misfit(b, scales)
    return log_normal(squares, variance + unseen * scales.prior, scales.pixels)


@kernel
def sum_unseen(b: Belief, scales: Scales, rate: float, log_stop: float) -> tuple[float, int]:
    """log Σ_j Poisson(j; rate) P(x | z, j unseen features), up to the j that brings it to `log_stop`; and that j."""
    squares, variance = misfit(b, scales)
    total, j, log_poisson = -np.inf, 0, -rate
    while True:
        total = log_add(total, log_poisson + log_normal(squares, variance, scales.pixels))
        variance += scales.prior
        log_poisson += math.log(rate / (j + 1))
        best = variance if variance * scales.pixels >= squares else squares / scales.pixels
        spent = j >= rate and not log_poisson + log_normal(squares, best, scales.pixels) > total - NEGLIGIBLE
        if spent or total >= log_stop:
            return total, j
        j += 1


@allocating
def condition(x: np.ndarray, owners: np.ndarray, scales: Scales) -> tuple[Belief, float]:
    """The belief after all objects, and log P(X | Z) by the chain rule."""
    b, total = prior_belief(scales, len(owners), x.shape[1]), 0.0
    for n in range(len(x)):
        view(b, x[n], owners, n)
        total += log_object(b, scales, 0)
        absorb(b, 1.0)
    return b, total

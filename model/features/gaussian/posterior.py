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


class GaussianSpec(NamedTuple):
    alpha: float
    noise: float  # σ_x²
    prior: float  # σ_y²
    pixels: int


class ImagePosterior(NamedTuple):
    covariance: np.ndarray  # S
    mean: np.ndarray  # (features, coordinates)
    # For the selected object:
    owned: np.ndarray  # z
    residual: np.ndarray  # x − z mean
    leverage: np.ndarray  # S zᵀ


@allocating
def image_prior(spec: GaussianSpec, features: int, coordinates: int) -> ImagePosterior:
    covariance = np.zeros((features, features))
    for k in range(features):
        covariance[k, k] = spec.prior / spec.noise
    owned = np.zeros(features, np.uint8)
    return ImagePosterior(
        covariance, np.zeros((features, coordinates)), owned, np.zeros(coordinates), np.zeros(features)
    )


@inlined
def _add_scaled(target: np.ndarray, scale: float, source: np.ndarray) -> None:
    for i in range(len(target)):
        target[i] += scale * source[i]


@kernel
def toggle(posterior: ImagePosterior, k: int) -> None:
    sign = -1.0 if posterior.owned[k] else 1.0
    posterior.owned[k] = sign > 0
    _add_scaled(posterior.residual, -sign, posterior.mean[k])
    _add_scaled(posterior.leverage, sign, posterior.covariance[k])


@kernel
def select_object(posterior: ImagePosterior, x: np.ndarray, owners: np.ndarray, n: int) -> None:
    """Select x, as owning the features that object n does."""
    for d in range(len(x)):
        posterior.residual[d] = x[d]
    for k in range(len(posterior.owned)):
        posterior.owned[k], posterior.leverage[k] = 0, 0.0
    for k in range(len(posterior.owned)):
        if owners[k, n]:
            toggle(posterior, k)


@inlined
def _uncertainty(posterior: ImagePosterior) -> float:
    """z S zᵀ."""
    total = 0.0
    for k in range(len(posterior.owned)):
        total += posterior.owned[k] * posterior.leverage[k]
    return total


@kernel
def update_posterior(posterior: ImagePosterior, sign: float) -> None:
    """Condition on the selected object, or with sign −1 forget it. It must be selected again afterwards."""
    scale = sign / (1 + sign * _uncertainty(posterior))
    for k in range(len(posterior.owned)):
        _add_scaled(posterior.mean[k], scale * posterior.leverage[k], posterior.residual)
        _add_scaled(posterior.covariance[k], -scale * posterior.leverage[k], posterior.leverage)


@kernel
def residual_moments(posterior: ImagePosterior, spec: GaussianSpec) -> tuple[float, float]:
    """The squared length of the residual, and its variance per pixel."""
    squares = 0.0
    for d in range(len(posterior.residual)):
        squares += posterior.residual[d] * posterior.residual[d]
    return squares, spec.noise * (1 + _uncertainty(posterior))


@inlined
def log_normal(squares: float, variance: float, pixels: int) -> float:
    return -(squares / variance + pixels * math.log(2 * math.pi * variance)) / 2


@kernel
def log_object(posterior: ImagePosterior, spec: GaussianSpec, unseen: int) -> float:
    squares, variance = residual_moments(posterior, spec)
    return log_normal(squares, variance + unseen * spec.prior, spec.pixels)


@kernel
def sum_unseen(posterior: ImagePosterior, spec: GaussianSpec, rate: float, log_stop: float) -> tuple[float, int]:
    """log Σ_j Poisson(j; rate) P(x | z, j unseen features), up to the j that brings it to `log_stop`; and that j."""
    squares, variance = residual_moments(posterior, spec)
    total, j, log_poisson = -np.inf, 0, -rate
    while True:
        total = log_add(total, log_poisson + log_normal(squares, variance, spec.pixels))
        variance += spec.prior
        log_poisson += math.log(rate / (j + 1))
        best = variance if variance * spec.pixels >= squares else squares / spec.pixels
        spent = j >= rate and not log_poisson + log_normal(squares, best, spec.pixels) > total - NEGLIGIBLE
        if spent or total >= log_stop:
            return total, j
        j += 1


@allocating
def condition(x: np.ndarray, owners: np.ndarray, spec: GaussianSpec) -> tuple[ImagePosterior, float]:
    """The posterior after all objects, and log P(X | Z) by the chain rule."""
    posterior, total = image_prior(spec, len(owners), x.shape[1]), 0.0
    for n in range(len(x)):
        select_object(posterior, x[n], owners, n)
        total += log_object(posterior, spec, 0)
        update_posterior(posterior, 1.0)
    return posterior, total

"""Covariance functions of a Gaussian process, and their sums and products.

Each takes inputs of shape (..., dimensions) that broadcast, so one formula gives a matrix or only its diagonal.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np


class Shape(NamedTuple):
    """The parameters that kernels share, unless a term has a value of its own."""

    length_scale: float
    period: float
    degree: int


def _distance(a: np.ndarray, b: np.ndarray, shape: Shape) -> np.ndarray:
    return np.sqrt(np.square(a - b).sum(-1)) / shape.length_scale


def linear(a: np.ndarray, b: np.ndarray, shape: Shape) -> np.ndarray:
    return 1 + (a * b).sum(-1)


def polynomial(a: np.ndarray, b: np.ndarray, shape: Shape) -> np.ndarray:
    return linear(a, b, shape) ** shape.degree


def squared_exponential(a: np.ndarray, b: np.ndarray, shape: Shape) -> np.ndarray:
    return np.exp(-0.5 * _distance(a, b, shape) ** 2)


def matern12(a: np.ndarray, b: np.ndarray, shape: Shape) -> np.ndarray:
    return np.exp(-_distance(a, b, shape))


def matern32(a: np.ndarray, b: np.ndarray, shape: Shape) -> np.ndarray:
    r = np.sqrt(3) * _distance(a, b, shape)
    return (1 + r) * np.exp(-r)


def matern52(a: np.ndarray, b: np.ndarray, shape: Shape) -> np.ndarray:
    r = np.sqrt(5) * _distance(a, b, shape)
    return (1 + r + r**2 / 3) * np.exp(-r)


def periodic(a: np.ndarray, b: np.ndarray, shape: Shape) -> np.ndarray:
    """A product over the inputs: the sine of a Euclidean distance would not be a covariance."""
    return np.exp(-2 * np.square(np.sin(np.pi * (a - b) / shape.period)).sum(-1) / shape.length_scale**2)


class Family(NamedTuple):
    formula: Callable[[np.ndarray, np.ndarray, Shape], np.ndarray]
    own: tuple[str, ...]  # the fields of Shape that `name@first@second` sets


FAMILIES = {
    "linear": Family(linear, ()),
    "polynomial": Family(polynomial, ("degree",)),
    "se": Family(squared_exponential, ("length_scale",)),
    "matern12": Family(matern12, ("length_scale",)),
    "matern32": Family(matern32, ("length_scale",)),
    "matern52": Family(matern52, ("length_scale",)),
    "periodic": Family(periodic, ("period", "length_scale")),
}


class Term(NamedTuple):
    family: str
    own: tuple[float, ...] = ()


class Combination(NamedTuple):
    sign: str  # + or *
    parts: tuple["Covariance", ...]


Covariance = float | Term | Combination


def covariance(kernel: Covariance, a: np.ndarray, b: np.ndarray, shape: Shape) -> np.ndarray:
    if isinstance(kernel, Combination):
        parts = (covariance(part, a, b, shape) for part in kernel.parts)
        return reduce(np.add if kernel.sign == "+" else np.multiply, parts)
    if isinstance(kernel, Term):
        formula, own = FAMILIES[kernel.family]
        values: dict[str, Any] = dict(zip(own, kernel.own, strict=False))
        return formula(a, b, shape._replace(**values))
    return np.full(np.broadcast_shapes(a.shape, b.shape)[:-1], kernel)

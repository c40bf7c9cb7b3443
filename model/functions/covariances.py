"""Covariance functions of a Gaussian process, and their sums and products.

Each takes inputs of shape (..., dimensions) that broadcast, so one formula gives a matrix or only its diagonal.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np


class CovarianceParameters(NamedTuple):
    """The parameters that kernels share, unless a term has a value of its own."""

    length_scale: float
    period: float
    degree: int


def _distance(a: np.ndarray, b: np.ndarray, parameters: CovarianceParameters) -> np.ndarray:
    return np.sqrt(np.square(a - b).sum(-1)) / parameters.length_scale


def linear(a: np.ndarray, b: np.ndarray, parameters: CovarianceParameters) -> np.ndarray:
    return 1 + (a * b).sum(-1)


def polynomial(a: np.ndarray, b: np.ndarray, parameters: CovarianceParameters) -> np.ndarray:
    return linear(a, b, parameters) ** parameters.degree


def squared_exponential(a: np.ndarray, b: np.ndarray, parameters: CovarianceParameters) -> np.ndarray:
    return np.exp(-0.5 * _distance(a, b, parameters) ** 2)


def matern12(a: np.ndarray, b: np.ndarray, parameters: CovarianceParameters) -> np.ndarray:
    return np.exp(-_distance(a, b, parameters))


def matern32(a: np.ndarray, b: np.ndarray, parameters: CovarianceParameters) -> np.ndarray:
    r = np.sqrt(3) * _distance(a, b, parameters)
    return (1 + r) * np.exp(-r)


def matern52(a: np.ndarray, b: np.ndarray, parameters: CovarianceParameters) -> np.ndarray:
    r = np.sqrt(5) * _distance(a, b, parameters)
    return (1 + r + r**2 / 3) * np.exp(-r)


def periodic(a: np.ndarray, b: np.ndarray, parameters: CovarianceParameters) -> np.ndarray:
    """A product over the inputs: the sine of a Euclidean distance would not be a covariance."""
    return np.exp(-2 * np.square(np.sin(np.pi * (a - b) / parameters.period)).sum(-1) / parameters.length_scale**2)


class CovarianceFunction(NamedTuple):
    formula: Callable[[np.ndarray, np.ndarray, CovarianceParameters], np.ndarray]
    own: tuple[str, ...]  # the fields of CovarianceParameters that `name@first@second` sets


COVARIANCE_FUNCTIONS = {
    "linear": CovarianceFunction(linear, ()),
    "polynomial": CovarianceFunction(polynomial, ("degree",)),
    "se": CovarianceFunction(squared_exponential, ("length_scale",)),
    "matern12": CovarianceFunction(matern12, ("length_scale",)),
    "matern32": CovarianceFunction(matern32, ("length_scale",)),
    "matern52": CovarianceFunction(matern52, ("length_scale",)),
    "periodic": CovarianceFunction(periodic, ("period", "length_scale")),
}
OPERATIONS = {"+": np.add, "*": np.multiply}


class NamedCovariance(NamedTuple):
    function: str
    own: tuple[float, ...] = ()


class Combination(NamedTuple):
    sign: str  # + or *
    parts: tuple["Covariance", ...]


Covariance = float | NamedCovariance | Combination


def covariance(kernel: Covariance, a: np.ndarray, b: np.ndarray, parameters: CovarianceParameters) -> np.ndarray:
    if isinstance(kernel, Combination):
        parts = (covariance(part, a, b, parameters) for part in kernel.parts)
        return reduce(OPERATIONS[kernel.sign], parts)
    if isinstance(kernel, NamedCovariance):
        formula, own = COVARIANCE_FUNCTIONS[kernel.function]
        values: dict[str, Any] = dict(zip(own, kernel.own, strict=False))
        return formula(a, b, parameters._replace(**values))
    return np.full(np.broadcast_shapes(a.shape, b.shape)[:-1], kernel)

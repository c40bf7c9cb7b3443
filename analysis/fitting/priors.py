"""The priors that a user can give a parameter."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special


class PriorFamily(NamedTuple):
    arguments: tuple[str, ...]
    cdf: Callable[..., np.ndarray]
    quantile: Callable[..., np.ndarray]
    signed: tuple[str, ...] = ()  # the arguments that need not be above 0


FAMILIES = {
    "normal": PriorFamily(
        ("mean", "sd"),
        lambda x, mean, sd: special.ndtr((x - mean) / sd),
        lambda q, mean, sd: mean + sd * special.ndtri(q),
        ("mean",),
    ),
    "lognormal": PriorFamily(
        ("mu", "sigma"),
        lambda x, mu, sigma: special.ndtr((np.log(np.maximum(x, 1e-300)) - mu) / sigma),
        lambda q, mu, sigma: np.exp(mu + sigma * special.ndtri(q)),
        ("mu",),
    ),
    "gamma": PriorFamily(
        ("shape", "rate"),
        lambda x, shape, rate: special.gammainc(shape, np.maximum(x, 0) * rate),
        lambda q, shape, rate: special.gammaincinv(shape, q) / rate,
    ),
    "exponential": PriorFamily(
        ("rate",), lambda x, rate: -np.expm1(-rate * np.maximum(x, 0)), lambda q, rate: -np.log1p(-q) / rate
    ),
    "beta": PriorFamily(
        ("a", "b"), lambda x, a, b: special.betainc(a, b, np.clip(x, 0, 1)), lambda q, a, b: special.betaincinv(a, b, q)
    ),
}


@dataclass(frozen=True)
class Prior:
    family: str
    arguments: tuple[float, ...]

    def __str__(self) -> str:
        return f"{self.family}({', '.join(f'{value:g}' for value in self.arguments)})"

    def cdf(self, values: ArrayLike) -> np.ndarray:
        return FAMILIES[self.family].cdf(np.asarray(values, float), *self.arguments)

    def quantile(self, ranks: np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return FAMILIES[self.family].quantile(ranks, *self.arguments)

"""Least-squares polynomial regression: the rule-based baseline for function learning."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import ClassVar

import numpy as np

from thali.core.objects import Objects
from thali.core.validate import SettingError, require_count_within, require_within
from thali.model.functions.grammar import HIGHEST_DEGREE
from thali.model.functions.points import Points, Units, as_objects, points_of
from thali.model.protocol import Arrays, ClosedForm, Model, Posterior, Prediction, Sampler
from thali.model.settings import Inference


@dataclass(frozen=True)
class PolynomialRegression(Model):
    """y = Φ(x) β + Normal(0, noise²), where Φ holds every product of at most `degree` inputs.

    β has a flat prior, so a new output has the least-squares mean and variance noise² (1 + φᵀ (ΦᵀΦ)⁻¹ φ), and there is
    no evidence. A flat prior cannot be drawn from: simulated coefficients and inputs are standard normal.
    """

    degree: int = 1
    noise: float = 0.1
    standardize: bool = True

    kinds: ClassVar[tuple[str, ...]] = ("function", "table")

    def __post_init__(self) -> None:
        require_count_within("model.degree", self.degree, 0, HIGHEST_DEGREE)
        require_within("model.noise", self.noise, 1e-12, 1e12)

    def _monomials(self, x: np.ndarray) -> np.ndarray:
        padded = np.column_stack([np.ones(len(x)), x])
        products = combinations_with_replacement(range(padded.shape[1]), self.degree)
        return np.column_stack([padded[:, list(factors)].prod(1) for factors in products])

    def _design(self, points: Points, x: np.ndarray) -> np.ndarray:
        """Least squares is the same in any units of the inputs, and best conditioned in standard ones."""
        units = Units(points, standardize=True)
        return self._monomials((x - units.x_centre) / units.x_spread)

    def simulate(self, shape: tuple[int, ...], rng: np.random.Generator) -> Objects:
        x = rng.standard_normal((shape[0], shape[1] - 1))
        design = self._monomials(x)
        return as_objects(Points(x, rng.normal(design @ rng.standard_normal(design.shape[1]), self.noise)))

    def infer(self, train: Objects, inference: Inference) -> Sampler:
        points = points_of(train).observed()
        needed = math.comb(points.x.shape[1] + self.degree, self.degree)
        if needed > len(points.y) or np.linalg.matrix_rank(design := self._design(points, points.x)) < needed:
            raise SettingError(
                f"model.degree={self.degree} has {needed} coefficients, which "
                f"{len(np.unique(points.x, axis=0))} different training inputs do not determine"
            )

        def solve() -> Posterior:
            residuals = points.y - design @ np.linalg.lstsq(design, points.y)[0]
            return Posterior("exact", {}, [{}], estimates={"training_rmse": float(np.sqrt(np.mean(residuals**2)))})

        return ClosedForm(solve)

    def predict(
        self, train: Objects, draws: Sequence[Arrays], test: Objects, new_features: bool, rng: np.random.Generator
    ) -> Prediction:
        given = points_of(train).observed()
        units = Units(given, self.standardize)
        points, asked = units.convert(given), units.convert(points_of(test))
        influence = self._design(points, asked.x) @ np.linalg.pinv(self._design(points, points.x))
        variances = self.noise**2 * (1 + np.square(influence).sum(1))
        return units.prediction(np.zeros((1, 1)), (influence @ points.y)[None], variances[None], asked.y)

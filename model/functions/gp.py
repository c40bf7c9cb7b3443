"""Gaussian-process regression as a model."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from thali.core.objects import Objects
from thali.model.functions.points import Points, Units, as_objects, points_of
from thali.model.functions.regression import KernelModel
from thali.model.functions.regression_batch import VARIABLE, posterior_means
from thali.model.protocol import Arrays, BatchFunction, ClosedForm, Posterior, Prediction, Sampler
from thali.model.settings import Inference

MOST_COVARIANCES = 5000**2


@dataclass(frozen=True)
class GaussianProcess(KernelModel):
    """One function explains all the points. Inputs are given, not modelled; simulated ones are standard normal."""

    def simulate(self, shape: tuple[int, ...], rng: np.random.Generator) -> Objects:
        x = rng.standard_normal((shape[0], shape[1] - 1))
        return as_objects(Points(x, self.draw_outputs(x, rng)))

    def infer(self, train: Objects, inference: Inference) -> Sampler:
        points = points_of(train)
        self.require_capacity(points, MOST_COVARIANCES)
        return ClosedForm(lambda: self._solve(points))

    def _solve(self, points: Points) -> Posterior:
        units = Units(points, self.standardize)
        regression = self.regress(units.convert(points))
        estimates = {"log_evidence": regression.log_evidence + units.log_jacobian(points)}
        if len(self.kernels) > 1:
            weights = np.exp(regression.log_weights).tolist()
            estimates |= {f"weight {name}": weight for name, weight in zip(self.kernels, weights, strict=True)}
        return Posterior("exact", {}, [{}], estimates=estimates)

    def predict(
        self, train: Objects, draws: Sequence[Arrays], test: Objects, new_features: bool, rng: np.random.Generator
    ) -> Prediction:
        points = points_of(train)
        units = Units(points, self.standardize)
        regression, asked = self.regress(units.convert(points)), units.convert(points_of(test))
        return units.prediction(regression.log_weights[:, None], *self.moments(regression, asked.x), asked.y)

    def batch_predictions(
        self, train: Objects, test: Objects, inference: Inference, new_features: bool, varied: Collection[str]
    ) -> BatchFunction | None:
        if not set(varied) <= set(VARIABLE):
            return None
        units = Units(points_of(train), self.standardize)
        points, asked = units.convert(points_of(train)).observed(), units.convert(points_of(test)).x
        return lambda batch: units.y_centre + units.y_spread * posterior_means(self, batch, points, asked)

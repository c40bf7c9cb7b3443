"""A Chinese restaurant process whose clusters are Gaussian processes. Kernels are imported when needed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from thali.core.objects import Column, Objects
from thali.core.validate import SettingError, require_within
from thali.model.functions.points import Points, Units, as_objects, points_of
from thali.model.functions.regression import KernelModel
from thali.model.inference.mcmc import MarkovChain
from thali.model.inference.warm_up import warm_up
from thali.model.partitions.column_priors import ColumnPriors
from thali.model.partitions.concentration import Concentration, require_concentration
from thali.model.protocol import Arrays, Prediction, Sampler
from thali.model.settings import Gibbs, Inference

if TYPE_CHECKING:
    from thali.model.functions.experts import Experts
    from thali.model.partitions.conjugate import Columns

MOST_COVARIANCES = 3000**2


@dataclass(frozen=True)
class GaussianProcessMixture(KernelModel):
    """Points ~ CRP(alpha). Each cluster has its own kernel among the alternatives, and its own function.

    It also has its own normal distribution of inputs, as in `crp_mixture`, so a function can hold in one region alone.
    """

    alpha: float = 1.0
    alpha_prior: Sequence[float] | None = None
    input_sd: float | None = 0.5  # the typical spread of a cluster's inputs; if null, clusters don't depend on them

    revision: ClassVar[str] = "2"
    unchanged_since: ClassVar[Mapping[type, str]] = {Gibbs: "1"}

    def __post_init__(self) -> None:
        super().__post_init__()
        require_concentration("model.alpha", self.alpha, self.alpha_prior)
        if self.input_sd is not None:
            require_within("model.input_sd", self.input_sd, 1e-12, 1e12)

    def _gating(self, x: np.ndarray) -> np.ndarray:
        """The inputs on which clusters depend."""
        return np.ascontiguousarray(x if self.input_sd else x[:, :0])

    def _input_priors(self, x: np.ndarray) -> "Columns":
        table = Objects(x, columns=(Column("x", "continuous"),) * self._gating(x).shape[1])
        return ColumnPriors(mean=0.0, sd=self.input_sd).column_priors(table)

    def simulate(self, shape: tuple[int, ...], rng: np.random.Generator) -> Objects:
        from thali.model.partitions.crp import simulate_partition

        alpha = Concentration(self.alpha, self.alpha_prior).draw(1, rng)[0]
        return as_objects(self.simulate_points(simulate_partition(shape[0], alpha, rng), shape[1] - 1, rng))

    def simulate_points(self, labels: np.ndarray, inputs: int, rng: np.random.Generator) -> Points:
        """Points in these clusters, which are numbered from 0."""
        from thali.model.partitions.conjugate import simulate_column

        x, y = rng.standard_normal((len(labels), inputs)), np.empty(len(labels))
        columns = self._input_priors(x)
        for j in range(len(columns.levels)):
            x[:, j] = simulate_column(columns, j, labels, rng)
        for k in range(labels.max() + 1):
            y[labels == k] = self.draw_outputs(x[labels == k], rng)
        return Points(x, y)

    def infer(self, train: Objects, inference: Inference) -> Sampler:
        from thali.model.functions.chain import ExpertChain
        from thali.model.partitions.chain import chain_settings

        settings, points = chain_settings(inference, "gp_mixture"), points_of(train)
        if not len(train):
            raise SettingError("model: gp_mixture needs at least one training point")
        self.require_capacity(points, MOST_COVARIANCES)
        alpha = Concentration(self.alpha, self.alpha_prior)
        return MarkovChain(ExpertChain(len(train), lambda: self._experts(points), alpha, settings), inference)

    def _experts(self, points: Points) -> "Experts":
        from thali.model.functions.experts import new_experts

        x, y = Units(points, self.standardize).convert(points)
        covariances, columns = self.output_covariances(x), self._input_priors(x)
        return new_experts(covariances, self.log_kernel_prior, self.noise, y, self._gating(x), columns)

    def predict(
        self, train: Objects, draws: Sequence[Arrays], test: Objects, new_features: bool, rng: np.random.Generator
    ) -> Prediction:
        """A new point may always open a cluster. One that extends a training point stays in that point's cluster."""
        from thali.model.functions.sweep import log_inputs

        units = Units(points_of(train), self.standardize)
        (x, y), asked = (units.convert(points_of(objects)) for objects in (train, test))
        columns, extends = self._input_priors(x), np.full(len(test), -1) if test.extends is None else test.extends

        @lru_cache(maxsize=64)
        def expert(*members: int) -> tuple[np.ndarray, ...]:
            own = Points(x[list(members)], y[list(members)])
            regression = self.regress(own)
            gate = log_inputs(columns, self._gating(own.x), self._gating(asked.x))
            gate = np.where(extends < 0, gate, np.where(np.isin(extends, members), 0.0, -np.inf))
            return regression.log_weights[:, None] + gate, *self.moments(regression, asked.x)

        made, log_given = [], []
        for draw in draws:
            sizes = np.append(np.bincount(draw["labels"]), draw["alpha"])
            experts = [expert(*np.flatnonzero(draw["labels"] == k).tolist()) for k in range(len(sizes))]
            logs, means, variances = (np.concatenate(part) for part in zip(*experts, strict=True))
            logs += np.log(sizes).repeat(len(self.kernels))[:, None]
            log_total = np.logaddexp.reduce(logs)
            made.append(units.prediction(logs - log_total, means, variances, asked.y))
            log_given.append(np.where(extends < 0, log_total - np.log(sizes.sum()), 0.0))
        return _weigh_draws(made, np.array(log_given), np.isnan(asked.y))

    def compile(self, inference: Inference) -> None:
        warm_up(GaussianProcessMixture(), _two_points, inference)


def _two_points() -> Objects:
    return Objects(np.eye(2), kind="function")


def _weigh_draws(made: list[Prediction], log_given: np.ndarray, missing: np.ndarray) -> Prediction:
    """An item's inputs are evidence about the draws. Each carries its weight, so their plain mean is the answer."""
    logs, means, sds = np.concatenate([np.array([one.log_probability, one.mean, one.sd]) for one in made], axis=1)
    log_weights = log_given - np.logaddexp.reduce(log_given)
    mean = (np.exp(log_weights) * means).sum(0)
    sd = np.sqrt((np.exp(log_weights) * (sds**2 + (means - mean) ** 2)).sum(0))
    logs = np.where(missing, 0.0, logs + log_weights + np.log(len(made)))
    return Prediction(logs, mean=np.broadcast_to(mean, logs.shape), sd=np.broadcast_to(sd, logs.shape))

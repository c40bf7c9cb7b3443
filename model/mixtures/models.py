"""The CRP mixture, the latent-cause model and CrossCat, as models. Kernels are imported when needed."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar

import numpy as np

from thali.core.objects import ARGUMENTS, Column, Objects
from thali.core.validate import SettingError, require_prior, require_within
from thali.model.data_table import as_table, binary_columns, count_levels
from thali.model.induction import strengths
from thali.model.inference.mcmc import MarkovChain
from thali.model.inference.smc import ParticleFilter
from thali.model.inference.warm_up import warm_up
from thali.model.mixtures.forgetting import fading_crp, least_size, simulate_fading_column, simulate_fading_partition
from thali.model.partitions.concentration import ALPHA_RANGE, GAMMA, Concentration, require_concentration
from thali.model.partitions.conjugate_model import ConjugateModel, tiny_table
from thali.model.protocol import Arrays, BatchFunction, Prediction, Sampler
from thali.model.settings import ADDED_LATER, TIES, Gibbs, Inference, LocalMAP, Particle

BATCHED = {"alpha", "beta", "betas", "target_beta", "decay"}  # the arguments that `batch_forecasts` can vary


@dataclass(frozen=True, kw_only=True)
class CRPMixture(ConjugateModel):
    """Objects ~ CRP(alpha), and each cluster has its own distribution for each column.

    With a category as one more column this is Anderson's (1991) rational model, whose coupling is 1 / (1 + alpha).
    A parameter with a prior is inferred, and its value is only where chains start. With `decay`, an object's weight in
    its cluster is exp(−decay × trials since it), as `forgetting` defines.
    """

    alpha: float = 1.0
    alpha_prior: Sequence[float] | None = None
    beta_prior: Sequence[float] | None = None  # each level of each discrete column then has its own pseudo-count
    decay: float = field(default=0.0, metadata=ADDED_LATER)

    takes_arguments: ClassVar[bool] = True
    revision: ClassVar[str] = "2"
    unchanged_since: ClassVar[Mapping[type, str]] = {Gibbs: "1", Particle: "1", LocalMAP: "1"}

    def __post_init__(self) -> None:
        super().__post_init__()
        require_concentration("model.alpha", self.alpha, self.alpha_prior)
        require_prior("model.beta_prior", self.beta_prior, GAMMA)
        require_within("model.decay", self.decay, 0)
        if self.betas is not None and self.beta_prior is not None:
            raise SettingError(
                "model.betas sets the pseudo-counts, and model.beta_prior infers them. Set one of the two to null"
            )

    def simulate_table(
        self, objects: int, columns: tuple[Column, ...], rng: np.random.Generator, targets: tuple[int, ...] = ()
    ) -> Objects:
        """A table with columns of any type. With no data to go by, `mean` is 0 and `sd` 1 unless they are set."""
        from thali.model.partitions.conjugate import simulate_column

        values = np.full((objects, len(columns)), np.nan)
        table = Objects(values, tuple(map(str, range(objects))), "table", columns, targets)
        priors = self.column_priors(table)
        simulate = partial(simulate_fading_column, decay=self.decay) if self.decay else simulate_column
        for j, labels in enumerate(self._simulate_labels(objects, len(columns), rng)):
            if self.beta_prior and priors.levels[j]:
                betas = rng.gamma(self.beta_prior[0], 1 / self.beta_prior[1], priors.levels[j])
                priors.prior[priors.start[j] + 1 : priors.start[j + 1]] = betas.clip(ALPHA_RANGE[0])
            values[:, j] = simulate(priors, j, labels, rng)
        return table

    def _simulate_labels(self, objects: int, columns: int, rng: np.random.Generator) -> list[np.ndarray]:
        """For each column, the partition of the objects that it follows."""
        if self.decay:
            alpha = Concentration(self.alpha, self.alpha_prior).draw(1, rng)[0]
            return [simulate_fading_partition(objects, alpha, self.decay, rng)] * columns
        return [_simulate_partition(objects, self.alpha, self.alpha_prior, rng)] * columns

    def _table(self, train: Objects) -> Objects:
        table = as_table(train)
        if len(table.targets) == 1 and table.columns[table.targets[0]].type == "continuous" and self.sd_weight <= 2:
            raise SettingError(
                f"model.sd_weight must be above 2 to predict column {table.columns[table.targets[0]].name}, "
                "or its predictions have no finite variance"
            )
        return table

    def infer(self, train: Objects, inference: Inference) -> Sampler:
        table, settings = self._table(train), inference.sampler
        columns = self.column_priors(table)
        if self.decay:
            _require_single_pass(inference)
        if isinstance(settings, Gibbs):
            from thali.model.mixtures.chain import MixtureChain

            alpha = Concentration(self.alpha, self.alpha_prior)
            return MarkovChain(MixtureChain(table.values, columns, alpha, self.beta_prior, settings), inference)
        from thali.model.mixtures.filter import MixtureFilter
        from thali.model.mixtures.local_map import LocalMAPSampler

        for name in ("alpha_prior", "beta_prior"):
            if getattr(self, name) is not None:
                raise SettingError(f"model.{name} needs sampler=mcmc or sampler=gibbs; set it to null for this one")
        crp = fading_crp(columns, table.values, self.alpha, self.decay)
        if isinstance(settings, LocalMAP):
            return LocalMAPSampler(table, columns, crp, settings, inference.feature_draws)
        return ParticleFilter(MixtureFilter(table, columns, crp), len(table), inference)

    def predict(
        self, train: Objects, draws: Sequence[Arrays], test: Objects, new_features: bool, rng: np.random.Generator
    ) -> Prediction:
        from thali.model.mixtures.predict import predict

        if test.kind == ARGUMENTS:
            from thali.model.mixtures.new_column import log_chances

            beta, alpha = Concentration(self.beta, self.beta_prior), Concentration(self.alpha, self.alpha_prior)
            return strengths(test, partial(log_chances, draws, beta, alpha, new_features), "own_learner" in draws[0])
        table = self._table(train)
        columns = self.column_priors(table)
        crp = fading_crp(columns, table.values, self.alpha, self.decay)
        return predict(table, columns, crp, draws, as_table(test), new_features)

    def check_test(self, train: Objects, test: Objects) -> None:
        if test.kind == ARGUMENTS and self.decay:
            raise SettingError("model.decay must be 0 to judge arguments, whose new property belongs to no trial")

    def batch_forecasts(self, train: Objects, inference: Inference, varied: Collection[str]) -> BatchFunction | None:
        from thali.model.mixtures.discrete import empty_clusters, index_entries, local_map_forecasts, supports
        from thali.model.mixtures.filter import as_trials

        table, settings = self._table(train), inference.sampler
        c = self.column_priors(table)
        trials, levels = as_trials(table, c)
        in_order = isinstance(settings, LocalMAP) and not settings.shuffle
        if not (in_order and levels and supports(trials, c) and BATCHED.issuperset(varied)):
            return None
        assert isinstance(settings, LocalMAP)
        indices, ties = index_entries(trials, c), TIES[settings.ties]
        is_target = np.isin(np.arange(len(c.levels)), table.targets)

        def forecast(batch: Arrays) -> np.ndarray:
            alpha, beta = self.values_in(batch, "alpha"), self.values_in(batch, "beta")
            betas = np.where(is_target, self.values_in(batch, "target_beta", beta)[:, None], beta[:, None])
            if self.betas is not None or "betas" in batch:
                betas[:, ~is_target] = self.values_in(batch, "betas")
            priors = np.repeat(betas, np.diff(c.start), axis=1)
            priors[:, c.start[:-1]] *= c.levels
            retention = np.exp(-self.values_in(batch, "decay"))
            crps = np.column_stack([alpha, retention, least_size(alpha, betas.min(axis=1), len(c.levels))])
            forecasts = np.zeros((len(beta), len(table), levels))
            local_map_forecasts(indices, empty_clusters(c, priors, alpha), crps, ties, forecasts)
            return np.log(forecasts)

        return forecast

    def compile(self, inference: Inference) -> None:
        warm_up(CRPMixture(), tiny_table, inference)


@dataclass(frozen=True, kw_only=True)
class LatentCause(CRPMixture):
    """The mixture over trials of cues, context and outcome (Gershman, Blei & Niv 2010). Its clusters are causes."""

    kinds: ClassVar[tuple[str, ...]] = ("table",)

    def simulate(self, shape: tuple[int, ...], rng: np.random.Generator) -> Objects:
        """Binary trials, whose last column is the outcome."""
        return self.simulate_table(shape[0], binary_columns(shape[1]), rng, (shape[1] - 1,))

    def _table(self, train: Objects) -> Objects:
        table = as_table(train)
        if not table.targets:
            raise SettingError("model: latent_cause needs a target column, the outcome of each trial")
        if not count_levels(outcome := table.columns[table.targets[0]]):
            raise SettingError(f"model: column {outcome.name} is continuous, and latent_cause needs a discrete outcome")
        return table


@dataclass(frozen=True, kw_only=True)
class CrossCat(CRPMixture):
    """Columns ~ CRP(view_alpha), and each of these views is a mixture with its own partition (Shafto et al. 2011)."""

    view_alpha: float = 1.0
    view_alpha_prior: Sequence[float] | None = None
    alpha_prior: Sequence[float] | None = (1.0, 1.0)  # each view then has its own alpha
    beta_prior: Sequence[float] | None = (0.5, 2.0)  # most features of a natural kind are nearly certain

    revision: ClassVar[str] = "3"

    def __post_init__(self) -> None:
        super().__post_init__()
        require_concentration("model.view_alpha", self.view_alpha, self.view_alpha_prior)
        if self.decay:
            raise SettingError("model.decay must be 0 for crosscat, whose samplers see all the objects at once")

    def _simulate_labels(self, objects: int, columns: int, rng: np.random.Generator) -> list[np.ndarray]:
        views = _simulate_partition(columns, self.view_alpha, self.view_alpha_prior, rng)
        labels = [_simulate_partition(objects, self.alpha, self.alpha_prior, rng) for _ in range(views.max() + 1)]
        return [labels[view] for view in views]

    def infer(self, train: Objects, inference: Inference) -> Sampler:
        from thali.model.mixtures.crosscat.chain import CrossCatChain
        from thali.model.partitions.chain import chain_settings

        settings = chain_settings(inference, "crosscat")
        table, alpha = self._table(train), Concentration(self.alpha, self.alpha_prior)
        view_alpha, columns = Concentration(self.view_alpha, self.view_alpha_prior), self.column_priors(table)
        kernel = CrossCatChain(table.values, columns, alpha, view_alpha, self.beta_prior, settings)
        return MarkovChain(kernel, inference)

    def compile(self, inference: Inference) -> None:
        warm_up(CrossCat(), tiny_table, inference)


def _require_single_pass(inference: Inference) -> None:
    """Under forgetting the objects are not exchangeable, which the moves of a sweep assume."""
    if not isinstance(inference.sampler, Particle | LocalMAP):
        raise SettingError(
            "model.decay needs a sampler that takes the objects in turn: sampler=particle or sampler=local_map"
        )
    if isinstance(inference.sampler, Particle) and inference.sampler.revise:
        raise SettingError("model.decay needs sampler.revise=false, since revising takes no account of objects' ages")


def _simulate_partition(
    members: int, alpha: float, prior: Sequence[float] | None, rng: np.random.Generator
) -> np.ndarray:
    from thali.model.partitions.crp import simulate_partition

    return simulate_partition(members, Concentration(alpha, prior).draw(1, rng)[0], rng)

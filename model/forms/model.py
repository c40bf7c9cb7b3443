"""The discovery of structural form (Kemp & Tenenbaum 2008), as a model. Kernels are imported when needed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from thali.core.objects import ARGUMENTS, Column, Objects
from thali.core.validate import SettingError, require_between, require_choice, require_within
from thali.model.data_table import as_table
from thali.model.encoding import doubt_scales, require_columns
from thali.model.forms.data import FormData, from_similarities, from_table, scale_of
from thali.model.forms.graph import FORMS, Graph, covariance
from thali.model.induction import gaussian_strengths
from thali.model.inference.warm_up import warm_up
from thali.model.protocol import Arrays, Model, Prediction, Sampler
from thali.model.settings import ADDED_LATER, MCMC, Inference

FEWEST_ENTITIES, MOST_ENTITIES = 3, 200
FEATURES_OF_SIMILARITIES = 1000


@dataclass(frozen=True, kw_only=True)
class StructuralForms(Model):
    """The `forms` are equally likely, and each cluster makes a structure of a form `theta` times as likely.

    Each feature is a Gaussian draw over the structure's graph, in which short edges join similar values.
    """

    theta: float = 0.05
    mean_length: float = 0.4
    effective_features: float | None = None
    forms: str | Sequence[str] | None = field(default=None, metadata=ADDED_LATER)

    kinds: ClassVar[tuple[str, ...]] = ("table", "similarity")
    takes_arguments: ClassVar[bool] = True
    revision: ClassVar[str] = "2"

    def __post_init__(self) -> None:
        require_between("model.theta", self.theta, 0)
        require_within("model.theta", self.theta, 0, 1)
        require_within("model.mean_length", self.mean_length, 0.01, 100)
        if self.effective_features is not None:
            require_between("model.effective_features", self.effective_features, 0, 1e7)
        self._allowed()

    def _allowed(self) -> list[int]:
        names = FORMS if self.forms is None else [self.forms] if isinstance(self.forms, str) else self.forms
        for name in names or ["an empty list"]:
            require_choice("model.forms", name, FORMS)
        return sorted({FORMS.index(name) for name in names})

    def simulate(self, shape: tuple[int, ...], rng: np.random.Generator) -> Objects:
        """A table of continuous features."""
        from thali.model.forms.prior import draw_graph, list_shapes, log_normalisers

        entities, features = shape[0], math.prod(shape[1:])
        _require_size(entities)
        shapes, (of_shapes, of_forms) = list_shapes(entities), log_normalisers(entities, self.theta)
        forms, allowed = [own.form for own in shapes], self._allowed()
        chances = np.exp(of_shapes - of_forms[forms]) * np.isin(forms, allowed) / len(allowed)
        graph = draw_graph(shapes[rng.choice(len(shapes), p=chances)], entities, self.theta, self.mean_length, rng)
        values = np.linalg.cholesky(covariance(graph)) @ rng.standard_normal((entities, features))
        columns = tuple(Column(str(j), "continuous") for j in range(features))
        return Objects(values, tuple(map(str, range(entities))), "table", columns)

    def _data(self, train: Objects) -> FormData:
        _require_size(len(train))
        if train.kind == "similarity":
            return from_similarities(train.values, self.effective_features or FEATURES_OF_SIMILARITIES)
        require_columns("forms", train, "binary", "continuous")
        values = as_table(train).values
        if len(np.unique(values[~np.isnan(values)])) < 2:
            raise SettingError("model=forms needs entries that differ. If an empty entry means 0, write the 0")
        return from_table(values, (self.effective_features or values.shape[1]) / values.shape[1])

    def infer(self, train: Objects, inference: Inference) -> Sampler:
        from thali.model.forms.chain import FormChain, FormKernel

        settings = inference.sampler
        if not isinstance(settings, MCMC):
            raise SettingError("sampler must be mcmc for forms")
        if (settings.replicas or 1) > 1:
            raise SettingError("sampler.replicas: model=forms has no replica exchange. Raise sampler.evidence instead.")
        if not isinstance(settings.init, str) or settings.init != "search":
            raise SettingError("sampler.init must be search for forms, whose chains start by weighing the forms")
        kernel = FormKernel(self._data(train), self._allowed(), self.theta, self.mean_length, settings)
        is_continuous = train.kind == "table" and {own.type for own in train.columns} == {"continuous"}
        return FormChain(kernel, inference, is_density=is_continuous and self.effective_features is None)

    def doubt_data(self, train: Objects) -> Sequence[str]:
        return doubt_scales("forms", train)

    def check_test(self, train: Objects, test: Objects) -> None:
        if test.kind != ARGUMENTS and (test.extends is None or (test.extends < 0).any()):
            raise SettingError(
                "model=forms judges arguments and predicts held-out entries, but has no place for a new test object"
            )

    def predict(
        self, train: Objects, draws: Sequence[Arrays], test: Objects, new_features: bool, rng: np.random.Generator
    ) -> Prediction:
        from thali.model.forms.predict import log_entries

        self.check_test(train, test)
        covariances = np.array([covariance(Graph(**draw)) for draw in draws])
        if test.kind == ARGUMENTS:
            return gaussian_strengths(covariances, test, rng)
        table = as_table(train)
        return Prediction(log_entries(covariances, table, test, scale_of(table.values)))

    def compile(self, inference: Inference) -> None:
        warm_up(StructuralForms(), _tiny_table, Inference(draws=0))


def _require_size(entities: int) -> None:
    if not FEWEST_ENTITIES <= entities <= MOST_ENTITIES:
        raise SettingError(f"model=forms takes {FEWEST_ENTITIES} to {MOST_ENTITIES} entities, not {entities:,}")


def _tiny_table() -> Objects:
    return Objects(np.eye(FEWEST_ENTITIES), kind="table")

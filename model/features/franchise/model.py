"""The Indian buffet franchise as a model. Kernels are imported when needed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from thali.core.objects import Objects
from thali.core.validate import SettingError, require_between
from thali.model.encoding import answer_given_rest, require_alike, require_complete
from thali.model.features.franchise.spec import FranchiseSpec
from thali.model.features.shared.pixels import one_pixel, read_pixels
from thali.model.inference.mcmc import MarkovChain
from thali.model.inference.warm_up import warm_up
from thali.model.protocol import Arrays, Model, Prediction, Sampler
from thali.model.settings import Gibbs, Inference


def _labels(train: Objects) -> np.ndarray:
    if train.labels is None or (train.labels < 0).any():
        raise SettingError("model=ibf needs a category label for every training image")
    return train.labels


def _one_labelled_pixel() -> Objects:
    return replace(one_pixel(), labels=np.zeros(1, int), categories=("only",))


@dataclass(frozen=True)
class IBF(Model):
    """Each category has its own IBP(alpha). All features take their images from one Chinese restaurant process (beta).

    Images and the likelihood are those of the noisy-OR IBP. Categories' shares have a uniform Dirichlet prior.
    """

    alpha: float = 2.0
    beta: float = 1.0
    epsilon: float = 0.01
    lam: float = 0.99
    theta: float = 0.1

    revision: ClassVar[str] = "2"
    unchanged_since: ClassVar[Mapping[type, str]] = {Gibbs: "1"}

    def __post_init__(self) -> None:
        require_between("model.alpha", self.alpha, 0, 100)
        require_between("model.beta", self.beta, 0, 1e9)
        for name in ("epsilon", "lam", "theta"):
            require_between(f"model.{name}", getattr(self, name), 0, 1)

    @property
    def _spec(self) -> FranchiseSpec:
        return FranchiseSpec(*(float(getattr(self, name)) for name in FranchiseSpec._fields))

    def simulate(self, shape: tuple[int, ...], rng: np.random.Generator) -> Objects:
        """Images of two categories."""
        labels = (rng.random(shape[0]) < rng.random()).astype(np.int64)
        images = self._spec.draw_objects(self._spec.draw_features(labels, shape[1] * shape[2], rng), rng)
        return Objects(images.reshape(shape), tuple(map(str, range(shape[0]))), labels=labels, categories=("A", "B"))

    def infer(self, train: Objects, inference: Inference) -> Sampler:
        from thali.model.features.franchise.chain import FranchiseChain

        pixels, labels = read_pixels("ibf", train, 0), _labels(train)
        require_complete("ibf", train)
        return MarkovChain(FranchiseChain(self._spec, pixels, labels, inference), inference)

    def predict(
        self, train: Objects, draws: Sequence[Arrays], test: Objects, new_features: bool, rng: np.random.Generator
    ) -> Prediction:
        from thali.model.features.franchise.predict import predict_by_category

        require_alike(train, test)
        labels, items = _labels(train), read_pixels("ibf", test, 0).values
        sizes = np.bincount(labels, minlength=len(train.categories))
        found = predict_by_category(self._spec, labels, sizes, list(draws), items, new_features, rng)
        joint, dropped = found + np.log((sizes + 1) / (sizes + 1).sum())
        log_probability = np.logaddexp.reduce(joint, axis=2)
        error = np.logaddexp(0, np.logaddexp.reduce(dropped, axis=2) - log_probability)
        for i, label in enumerate(() if test.labels is None else test.labels):
            if label >= 0:
                log_probability[:, i], sampling_error = answer_given_rest(joint[:, i], label)
                error[:, i] = sampling_error + np.logaddexp(0, dropped[:, i] - joint[:, i]).max()
        return Prediction(log_probability, error)

    def compile(self, inference: Inference) -> None:
        warm_up(IBF(), _one_labelled_pixel, inference)

"""The linear-Gaussian Indian buffet process as a model. Kernels are imported when needed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from thali.core.objects import Objects
from thali.core.validate import SettingError, require_between, require_count
from thali.model.encoding import (
    LABEL_BITS,
    flatten,
    image_shape,
    predict_answers,
    require_alike,
    require_columns,
    require_complete,
    require_new,
)
from thali.model.features.shared.pixels import one_pixel
from thali.model.inference.mcmc import MarkovChain
from thali.model.inference.warm_up import warm_up
from thali.model.protocol import Arrays, Model, Prediction, Sampler
from thali.model.settings import Gibbs, Inference

if TYPE_CHECKING:
    from thali.model.features.gaussian.posterior import GaussianSpec

NAME = "linear_gaussian"
LEAST_NOISE = 1e-3  # as a share of sigma_y; with less, rank-one updates lose their precision
FARTHEST = 100  # values, in units of the larger sigma; each unit more needs ever more features


@dataclass(frozen=True)
class LinearGaussian(Model):
    """X = ZY + noise, with Z ~ IBP(alpha), Y ~ N(0, sigma_y²) and noise ~ N(0, sigma_x²) in each pixel."""

    alpha: float = 2.0
    sigma_x: float = 0.25
    sigma_y: float = 0.5
    label_bits: int = LABEL_BITS

    kinds: ClassVar[tuple[str, ...]] = ("images", "table")
    revision: ClassVar[str] = "2"
    unchanged_since: ClassVar[Mapping[type, str]] = {Gibbs: "1"}

    def __post_init__(self) -> None:
        require_between("model.alpha", self.alpha, 0, 1e4)
        require_between("model.sigma_y", self.sigma_y, 1e-100, 1e100)
        require_between("model.sigma_x", self.sigma_x, 1e-100, 1e100)
        require_count("model.label_bits", self.label_bits, 1)
        if self.sigma_x < LEAST_NOISE * self.sigma_y:
            raise SettingError(f"model.sigma_x must be at least {LEAST_NOISE:g} × model.sigma_y, not {self.sigma_x!r}")

    def _spec(self, rows: np.ndarray) -> "GaussianSpec":
        from thali.model.features.gaussian.posterior import GaussianSpec

        return GaussianSpec(float(self.alpha), float(self.sigma_x) ** 2, float(self.sigma_y) ** 2, rows.shape[1])

    def simulate(self, shape: tuple[int, ...], rng: np.random.Generator) -> Objects:
        from thali.model.features.shared.ibp_prior import ONE_PARAMETER

        owners = ONE_PARAMETER.draw(self.alpha, shape[0], rng)
        images = np.tensordot(owners.T, rng.normal(0, self.sigma_y, (len(owners), *shape[1:])), 1)
        return Objects(rng.normal(images, self.sigma_x), tuple(map(str, range(shape[0]))))

    def infer(self, train: Objects, inference: Inference) -> Sampler:
        from thali.model.features.gaussian.chain import GaussianChain

        require_columns(NAME, train, "binary", "continuous")
        require_complete(NAME, train)
        rows = flatten(train, self.label_bits)
        if (largest := np.abs(rows).max()) > FARTHEST * max(self.sigma_x, self.sigma_y):
            raise SettingError(
                f"model.sigma_y ({self.sigma_y:g}) and model.sigma_x ({self.sigma_x:g}) are far too small for values "
                f"as large as {largest:g}: give them in the units of the data"
            )
        return MarkovChain(GaussianChain(self._spec(rows), rows, image_shape(train), inference), inference)

    def predict(
        self, train: Objects, draws: Sequence[Arrays], test: Objects, new_features: bool, rng: np.random.Generator
    ) -> Prediction:
        from thali.model.features.gaussian.chain import predict_items

        require_alike(train, test)
        require_new(NAME, test)
        rows = flatten(train, self.label_bits)

        def joint(items: np.ndarray, _: np.ndarray) -> Prediction:
            found = [predict_items(self._spec(rows), rows, one["owners"], items, new_features, rng) for one in draws]
            return Prediction(*np.swapaxes(found, 0, 1))

        return predict_answers(test, self.label_bits, joint)

    def compile(self, inference: Inference) -> None:
        warm_up(LinearGaussian(), one_pixel, inference)

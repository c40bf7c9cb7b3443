"""The noisy-OR Indian buffet process and the transformed IBP, as models. Kernels are imported when needed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from thali.model.chain import MarkovChain
from thali.model.features.spec import PARAMETERS, Spec
from thali.model.protocol import Arrays, Model, Objects, Prediction, Sampler
from thali.model.settings import Inference, Particle
from thali.model.smc import ParticleFilter
from thali.model.validate import SettingError, require_between, require_choice, require_prior

# Every feature's image is tabulated under every shift.
MOST_SHIFTS_TIMES_PIXELS = 128**4


def _require_binary(images: np.ndarray) -> None:
    if images.ndim != 3 or not images.size or (images != (images > 0)).any():
        raise SettingError("model: the Indian buffet models need one or more images whose pixels are 0 or 1")


@dataclass(frozen=True)
class IBP(Model):
    """Z ~ IBP(alpha); pixels of feature images ~ Bernoulli(theta); P(x = 1) = 1 − (1 − epsilon)(1 − lam)^cover.

    A parameter with a prior is inferred, and its value is only where chains start.
    """

    alpha: float = 2.0
    epsilon: float = 0.01
    lam: float = 0.99
    theta: float = 0.1
    alpha_prior: Sequence[float] | None = None
    epsilon_prior: Sequence[float] | None = None
    lam_prior: Sequence[float] | None = None
    theta_prior: Sequence[float] | None = None

    revision: ClassVar[str] = "1"

    def __post_init__(self) -> None:
        require_between("model.alpha", self.alpha, 0, 1e4)
        require_prior("model.alpha_prior", self.alpha_prior, "[shape, rate] of a Gamma distribution")
        for name in PARAMETERS[1:]:
            require_between(f"model.{name}", getattr(self, name), 0, 1)
            require_prior(f"model.{name}_prior", getattr(self, f"{name}_prior"), "[a, b] of a Beta distribution")

    def _spec(self) -> Spec:
        values = np.array([getattr(self, name) for name in PARAMETERS], float)
        priors = np.array([getattr(self, f"{name}_prior") or (0, 0) for name in PARAMETERS], float)
        return Spec(values, priors, self.feature_shifts)

    def simulate(self, shape: tuple[int, ...], rng: np.random.Generator) -> Objects:
        from thali.model.features.simulate import simulate

        return Objects(simulate(self._spec(), shape, rng).objects, tuple(map(str, range(shape[0]))))

    def infer(self, train: Objects, inference: Inference) -> Sampler:
        from thali.model.features.chain import BuffetChain
        from thali.model.features.filter import BuffetFilter

        spec, images = self._spec(), train.values
        _require_binary(images)
        if np.prod(spec.shifts(images.shape[1:])) * images[0].size > MOST_SHIFTS_TIMES_PIXELS:
            raise SettingError(
                f"model.translations={spec.translations} needs too much memory for images of "
                f"{images.shape[1]} × {images.shape[2]}; the limit for both axes is 128 × 128"
            )
        if isinstance(inference.sampler, Particle):
            return ParticleFilter(BuffetFilter(spec, images, inference.sampler), len(images), inference)
        return MarkovChain(BuffetChain(spec, images, inference.sampler), inference)

    def predict(
        self, train: Objects, draws: Sequence[Arrays], test: Objects, new_features: bool, rng: np.random.Generator
    ) -> Prediction:
        from thali.model.features.predict import predict

        _require_binary(test.values)
        if test.values.shape[1:] != train.values.shape[1:]:
            raise SettingError("model: the test items must be images of the same size as the training objects")
        return predict(self._spec(), draws, test.values, new_features, rng)

    def compile(self, inference: Inference) -> None:
        from thali.model.features.warm_up import warm_up

        warm_up(inference)


@dataclass(frozen=True)
class TransformedIBP(IBP):
    """Each object places each of its features at a uniformly chosen shift, which wraps round the edges."""

    translations: str = "both"

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("model.translations", self.translations, ("both", "horizontal", "vertical"))

    @property
    def feature_shifts(self) -> str:
        return self.translations

"""The noisy-OR Indian buffet process and the transformed IBP, as models. Kernels are imported when needed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from thali.model.features.design import Design
from thali.model.features.ownership import Ownership
from thali.model.features.pixels import Pixels, as_pixels, log_cells, read_pixels
from thali.model.features.spec import PARAMETERS, Spec
from thali.model.features.transformations import Transformations
from thali.model.flat import LABEL_BITS, predict_answers, require_alike
from thali.model.protocol import Arrays, Model, Objects, Prediction, Sampler
from thali.model.settings import Inference
from thali.model.validate import SettingError, require_between, require_choice, require_count, require_prior

# Every feature's image is tabulated under every shift.
MOST_SHIFTS_TIMES_PIXELS = 128**4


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
    label_bits: int = LABEL_BITS
    concentration: float = 1.0
    discount: float = 0.0

    kinds: ClassVar[tuple[str, ...]] = ("images", "table")
    revision: ClassVar[str] = "1"
    _name: ClassVar[str] = "ibp"

    def __post_init__(self) -> None:
        require_between("model.alpha", self.alpha, 0, 1e4)
        require_count("model.label_bits", self.label_bits, 1)
        if self.discount != 0:
            require_between("model.discount", self.discount, 0, 1)
        require_between("model.concentration", self.concentration, 0 - self.discount, 1e6)
        require_prior("model.alpha_prior", self.alpha_prior, "[shape, rate] of a Gamma distribution")
        for name in PARAMETERS[1:]:
            require_between(f"model.{name}", getattr(self, name), 0, 1)
            require_prior(f"model.{name}_prior", getattr(self, f"{name}_prior"), "[a, b] of a Beta distribution")

    def _spec(self) -> Spec:
        values = np.array([getattr(self, name) for name in PARAMETERS], float)
        priors = np.array([getattr(self, f"{name}_prior") or (0, 0) for name in PARAMETERS], float)
        return Spec(values, priors, self.feature_shifts, Ownership(self.concentration, self.discount))

    def design(self) -> Design:
        return Design(self._spec(), Transformations(self.feature_shifts))

    def simulate(self, shape: tuple[int, ...], rng: np.random.Generator) -> Objects:
        from thali.model.features.simulate import simulate

        return Objects(simulate(self.design(), shape, rng), tuple(map(str, range(shape[0]))))

    def infer(self, train: Objects, inference: Inference) -> Sampler:
        return self._sampler(read_pixels(self._name, train, self.label_bits), inference)

    def predict(
        self, train: Objects, draws: Sequence[Arrays], test: Objects, new_features: bool, rng: np.random.Generator
    ) -> Prediction:
        require_alike(train, test)
        seen = read_pixels(self._name, train, self.label_bits)

        def joint(rows: np.ndarray, extends: np.ndarray) -> Prediction:
            items, new = as_pixels(rows, seen.shape), extends < 0
            found = np.zeros((2, len(draws), len(rows)))
            if new.any():
                whole = self._predict(seen, draws, items._replace(values=items.values[new]), new_features, rng)
                found[0][:, new], found[1][:, new] = whole.log_probability, 0 if whole.error is None else whole.error
            if not new.all():
                held_out, owners = items.values[~new], extends[~new]
                found[0][:, ~new] = [log_cells(held_out, self._chances_on(seen, draw)[owners]) for draw in draws]
            return Prediction(*found)

        return predict_answers(test, self.label_bits, joint)

    def _sampler(self, pixels: Pixels, inference: Inference) -> Sampler:
        from thali.model.features.packed import packed_sampler

        spec, (height, width) = self._spec(), pixels.shape
        if not pixels.complete or (pixels.labelled and spec.translations != "none"):
            raise SettingError(f"model={self._name} cannot take missing cells, nor labels with translations")
        if np.prod(spec.shifts(pixels.shape)) * height * width > MOST_SHIFTS_TIMES_PIXELS:
            raise SettingError(
                f"model.translations={spec.translations} needs too much memory for images of "
                f"{height} × {width}; the limit for both axes is 128 × 128"
            )
        return packed_sampler(spec, pixels, inference)

    def _predict(
        self, train: Pixels, draws: Sequence[Arrays], items: Pixels, new_features: bool, rng: np.random.Generator
    ) -> Prediction:
        from thali.model.features.packed import packed_predict

        return packed_predict(self._spec(), draws, items, new_features, rng)

    def _chances_on(self, train: Pixels, draw: Arrays) -> np.ndarray:
        raise SettingError(f"model={self._name} cannot predict held-out cells")

    def compile(self, inference: Inference) -> None:
        from thali.model.features.warm_up import warm_up

        warm_up(inference)


@dataclass(frozen=True)
class TransformedIBP(IBP):
    """Each object places each of its features at a uniformly chosen shift, which wraps round the edges."""

    translations: str = "both"

    kinds: ClassVar[tuple[str, ...]] = ("images",)
    _name: ClassVar[str] = "tibp"

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("model.translations", self.translations, ("both", "horizontal", "vertical"))

    @property
    def feature_shifts(self) -> str:
        return self.translations

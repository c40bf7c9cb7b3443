"""The noisy-OR Indian buffet process and the transformed IBP, as models. Kernels are imported when needed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from thali.core.objects import Objects
from thali.core.validate import (
    SettingError,
    require_between,
    require_choice,
    require_count,
    require_prior,
    require_within,
)
from thali.model.encoding import LABEL_BITS, predict_answers, require_alike
from thali.model.features.engines import compile_engine, make_sampler, predict_pixels
from thali.model.features.shared.design import Design
from thali.model.features.shared.ibp_prior import Ownership
from thali.model.features.shared.pixels import Pixels, as_pixels, log_cells, read_pixels
from thali.model.features.shared.simulate import chances_on, simulate, unpack_world
from thali.model.features.shared.spec import PARAMETERS, Spec
from thali.model.features.shared.transformations import EDGES, TRANSLATIONS, Amounts, Transformations, read_amounts
from thali.model.protocol import Arrays, Model, Prediction, Sampler
from thali.model.settings import Inference


@dataclass(frozen=True)
class IBP(Model):
    """Z ~ IBP(alpha); pixels of feature images ~ Bernoulli(theta); P(x = 1) = 1 − (1 − epsilon)(1 − lam)^cover.

    concentration and discount are the IBP's second and third parameters, and coupling is the contiguity prior's.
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
    coupling: float = 0.0

    kinds: ClassVar[tuple[str, ...]] = ("images", "table")
    revision: ClassVar[str] = "1"
    _name: ClassVar[str] = "ibp"

    def __post_init__(self) -> None:
        require_between("model.alpha", self.alpha, 0, 1e4)
        require_count("model.label_bits", self.label_bits, 1)
        if self.discount != 0:
            require_between("model.discount", self.discount, 0, 1)
        require_between("model.concentration", self.concentration, 0 - self.discount, 1e6)
        require_within("model.coupling", self.coupling, 0, 5)
        if self.coupling and self.theta_prior is not None:
            raise SettingError("model.theta_prior cannot be combined with model.coupling: give model.theta one value")
        require_prior("model.alpha_prior", self.alpha_prior, "[shape, rate] of a Gamma distribution")
        for name in PARAMETERS[1:]:
            require_between(f"model.{name}", getattr(self, name), 0, 1)
            require_prior(f"model.{name}_prior", getattr(self, f"{name}_prior"), "[a, b] of a Beta distribution")

    def _spec(self) -> Spec:
        values = np.array([getattr(self, name) for name in PARAMETERS], float)
        priors = np.array([getattr(self, f"{name}_prior") or (0, 0) for name in PARAMETERS], float)
        return Spec(values, priors, self.feature_shifts, Ownership(self.concentration, self.discount))

    def _transformations(self) -> Transformations:
        return Transformations()

    def design(self) -> Design:
        return Design(self._spec(), self._transformations(), self.coupling)

    def simulate(self, shape: tuple[int, ...], rng: np.random.Generator) -> Objects:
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
        return make_sampler(self.design(), pixels, inference)

    def _predict(
        self, train: Pixels, draws: Sequence[Arrays], items: Pixels, new_features: bool, rng: np.random.Generator
    ) -> Prediction:
        return predict_pixels(self.design(), draws, items, new_features, rng)

    def _chances_on(self, train: Pixels, draw: Arrays) -> np.ndarray:
        return chances_on(self.design(), train.shape, unpack_world(draw, train.values.shape[1]))

    def compile(self, inference: Inference) -> None:
        compile_engine(self.design(), inference)


@dataclass(frozen=True)
class TransformedIBP(IBP):
    """Each object places each of its features by a uniformly chosen transformation.

    With both rotations and scales, each feature is of one type: it rotates, with probability pi, or it scales.
    """

    translations: str = "both"
    edges: str = "wrap"
    rotations: Amounts = None
    scales: Amounts = None
    pi: float = 0.5

    kinds: ClassVar[tuple[str, ...]] = ("images",)
    _name: ClassVar[str] = "tibp"

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("model.translations", self.translations, TRANSLATIONS)
        require_choice("model.edges", self.edges, EDGES)
        require_between("model.pi", self.pi, 0, 1)
        if self._transformations().is_group and self.translations == "none":
            raise SettingError("model.translations is none, and there are no rotations or scales: that is model=ibp")

    @property
    def feature_shifts(self) -> str:
        return self.translations

    def _transformations(self) -> Transformations:
        rotations, scales = read_amounts("rotations", self.rotations), read_amounts("scales", self.scales)
        return Transformations(self.translations, self.edges, rotations, scales, self.pi)

"""The noisy-OR Indian buffet process and the transformed IBP, as models. Kernels are imported when needed."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar

import numpy as np

from thali.core.objects import ARGUMENTS, Objects
from thali.core.validate import (
    SettingError,
    require_between,
    require_count,
    require_count_within,
    require_prior,
    require_within,
)
from thali.model.encoding import LABEL_BITS, predict_answers, require_alike
from thali.model.features.engines import choose_engine, make_sampler
from thali.model.features.shared.draws import PARAMETERS, in_input_order
from thali.model.features.shared.new_column import log_chances
from thali.model.features.shared.pixels import as_pixels, log_entries, one_pixel, read_pixels
from thali.model.features.shared.simulate import chances_on, simulate, unpack_draw
from thali.model.features.shared.spec import NoisyOrSpec
from thali.model.induction import strengths
from thali.model.inference.warm_up import warm_up
from thali.model.protocol import Arrays, Model, Prediction, Sampler
from thali.model.settings import ADDED_LATER, Inference, Particle
from thali.model.transformations import (
    Amounts,
    Transformations,
    read_transformations,
)

WIDEST_BEAM = 10_000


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
    takes_arguments: ClassVar[bool] = True
    revision: ClassVar[str] = "3"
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

    @classmethod
    def revision_for(cls, inference: Inference) -> str:
        """Held-out entries under a shuffled filter have a revision of their own, and only tables have those."""
        is_shuffled = isinstance(inference.sampler, Particle) and inference.sampler.shuffle
        return super().revision_for(inference) + (".1" if is_shuffled and "table" in cls.kinds else "")

    def _transformations(self) -> Transformations:
        return Transformations()

    def spec(self) -> NoisyOrSpec:
        from thali.model.features.shared.ibp_prior import IBPPrior

        values = np.array([getattr(self, name) for name in PARAMETERS], float)
        priors = np.array([getattr(self, f"{name}_prior") or (0, 0) for name in PARAMETERS], float)
        ibp_prior = IBPPrior(self.concentration, self.discount)
        return NoisyOrSpec(values, priors, ibp_prior, self._transformations(), self.coupling)

    def simulate(self, shape: tuple[int, ...], rng: np.random.Generator) -> Objects:
        return Objects(simulate(self.spec(), shape, rng), tuple(map(str, range(shape[0]))))

    def infer(self, train: Objects, inference: Inference) -> Sampler:
        return make_sampler(self.spec(), read_pixels(self._name, train, self.label_bits), inference)

    def predict(
        self, train: Objects, draws: Sequence[Arrays], test: Objects, new_features: bool, rng: np.random.Generator
    ) -> Prediction:
        draws = [in_input_order(draw) for draw in draws]
        if test.kind == ARGUMENTS:
            return strengths(test, partial(log_chances, draws, rng))
        require_alike(train, test)
        spec, seen = self.spec(), read_pixels(self._name, train, self.label_bits)

        def joint(rows: np.ndarray, extends: np.ndarray) -> Prediction:
            items, new = as_pixels(rows, seen.shape), extends < 0
            found = np.zeros((2, len(draws), len(rows)))
            if new.any():
                objects = items._replace(values=items.values[new])
                whole = choose_engine(spec, seen).predict(draws, objects, new_features, rng)
                found[0][:, new], found[1][:, new] = whole.log_probability, 0 if whole.error is None else whole.error
            if not new.all():
                held_out, owners = items.values[~new], extends[~new]
                chances = (chances_on(spec, seen.shape, unpack_draw(draw, seen.values.shape[1])) for draw in draws)
                found[0][:, ~new] = [log_entries(held_out, each[owners]) for each in chances]
            return Prediction(*found)

        return predict_answers(test, self.label_bits, joint)

    def check_test(self, train: Objects, test: Objects) -> None:
        if test.kind == ARGUMENTS and self.coupling:
            raise SettingError("model.coupling must be 0 to judge arguments, whose new property has no neighbours")

    def compile(self, inference: Inference) -> None:
        # A model's kernels depend only on whether it has a coupling, and whether its transformations are a group.
        coupling, group = 1.0 if self.coupling else 0.0, self._transformations().is_group((1, 1))
        warm_up(IBP(coupling=coupling) if group else TransformedIBP(edges="clip"), one_pixel, inference)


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
    mirror: str = field(default="none", metadata=ADDED_LATER)
    beam_width: int | None = field(default=None, metadata=ADDED_LATER)

    kinds: ClassVar[tuple[str, ...]] = ("images",)
    _name: ClassVar[str] = "tibp"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.beam_width is not None:
            require_count_within("model.beam_width", self.beam_width, 1, WIDEST_BEAM)
        if self._transformations().only_shifts and self.translations == "none":
            raise SettingError("model.translations is none, and there are no rotations or scales: that is model=ibp")

    def spec(self) -> NoisyOrSpec:
        return super().spec()._replace(beam_width=self.beam_width or 0)

    def compile(self, inference: Inference) -> None:
        if self.beam_width and not self.coupling and self._transformations().is_group((1, 1)):
            warm_up(TransformedIBP(beam_width=1), one_pixel, inference)
        else:
            super().compile(inference)

    @property
    def feature_shifts(self) -> str:
        return self.translations

    def _transformations(self) -> Transformations:
        return read_transformations(self.translations, self.edges, self.rotations, self.scales, self.pi, self.mirror)

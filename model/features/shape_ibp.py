"""The transformed IBP for a learner that is told which shape lies in each place of a grid.

A place becomes one bit for each shape, and those bits lie side by side in a row. So a scene is again a binary image,
and a shift by one place moves it by as many columns as there are shapes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from thali.core.objects import Objects
from thali.core.validate import require_choice
from thali.model.features.engines import choose_engine, make_sampler
from thali.model.features.ibp import IBP
from thali.model.features.shared.draws import PARAMETERS
from thali.model.features.shared.pixels import Pixels
from thali.model.features.shared.spec import NoisyOrSpec
from thali.model.protocol import Arrays, Model, Prediction, Sampler
from thali.model.settings import Inference
from thali.model.tiles import Alphabet, require_known_shapes, require_tile
from thali.model.transformations import TRANSLATIONS, Transformations


def _as_bits(alphabet: Alphabet, objects: Objects) -> Pixels:
    indicators = alphabet.indicators(objects)
    count, rows, columns, shapes = indicators.shape
    return Pixels(indicators.reshape(count, -1).astype(np.int8), (rows, columns * shapes))


def _depict(alphabet: Alphabet, bits: np.ndarray) -> np.ndarray:
    count, rows, width = bits.shape
    return alphabet.depict(bits.reshape(count, rows, width // len(alphabet), len(alphabet)))


@dataclass(frozen=True)
class ShapeIBP(Model):
    """epsilon, lam and theta are the IBP's, but are chances of a shape in a place. Shifts wrap round the edges."""

    tile: int | None = None
    alpha: float = 2.0
    epsilon: float = 0.01
    lam: float = 0.99
    theta: float = 0.01
    alpha_prior: Sequence[float] | None = None
    epsilon_prior: Sequence[float] | None = None
    lam_prior: Sequence[float] | None = None
    theta_prior: Sequence[float] | None = None
    translations: str = "both"

    revision: ClassVar[str] = f"1.{IBP.revision}"

    def __post_init__(self) -> None:
        require_tile(self.tile)
        require_choice("model.translations", self.translations, TRANSLATIONS)
        self._unshifted()

    @property
    def feature_shifts(self) -> str:
        return self.translations

    def _unshifted(self) -> IBP:
        return IBP(**{key: getattr(self, key) for name in PARAMETERS for key in (name, f"{name}_prior")})

    def _spec(self, alphabet: Alphabet) -> NoisyOrSpec:
        shifts = Transformations(self.translations, stride=len(alphabet))
        return self._unshifted().spec()._replace(transformations=shifts, depict=partial(_depict, alphabet))

    def infer(self, train: Objects, inference: Inference) -> Sampler:
        alphabet = Alphabet.of(train, self.tile)
        return make_sampler(self._spec(alphabet), _as_bits(alphabet, train), inference)

    def check_test(self, train: Objects, test: Objects) -> None:
        require_known_shapes(train, test, self.tile)

    def predict(
        self, train: Objects, draws: Sequence[Arrays], test: Objects, new_features: bool, rng: np.random.Generator
    ) -> Prediction:
        alphabet = Alphabet.of(train, self.tile)
        engine = choose_engine(self._spec(alphabet), _as_bits(alphabet, train))
        return engine.predict(draws, _as_bits(alphabet, test), new_features, rng)

    def compile(self, inference: Inference) -> None:
        self._unshifted().compile(inference)

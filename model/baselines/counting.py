"""Two learners of scenes that only count: how often each shape comes, or each two shapes in each relative position.

Both are told which shape lies in each place, and both give a normalised probability of a whole scene. An empty place
is one more value that a place can have.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from thali.core.objects import Objects
from thali.core.validate import require_between
from thali.model.protocol import Arrays, ClosedForm, Model, Posterior, Prediction, Sampler
from thali.model.settings import Inference
from thali.model.tiles import EMPTY, Alphabet, require_known_shapes, require_tile


@dataclass(frozen=True)
class ShapeFrequencies(Model):
    """Places are independent, and P(value) = (its count + smoothing) / (all places + smoothing × values)."""

    tile: int | None = None
    smoothing: float = 1.0

    def __post_init__(self) -> None:
        require_tile(self.tile)
        require_between("model.smoothing", self.smoothing, 0)

    def _learn(self, scenes: np.ndarray, n_values: int) -> Arrays:
        counts = np.bincount(scenes.ravel(), minlength=n_values) + self.smoothing
        return {"frequencies": counts / counts.sum()}

    def _log_probability(self, learned: Arrays, scenes: np.ndarray) -> np.ndarray:
        return np.log(learned["frequencies"])[scenes].sum((1, 2))

    def infer(self, train: Objects, inference: Inference) -> Sampler:
        alphabet = Alphabet.of(train, self.tile)
        return ClosedForm(
            lambda: Posterior("exact", {}, [self._learn(alphabet.identify(train) - EMPTY, len(alphabet) + 1)])
        )

    def check_test(self, train: Objects, test: Objects) -> None:
        require_known_shapes(train, test, self.tile)

    def predict(
        self, train: Objects, draws: Sequence[Arrays], test: Objects, new_features: bool, rng: np.random.Generator
    ) -> Prediction:
        scenes = Alphabet.of(train, self.tile).identify(test) - EMPTY
        return Prediction(np.array([self._log_probability(draw, scenes) for draw in draws]))


@dataclass(frozen=True)
class PairwiseAssociations(ShapeFrequencies):
    """Places are read in turn, and each is predicted from those before it by naive Bayes:

        P(x_i = b | earlier places) ∝ P(b) ∏_j P(x_j | b, the offset from i to j)

    Offsets wrap round the edges. A scene's probability is the mean of those from reading it forwards and backwards.
    """

    def _learn(self, scenes: np.ndarray, n_values: int) -> Arrays:
        """`associations` is (rows, columns, a, b): log P(the place at that offset has a | this one has b)."""
        learned = super()._learn(scenes, n_values)
        counts = np.zeros((*scenes.shape[1:], n_values, n_values))
        for down, across in np.ndindex(scenes.shape[1:]):
            pairs = np.roll(scenes, (-down, -across), (1, 2)) * n_values + scenes
            counts[down, across] = np.bincount(pairs.ravel(), minlength=n_values**2).reshape(n_values, n_values)
        counts += self.smoothing * n_values * learned["frequencies"][:, None]
        return learned | {"associations": np.log(counts / counts.sum(2, keepdims=True))}

    def _log_probability(self, learned: Arrays, scenes: np.ndarray) -> np.ndarray:
        places = np.array(list(product(*map(range, scenes.shape[1:]))))
        return np.logaddexp(*(_read(learned, scenes, order) for order in (places, places[::-1]))) - np.log(2)


def _read(learned: Arrays, scenes: np.ndarray, places: np.ndarray) -> np.ndarray:
    values, total = scenes[:, places[:, 0], places[:, 1]], np.zeros(len(scenes))
    for i, place in enumerate(places):
        down, across = ((places[:i] - place) % scenes.shape[1:]).T
        logits = np.log(learned["frequencies"]) + learned["associations"][down, across, values[:, :i]].sum(1)
        total += logits[np.arange(len(scenes)), values[:, i]] - np.logaddexp.reduce(logits, axis=1)
    return total

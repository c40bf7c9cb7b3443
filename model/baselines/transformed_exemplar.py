"""The exemplar model with the transformed IBP's transformations, which apply to a whole image."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from thali.core.objects import Objects
from thali.core.validate import SettingError
from thali.model.baselines.exemplar import Exemplar
from thali.model.baselines.exemplar_placements import Placements
from thali.model.encoding import flatten
from thali.model.protocol import Arrays, BatchFunction
from thali.model.settings import Inference
from thali.model.transformations import Amounts, Transformations, read_transformations


@dataclass(frozen=True)
class TransformedExemplar(Exemplar):
    """A stored image is transformed at random before it gets its noise."""

    translations: str = "both"
    edges: str = "wrap"
    rotations: Amounts = None
    scales: Amounts = None
    pi: float = 0.5
    mirror: str = "none"

    kinds: ClassVar[tuple[str, ...]] = ("images",)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._transformations()

    def _transformations(self) -> Transformations:
        return read_transformations(self.translations, self.edges, self.rotations, self.scales, self.pi, self.mirror)

    def _placements(self, shape: tuple[int, ...]) -> Placements:
        if len(shape) != 2:
            raise SettingError("model=transformed_exemplar takes only images")
        return Placements(self._transformations(), shape)

    def batch_predictions(
        self, train: Objects, test: Objects, inference: Inference, new_features: bool, varied: Collection[str]
    ) -> BatchFunction | None:
        """For whole binary images, and numbers that change neither the transformations nor the attention."""
        memory, placements, items = self._remember(train), self._placements(train.values.shape[1:]), flatten(test)
        plain = not memory.targets and self.attention is None and set(varied) <= {"specificity", "background", "decay"}
        if not plain or not (mismatches := placements.mismatches(items, memory.rows)):
            return None
        flat, ages = -items.shape[1] * np.log(2), np.arange(len(memory.rows))[::-1]

        def predict(batch: Arrays) -> np.ndarray:
            weights = -self.values_in(batch, "decay")[:, None] * ages
            background = np.log(self.values_in(batch, "background"))[:, None]
            copies = mismatches.log_copies(self.values_in(batch, "specificity")) + weights[:, None]
            total = np.logaddexp(np.logaddexp.reduce(weights, axis=1, keepdims=True), background)
            return np.logaddexp(np.logaddexp.reduce(copies, axis=2), background + flat) - total

        return predict

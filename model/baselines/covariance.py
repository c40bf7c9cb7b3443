"""Property induction with no structure: a new property is a Gaussian draw with the features' own covariance."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from thali.core.objects import Objects
from thali.core.validate import SettingError
from thali.model.baselines.arguing import ArgumentModel
from thali.model.data_table import as_table
from thali.model.encoding import doubt_scales, require_columns
from thali.model.induction import gaussian_strengths
from thali.model.protocol import Arrays, Prediction


@dataclass(frozen=True)
class RawCovariance(ArgumentModel):
    """The covariance is D Dᵀ / features, for D the table less the mean of all its entries, and 0 where it has none."""

    _name: ClassVar[str] = "covariance"

    def matrix(self, train: Objects) -> np.ndarray:
        if train.kind == "similarity":
            eigenvalues, eigenvectors = np.linalg.eigh(train.values)
            return eigenvectors * eigenvalues.clip(0) @ eigenvectors.T
        require_columns(self._name, train, "binary", "continuous")
        entries = np.ma.masked_invalid(as_table(train).values)
        deviations = np.ma.filled(entries - entries.mean(), 0.0)
        if (flat := ~deviations.any(axis=1)).any():
            name = train.names[flat.argmax()] if train.names else flat.argmax() + 1
            raise SettingError(f"model=covariance: the entity {name!r} has no entry that differs from the table's mean")
        return deviations @ deviations.T / deviations.shape[1]

    def doubt_data(self, train: Objects) -> Sequence[str]:
        return doubt_scales(self._name, train)

    def predict(
        self, train: Objects, draws: Sequence[Arrays], test: Objects, new_features: bool, rng: np.random.Generator
    ) -> Prediction:
        return gaussian_strengths(draws[0]["matrix"][None], test, rng)

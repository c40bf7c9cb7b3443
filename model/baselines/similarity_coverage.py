"""The similarity-coverage model of arguments (Osherson, Smith, Wilkie, López & Shafir 1990).

The premises cover a set of entities by the mean, over its members, of the similarity to the nearest premise. An
argument's strength is a weighted mean of how well they cover its conclusion, and the smallest category that holds it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from thali.core.objects import Arguments, Objects
from thali.core.validate import SettingError, require_choice, require_within
from thali.model.baselines.arguing import ArgumentModel
from thali.model.data_table import as_table
from thali.model.encoding import require_columns
from thali.model.protocol import Arrays, Prediction

MEASURES = ("matching", "jaccard")


def similarities(train: Objects, measure: str) -> np.ndarray:
    """(entities, entities), from 0 to 1: the mean agreement of two entities in the columns that both have.

    Continuous entries agree by 1 − their distance / the column's range. `jaccard` leaves out what both lack. Rated
    similarities are only scaled.
    """
    if train.kind == "similarity":
        lowest = min(train.values.min(), 0)
        return (train.values - lowest) / (train.values.max() - lowest)
    if measure == "jaccard":
        require_columns("similarity_coverage with model.measure=jaccard", train, "binary")
    table = as_table(train)
    agreement, counts = np.zeros((2, len(table), len(table)))
    for column, entries in zip(table.columns, table.values.T, strict=True):
        gaps = np.abs(entries[:, None] - entries)
        counted = ~np.isnan(gaps) & ((entries[:, None] + entries > 0) if measure == "jaccard" else True)
        if column.type == "continuous" and (widest := np.nan_to_num(gaps).max()):
            gaps /= widest
        agreement += np.where(counted, 1 - np.minimum(gaps, 1), 0)
        counts += counted
    return np.divide(agreement, counts, out=np.eye(len(table)), where=counts > 0)


@dataclass(frozen=True)
class SimilarityCoverage(ArgumentModel):
    """Its strengths lie from 0 to 1 and stand where probabilities do, though they are none."""

    similarity_weight: float = 0.5
    measure: str = "matching"

    _name: ClassVar[str] = "similarity_coverage"

    def __post_init__(self) -> None:
        require_within("model.similarity_weight", self.similarity_weight, 0, 1)
        require_choice("model.measure", self.measure, MEASURES)

    def matrix(self, train: Objects) -> np.ndarray:
        return similarities(train, self.measure)

    def check_test(self, train: Objects, test: Objects) -> None:
        super().check_test(train, test)
        if (negative := Arguments.of(test).lacking.any(axis=1)).any():
            raise SettingError(
                "model=similarity_coverage takes no premise that an entity lacks the property, and the argument "
                f"{test.names[negative.argmax()]!r} has one"
            )

    def predict(
        self, train: Objects, draws: Sequence[Arrays], test: Objects, new_features: bool, rng: np.random.Generator
    ) -> Prediction:
        arguments = Arguments.of(test)
        nearest = np.array([draws[0]["matrix"][premises].max(axis=0) for premises in arguments.having])
        similarity, coverage = (nearest.mean(axis=1, where=own) for own in (arguments.conclusion, arguments.category))
        with np.errstate(divide="ignore"):
            return Prediction(np.log([self.similarity_weight * similarity + (1 - self.similarity_weight) * coverage]))

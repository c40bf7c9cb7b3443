"""The base of the models whose columns are conjugate. Importing this imports no kernel."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from thali.core.objects import Column, Objects
from thali.model.data_table import binary_columns
from thali.model.partitions.column_priors import ColumnPriors
from thali.model.protocol import Model


class ConjugateModel(ColumnPriors, Model):
    """A model with conjugate columns, which takes binary images as rows of a table."""

    kinds: ClassVar[tuple[str, ...]] = ("table", "images")

    def simulate(self, shape: tuple[int, ...], rng: np.random.Generator) -> Objects:
        """Binary images for a shape of three numbers, and a binary table for two."""
        table = self.simulate_table(shape[0], binary_columns(int(np.prod(shape[1:]))), rng)
        return table if len(shape) == 2 else Objects(table.values.reshape(shape).astype(np.uint8), table.names)

    @abstractmethod
    def simulate_table(
        self, objects: int, columns: tuple[Column, ...], rng: np.random.Generator, targets: tuple[int, ...] = ()
    ) -> Objects: ...


def tiny_table() -> Objects:
    """The data of a warm-up."""
    return Objects(np.eye(2), kind="table")

"""From objects to a checked table of floats, and from a model's settings to the priors of its columns."""

from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from thali.core.objects import Column, Objects
from thali.core.validate import SettingError, require_between

if TYPE_CHECKING:
    from thali.model.partitions.conjugate import Columns

LARGEST_VALUE = 1e100  # its square must be a double


def count_levels(column: Column) -> int:
    """0 for a continuous column."""
    return {"binary": 2, "continuous": 0}.get(column.type, len(column.levels))


def binary_columns(count: int) -> tuple[Column, ...]:
    return tuple(Column(str(j)) for j in range(count))


@lru_cache(maxsize=4)
def _pixels(height: int, width: int) -> tuple[Column, ...]:
    return tuple(Column(f"pixel ({row}, {column})") for row in range(height) for column in range(width))


def as_table(objects: Objects) -> Objects:
    """An image becomes a row of binary columns, and its label one more column, which is the target."""
    values, columns, targets = np.array(objects.values, float, order="C"), objects.columns, objects.targets
    if objects.kind == "images" and values.ndim == 3:
        columns = _pixels(*values.shape[1:])
        values = values.reshape(len(values), len(columns))
        if objects.categories:
            labels = np.full(len(values), -1) if objects.labels is None else objects.labels
            values = np.column_stack([values, np.where(labels < 0, np.nan, labels)])
            columns, targets = (*columns, Column("category", "categorical", objects.categories)), (len(columns),)
    if values.ndim != 2 or not values.size:
        raise SettingError("model: this model needs a table or images, with at least one object and one column")
    columns = columns or binary_columns(values.shape[1])
    _check_cells(values, columns)
    return Objects(values, objects.names, "table", columns, targets, extends=objects.extends)


def _check_cells(values: np.ndarray, columns: tuple[Column, ...]) -> None:
    if len(columns) != values.shape[1]:
        raise SettingError(f"model: the table has {values.shape[1]} columns of values, and describes {len(columns)}")
    levels = np.array([count_levels(column) for column in columns])
    continuous = np.array([column.type == "continuous" for column in columns])
    if (bare := (levels == 0) & ~continuous).any():
        raise SettingError(f"model: column {columns[bare.argmax()].name} is categorical and has no levels")
    is_level = (values >= 0) & (values < levels) & (values == np.floor(values))
    wrong = ~(np.where(continuous, np.abs(values) < LARGEST_VALUE, is_level) | np.isnan(values))
    if wrong.any():
        i, j = np.argwhere(wrong)[0]
        raise SettingError(
            f"model: column {columns[j].name} is {columns[j].type}, and cannot hold {values[i, j]:g} (object {i + 1})"
        )


@dataclass(frozen=True, kw_only=True)
class ColumnPriors:
    """The config keys of a model whose clusters have conjugate columns."""

    beta: float = 1.0  # the pseudo-count of each level of a discrete column
    target_beta: float | None = None  # the same for target columns; by default `beta`
    mean: float | None = None  # where clusters' means centre; by default each continuous column's own mean
    sd: float | None = None  # the typical spread within a cluster; by default half of each column's own
    mean_weight: float = 0.25  # how many observations `mean` is worth
    sd_weight: float = 4.0  # how many observations `sd` is worth

    def __post_init__(self) -> None:
        for name in ("beta", "mean_weight", "sd_weight"):
            require_between(f"model.{name}", getattr(self, name), 1e-12, 1e8)
        if self.target_beta is not None:
            require_between("model.target_beta", self.target_beta, 1e-12, 1e8)
        if self.sd is not None:
            require_between("model.sd", self.sd, 1 / LARGEST_VALUE, LARGEST_VALUE)
        if self.mean is not None:
            require_between("model.mean", self.mean, -LARGEST_VALUE, LARGEST_VALUE)

    def column_priors(self, table: Objects) -> "Columns":
        """For a training table that `as_table` made."""
        from thali.model.partitions.conjugate import lay_out

        levels = [count_levels(column) for column in table.columns]
        betas = dict.fromkeys(table.targets, self.target_beta or self.beta)
        priors = [
            (betas.get(j, self.beta),) * count if count else self._normal_prior(table.values[:, j])
            for j, count in enumerate(levels)
        ]
        return lay_out(priors, levels)

    def _normal_prior(self, cells: np.ndarray) -> tuple[float, ...]:
        seen = cells[~np.isnan(cells)]
        mean = (float(seen.mean()) if len(seen) else 0.0) if self.mean is None else self.mean
        sd = self.sd or (float(seen.std()) / 2 if len(seen) and np.ptp(seen) else 1.0)
        return self.mean_weight, self.sd_weight / 2, self.sd_weight * sd**2 / 2, mean

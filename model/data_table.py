"""Images and tables as one checked table of floats, in which a missing entry is NaN."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from thali.core.objects import Column, Objects
from thali.core.validate import SettingError, require_choice

LARGEST_VALUE = 1e100  # its square must be a double

# How many levels each type of column has.
COLUMN_TYPES: dict[str, Callable[[Column], int]] = {
    "binary": lambda column: 2,
    "categorical": lambda column: len(column.levels),
    "continuous": lambda column: 0,
}


def require_known_type(column: Column) -> None:
    if column.type not in COLUMN_TYPES:  # a table may have thousands of columns, so the message is made only if needed
        require_choice(f"model: the type of column {column.name}", column.type, COLUMN_TYPES)


def count_levels(column: Column) -> int:
    """The number of values that a discrete column can hold, or 0 for a continuous one."""
    require_known_type(column)
    return COLUMN_TYPES[column.type](column)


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
    _check_entries(values, columns)
    return Objects(values, objects.names, "table", columns, targets, extends=objects.extends)


def _check_entries(values: np.ndarray, columns: tuple[Column, ...]) -> None:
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

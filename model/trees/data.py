"""A table as the nested CRP sees it: feature columns, and then each label once for every level that it might name.

A label that names level l is an entry of a column that always stops at level l, so labels and features share one
recursion. A feature column is as likely to stop at one level as at any other.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from thali.core.objects import Objects
from thali.core.validate import SettingError


class TreeData(NamedTuple):
    rows: np.ndarray  # (objects, features + labels × (depth + 1))
    features: int
    stop: np.ndarray  # (depth + 1, columns): the probability that a column stops at a level, having reached it


def repeat_labels(table: Objects, depth: int) -> Objects:
    for j in table.targets:
        if table.columns[j].type == "continuous":
            raise SettingError(f"model: column {table.columns[j].name} is continuous, and a tree's targets are labels")
    features = [j for j in range(len(table.columns)) if j not in table.targets]
    order = [*features, *(j for j in table.targets for _ in range(depth + 1))]
    return replace(
        table,
        values=np.ascontiguousarray(table.values[:, order]),
        columns=tuple(table.columns[j] for j in order),
        targets=tuple(range(len(features), len(order))),
    )


def tree_data(spread: Objects, depth: int) -> TreeData:
    features, levels = len(spread.columns) - len(spread.targets), np.arange(depth + 1)[:, None]
    uniform = np.repeat(1 / (depth + 1 - levels), features, axis=1)
    named = levels >= np.arange(len(spread.targets)) % (depth + 1)
    return TreeData(spread.values, features, np.hstack([uniform, named]))

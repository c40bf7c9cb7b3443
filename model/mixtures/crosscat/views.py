"""CrossCat's working state: a partition of the columns into views, and each view's partition of the rows."""

from typing import NamedTuple

import numpy as np

from thali.model.jit.decorators import allocating, kernel
from thali.model.jit.random import gamma
from thali.model.partitions.concentration import ALPHA_RANGE
from thali.model.partitions.conjugate import Columns
from thali.model.partitions.crp import Seating, new_seating

CODES = 6  # a column's entries are cut into at most so many kinds, to judge its dependence on another


class CrossTable(NamedTuple):
    c: Columns
    values: np.ndarray  # (objects, columns)
    entries: np.ndarray  # (columns, objects)
    codes: np.ndarray  # (columns, objects): below CODES, or -1 where the entry is missing
    alpha: float  # a view's, where there is no prior
    alpha_prior: tuple[float, float]


class Views(NamedTuple):
    """The arrays go by a view's number in `s`. Most numbers are never used, so most of their memory is not touched."""

    s: Seating
    labels: np.ndarray  # (columns + 1, objects), each numbered from 0 with no gaps
    sizes: np.ndarray  # (columns + 1, objects): of each cluster
    clusters: np.ndarray  # (columns + 1,)
    alphas: np.ndarray  # (columns + 1,)


@kernel
def set_partition(views: Views, v: int, labels: np.ndarray, alpha: float) -> None:
    own, sizes, clusters = views.labels[v], views.sizes[v], 0
    for i in range(len(labels)):
        while clusters <= labels[i]:
            sizes[clusters] = 0
            clusters += 1
        own[i] = labels[i]
        sizes[labels[i]] += 1
    views.clusters[v], views.alphas[v] = clusters, alpha


@allocating
def new_views(of_column: np.ndarray, labels: np.ndarray, alphas: np.ndarray) -> Views:
    most, n = len(of_column) + 1, labels.shape[1]
    rows, sizes = np.empty((most, n), np.int64), np.empty((most, n), np.int64)
    views = Views(new_seating(of_column), rows, sizes, np.empty(most, np.int64), np.empty(most))
    for v in range(len(labels)):
        set_partition(views, v, labels[v], alphas[v])
    return views


@kernel
def draw_alpha(table: CrossTable, rng: np.ndarray) -> float:
    shape, rate = table.alpha_prior
    return max(gamma(rng, shape) / rate, ALPHA_RANGE[0]) if shape else table.alpha


@allocating
def select(table: CrossTable, labels: np.ndarray, chosen: int) -> tuple[Columns, np.ndarray]:
    """The columns that have the chosen label, as a table of their own."""
    c, which, start, count = table.c, np.empty(len(labels), np.uint32), np.empty(len(labels) + 1, np.int64), 0
    levels, prior, start[0] = np.empty(len(labels), np.int64), np.empty(len(c.prior)), 0
    for j in range(len(labels)):
        if labels[j] == chosen:
            which[count], levels[count], start[count + 1] = j, c.levels[j], start[count] + c.start[j + 1] - c.start[j]
            for offset in range(c.start[j + 1] - c.start[j]):
                prior[start[count] + offset] = c.prior[c.start[j] + offset]
            count += 1
    values = np.empty((len(table.values), count))
    for i in range(len(values)):
        row, own = table.values[i], values[i]
        for place in range(count):
            own[place] = row[which[place]]
    return Columns(start[: count + 1], levels[:count], prior[: start[count]]), values

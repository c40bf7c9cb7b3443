"""Many partitions of one table that grow an object at a time and never shrink: the state of the sequential samplers.

A partition's `options` start as the CRP's probabilities for the next object, and `condition` applies Bayes' rule to
them for some of its cells. Doing so for the cues and then for the feedback gives a forecast between the two.
"""

import math
from typing import NamedTuple

import numpy as np

from thali.model.jit.decorators import inlined, kernel
from thali.model.partitions.conjugate import Columns, clear, level_chance, scaled_row, tally_row


class Trials(NamedTuple):
    """A table, whole and in two parts that are NaN elsewhere."""

    values: np.ndarray
    cues: np.ndarray
    feedback: np.ndarray  # the target columns
    target: int  # the column that is forecast


class Crowd(NamedTuple):
    """Partition p's clusters are numbered from 0 as they were opened, and the one numbered count[p] is empty."""

    labels: np.ndarray  # (partitions, objects in input order), -1 for those not yet seen
    count: np.ndarray  # type: ignore[assignment]  # (partitions,)
    sizes: np.ndarray  # (partitions, room)
    stats: np.ndarray  # (partitions, room, statistics)
    options: np.ndarray  # (partitions, room): the probability that the present object is in each cluster
    exponents: np.ndarray  # (room,): scratch


def new_crowd(c: Columns, labels: np.ndarray, room: int) -> Crowd:
    """Each partition must be loaded before use. The labels are not copied."""
    shape = (len(labels), room)
    stats = np.empty((*shape, len(c.prior)))
    return Crowd(labels, np.empty(len(labels), np.int64), np.empty(shape), stats, np.empty(shape), np.empty(room))


@inlined
def _open(crowd: Crowd, p: int, k: int) -> None:
    crowd.count[p], crowd.sizes[p, k] = k, 0.0
    clear(crowd.stats[p, k])


@inlined
def join(c: Columns, crowd: Crowd, p: int, i: int, k: int, row: np.ndarray) -> None:
    """Put object i in cluster k. There must be room for cluster k + 1."""
    while crowd.count[p] <= k:
        _open(crowd, p, crowd.count[p] + 1)
    crowd.labels[p, i] = k
    crowd.sizes[p, k] += 1
    tally_row(c, crowd.stats[p, k], row, 1.0)


@kernel
def load(c: Columns, crowd: Crowd, p: int, values: np.ndarray, seen: np.ndarray) -> None:
    """Count the objects seen, in the order presented, so that sums round as they did when the objects came."""
    _open(crowd, p, 0)
    for step in range(len(seen)):
        i = seen[step]
        join(c, crowd, p, i, crowd.labels[p, i], values[i])


@inlined
def expect(crowd: Crowd, p: int, seen: int, alpha: float) -> None:
    """Set the options to size / (seen + α), and the empty cluster's to α / (seen + α)."""
    share = 1 / (seen + alpha)
    for k in range(crowd.count[p]):
        crowd.options[p, k] = crowd.sizes[p, k] * share
    crowd.options[p, crowd.count[p]] = alpha * share


@inlined
def condition(c: Columns, crowd: Crowd, p: int, cells: np.ndarray) -> float:
    """Update the options on these cells, and return log P(the cells | what the options had seen)."""
    options, exponents, clusters = crowd.options[p], crowd.exponents, crowd.count[p] + 1
    top, total = -np.inf, 0.0
    for k in range(clusters):
        product, exponents[k] = scaled_row(c, crowd.stats[p, k], cells)
        options[k] *= product
        if options[k] > 0 and exponents[k] > top:
            top = exponents[k]
    for k in range(clusters):
        if exponents[k] < top:
            options[k] *= math.exp(exponents[k] - top)
        total += options[k]
    share = 1 / total
    for k in range(clusters):
        options[k] *= share
    return top + math.log(total)


@inlined
def forecast(c: Columns, crowd: Crowd, p: int, target: int, chances: np.ndarray) -> None:
    """P(level) = Σ_k option_k P(level | k), for as many levels as `chances` has."""
    for level in range(len(chances)):
        total = 0.0
        for k in range(crowd.count[p] + 1):
            total += crowd.options[p, k] * level_chance(c, crowd.stats[p, k], target, level)
        chances[level] = total


@kernel
def copy_partition(crowd: Crowd, source: int, p: int) -> None:
    crowd.count[p] = crowd.count[source]
    for i in range(crowd.labels.shape[1]):
        crowd.labels[p, i] = crowd.labels[source, i]
    for k in range(crowd.count[p] + 1):
        crowd.sizes[p, k], crowd.options[p, k] = crowd.sizes[source, k], crowd.options[source, k]
        for at in range(crowd.stats.shape[2]):
            crowd.stats[p, k, at] = crowd.stats[source, k, at]

"""Many partitions of one table that grow an object at a time and never shrink: the state of the sequential samplers.

A partition's `options` start as the CRP's probabilities for the next object, and `observe` applies Bayes' rule to
them for some of its entries. Doing so for the cues and then for the feedback gives a forecast between the two.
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


class MixtureParticles(NamedTuple):
    """Partition p's clusters are numbered from 0 as they were opened, and the one numbered count[p] is empty."""

    labels: np.ndarray  # (partitions, objects in input order), -1 for those not yet seen
    count: np.ndarray  # type: ignore[assignment]  # (partitions,)
    sizes: np.ndarray  # (partitions, capacity)
    stats: np.ndarray  # (partitions, capacity, statistics)
    options: np.ndarray  # (partitions, capacity): the probability that the present object is in each cluster
    exponents: np.ndarray  # (capacity,): scratch


def new_particles(c: Columns, labels: np.ndarray, capacity: int) -> MixtureParticles:
    """Each partition must be loaded before use. The labels are not copied."""
    shape = (len(labels), capacity)
    stats = np.empty((*shape, len(c.prior)))
    return MixtureParticles(
        labels, np.empty(len(labels), np.int64), np.empty(shape), stats, np.empty(shape), np.empty(capacity)
    )


@inlined
def _open(particles: MixtureParticles, p: int, k: int) -> None:
    particles.count[p], particles.sizes[p, k] = k, 0.0
    clear(particles.stats[p, k])


@inlined
def join(c: Columns, particles: MixtureParticles, p: int, i: int, k: int, row: np.ndarray) -> None:
    """Put object i in cluster k. There must be room for cluster k + 1."""
    while particles.count[p] <= k:
        _open(particles, p, particles.count[p] + 1)
    particles.labels[p, i] = k
    particles.sizes[p, k] += 1
    tally_row(c, particles.stats[p, k], row, 1.0)


@kernel
def recount(c: Columns, particles: MixtureParticles, p: int, values: np.ndarray, seen: np.ndarray) -> None:
    """Count the objects seen, in the order presented, so that sums round as they did when the objects came."""
    _open(particles, p, 0)
    for step in range(len(seen)):
        i = seen[step]
        join(c, particles, p, i, particles.labels[p, i], values[i])


@inlined
def apply_prior(particles: MixtureParticles, p: int, seen: int, alpha: float) -> None:
    """Set the options to size / (seen + α), and the empty cluster's to α / (seen + α)."""
    share = 1 / (seen + alpha)
    for k in range(particles.count[p]):
        particles.options[p, k] = particles.sizes[p, k] * share
    particles.options[p, particles.count[p]] = alpha * share


@inlined
def observe(c: Columns, particles: MixtureParticles, p: int, entries: np.ndarray) -> float:
    """Update the options on these entries, and return log P(the entries | what the options had seen)."""
    options, exponents, clusters = particles.options[p], particles.exponents, particles.count[p] + 1
    top, total = -np.inf, 0.0
    for k in range(clusters):
        product, exponents[k] = scaled_row(c, particles.stats[p, k], entries)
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
def forecast(c: Columns, particles: MixtureParticles, p: int, target: int, chances: np.ndarray) -> None:
    """P(level) = Σ_k option_k P(level | k), for as many levels as `chances` has."""
    for level in range(len(chances)):
        total = 0.0
        for k in range(particles.count[p] + 1):
            total += particles.options[p, k] * level_chance(c, particles.stats[p, k], target, level)
        chances[level] = total


@kernel
def copy_partition(particles: MixtureParticles, source: int, p: int) -> None:
    particles.count[p] = particles.count[source]
    for i in range(particles.labels.shape[1]):
        particles.labels[p, i] = particles.labels[source, i]
    for k in range(particles.count[p] + 1):
        particles.sizes[p, k], particles.options[p, k] = particles.sizes[source, k], particles.options[source, k]
        for at in range(particles.stats.shape[2]):
            particles.stats[p, k, at] = particles.stats[source, k, at]

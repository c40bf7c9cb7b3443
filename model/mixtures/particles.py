"""Many partitions of one table that grow an object at a time: the state of the sequential samplers.

A partition's `options` start as the CRP's probabilities for the next object, and `observe` applies Bayes' rule to
them for some of its entries. Doing so for the cues and then for the feedback gives a forecast between the two.
"""

import math
from typing import NamedTuple

import numpy as np

from thali.model.jit.decorators import inlined, kernel
from thali.model.mixtures.forgetting import FadingCRP
from thali.model.partitions.conjugate import Columns, clear, level_chance, scaled_row, tally_row


class Trials(NamedTuple):
    """A table, whole and in two parts that are NaN elsewhere."""

    values: np.ndarray
    cues: np.ndarray
    feedback: np.ndarray  # the target columns
    target: int  # the column that is forecast


class MixtureParticles(NamedTuple):
    """Partition p's clusters are held in the order that they were opened, and the one at place count[p] is empty.

    A cluster's label is its place, until forgetting drops an older one.
    """

    labels: np.ndarray  # (partitions, objects in input order), -1 for those not yet seen
    count: np.ndarray  # type: ignore[assignment]  # (partitions,)
    names: np.ndarray  # (partitions, capacity): the label of the cluster at each place
    sizes: np.ndarray  # (partitions, capacity)
    stats: np.ndarray  # (partitions, capacity, statistics)
    options: np.ndarray  # (partitions, capacity): the probability that the present object is in each cluster
    exponents: np.ndarray  # (capacity,): scratch


def new_particles(c: Columns, labels: np.ndarray, capacity: int) -> MixtureParticles:
    """Each partition must be loaded before use. The labels are not copied."""
    shape = (len(labels), capacity)
    count, names, stats = np.empty(len(labels), np.int64), np.empty(shape, np.int64), np.empty((*shape, len(c.prior)))
    return MixtureParticles(labels, count, names, np.empty(shape), stats, np.empty(shape), np.empty(capacity))


@inlined
def _open(particles: MixtureParticles, p: int, k: int) -> None:
    particles.count[p], particles.sizes[p, k] = k, 0.0
    particles.names[p, k] = particles.names[p, k - 1] + 1 if k else 0
    clear(particles.stats[p, k])


@kernel
def _fade(crp: FadingCRP, particles: MixtureParticles, p: int) -> None:
    for k in range(particles.count[p]):
        particles.sizes[p, k] *= crp.retention
        for at in range(particles.stats.shape[2]):
            particles.stats[p, k, at] *= crp.retention


@kernel
def _drop_faded(crp: FadingCRP, particles: MixtureParticles, p: int) -> None:
    kept, count = 0, particles.count[p]
    for k in range(count + 1):
        if k == count or particles.sizes[p, k] >= crp.least_size:
            if kept < k:
                particles.names[p, kept], particles.sizes[p, kept] = particles.names[p, k], particles.sizes[p, k]
                for at in range(particles.stats.shape[2]):
                    particles.stats[p, kept, at] = particles.stats[p, k, at]
            kept += 1
    particles.count[p] = kept - 1


@kernel
def place_of(particles: MixtureParticles, p: int, label: int) -> int:
    """The empty cluster stands for a label that is new, or whose cluster has been dropped."""
    for k in range(particles.count[p]):
        if particles.names[p, k] == label:
            return k
    return int(particles.count[p])


@inlined
def join(c: Columns, crp: FadingCRP, particles: MixtureParticles, p: int, i: int, k: int, row: np.ndarray) -> None:
    """Put object i in the cluster at place k, as the earlier objects fade. There must be room at place k + 1."""
    if crp.retention < 1:
        _fade(crp, particles, p)
    while particles.count[p] <= k:
        _open(particles, p, particles.count[p] + 1)
    particles.labels[p, i] = particles.names[p, k]
    particles.sizes[p, k] += 1
    tally_row(c, particles.stats[p, k], row, 1.0)
    if crp.retention < 1:
        _drop_faded(crp, particles, p)


@kernel
def recount(
    c: Columns, crp: FadingCRP, particles: MixtureParticles, p: int, values: np.ndarray, seen: np.ndarray
) -> None:
    """Count the objects seen, in the order presented, so that sums round as they did when the objects came."""
    _open(particles, p, 0)
    for step in range(len(seen)):
        i = seen[step]
        label = particles.labels[p, i]
        join(c, crp, particles, p, i, place_of(particles, p, label) if crp.retention < 1 else label, values[i])


@inlined
def apply_prior(particles: MixtureParticles, p: int, alpha: float) -> None:
    """Set the options to size / (Σ sizes + α), and the empty cluster's to α / (Σ sizes + α)."""
    total = 0.0
    for k in range(particles.count[p]):
        total += particles.sizes[p, k]
    share = 1 / (total + alpha)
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
        particles.names[p, k] = particles.names[source, k]
        particles.sizes[p, k], particles.options[p, k] = particles.sizes[source, k], particles.options[source, k]
        for at in range(particles.stats.shape[2]):
            particles.stats[p, k, at] = particles.stats[source, k, at]

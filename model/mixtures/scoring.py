"""The probability of test items under one partition."""

from typing import NamedTuple

import numpy as np

from thali.model.jit.decorators import entry, kernel
from thali.model.jit.struct_ref import by_reference
from thali.model.mixtures.forgetting import FadingCRP
from thali.model.mixtures.particles import MixtureParticles, apply_prior, observe, place_of, recount
from thali.model.partitions.conjugate import Columns, normal_posterior


class Items(NamedTuple):
    given: np.ndarray  # (items, columns), NaN elsewhere
    asked: np.ndarray
    extends: np.ndarray
    target: int  # the continuous column whose mean and variance are wanted, or -1


@kernel
def _moments(c: Columns, particles: MixtureParticles, j: int) -> tuple[float, float]:
    """Of the options' mixture of Student's t distributions, each with mean m and variance b (κ + 1) / ((a − 1) κ)."""
    mean, variance = 0.0, 0.0
    for k in range(particles.count[0] + 1):
        mean += particles.options[0, k] * normal_posterior(c, particles.stats[0, k], j)[3]
    for k in range(particles.count[0] + 1):
        kappa, a, b, m = normal_posterior(c, particles.stats[0, k], j)
        variance += particles.options[0, k] * (b * (kappa + 1) / ((a - 1) * kappa) + (m - mean) ** 2)
    return mean, variance


@entry
def score_items(
    c: Columns,
    values: np.ndarray,
    particles: MixtureParticles,
    seen: np.ndarray,
    crp: FadingCRP,
    items: Items,
    totals: np.ndarray,
) -> None:
    """Add to the rows of `totals`: log P(given), log P(asked | given), and the target's mean and variance.

    An item that extends an object is in that object's cluster. If the object is not yet seen, it is a new one.
    """
    c, particles = by_reference(c), by_reference(particles)
    recount(c, crp, particles, 0, values, seen)
    for item in range(len(items.given)):
        apply_prior(particles, 0, crp.alpha)
        if items.extends[item] >= 0 and particles.labels[0, items.extends[item]] >= 0:
            own = place_of(particles, 0, particles.labels[0, items.extends[item]])
            for k in range(particles.count[0] + 1):
                particles.options[0, k] = k == own
        totals[0, item] += observe(c, particles, 0, items.given[item])
        if items.target >= 0:
            totals[2, item], totals[3, item] = _moments(c, particles, items.target)
        totals[1, item] += observe(c, particles, 0, items.asked[item])

"""The compiled loops of the particle filter and of local MAP."""

import math

import numpy as np

from thali.model.inference.resampling import count_copies
from thali.model.inference.weights import FilterRecord, record_forecast, weigh
from thali.model.jit.decorators import entry, inlined, kernel
from thali.model.jit.random import uniform
from thali.model.jit.struct_ref import by_reference
from thali.model.mixtures.forgetting import FadingCRP
from thali.model.mixtures.particles import (
    MixtureParticles,
    Trials,
    apply_prior,
    copy_partition,
    forecast,
    join,
    observe,
    recount,
)
from thali.model.mixtures.ties import most_probable
from thali.model.partitions.conjugate import Columns


@inlined
def present_object(
    c: Columns,
    particles: MixtureParticles,
    p: int,
    trials: Trials,
    i: int,
    alpha: float,
    chances: np.ndarray,
) -> tuple[float, float]:
    """Forecast object i's target, then see it. Returns log P(its cues) and log P(all of it), given the partition."""
    apply_prior(particles, p, alpha)
    log_cues = observe(c, particles, p, trials.cues[i])
    forecast(c, particles, p, trials.target, chances)
    return log_cues, log_cues + observe(c, particles, p, trials.feedback[i])


@inlined
def draw_option(particles: MixtureParticles, p: int, rng: np.ndarray) -> int:
    left, chosen = uniform(rng), 0
    for k in range(particles.count[p] + 1):
        if particles.options[p, k] > 0:
            chosen = k
            left -= particles.options[p, k]
            if left < 0:
                break
    return chosen


@kernel
def best_option(particles: MixtureParticles, p: int, ties: int, rng: np.ndarray) -> int:
    return most_probable(particles.options[p], particles.count[p], ties, rng)


@kernel
def _resample(particles: MixtureParticles, log_joints: np.ndarray, copies: np.ndarray) -> None:
    """Resample in place: the extra copies of some particles overwrite those that get none."""
    free = 0
    for p in range(len(copies)):
        for _ in range(copies[p] - 1):
            while copies[free]:
                free += 1
            copy_partition(particles, p, free)
            log_joints[free] = log_joints[p]
            free += 1


@entry
def filter_steps(
    c: Columns,
    trials: Trials,
    crp: FadingCRP,
    particles: MixtureParticles,
    log_joints: np.ndarray,
    record: FilterRecord,
    scheme: int,
    steps: tuple[int, int],
    rng: np.ndarray,
) -> int:
    """Returns the step reached, which falls short if a particle has used up its capacity.

    With m_k the size of cluster k, or α for a new one, the proposal is the exact posterior of the next object's
    cluster, and the incremental weight is its normaliser:

        q(k) ∝ m_k P(object | k),    w = Σ_k m_k P(object | k) / Σ_k m_k.

    The weight doesn't depend on the cluster chosen, so resampling comes first, and copies of a particle choose apart.
    """
    c, trials, particles = by_reference(c), by_reference(trials), by_reference(particles)
    count, capacity = particles.sizes.shape
    log_cues, increments, uniforms = np.empty(count), np.empty(count), np.empty(count)
    chances = np.empty((count, record.forecasts.shape[1]))
    for p in range(count):
        recount(c, crp, particles, p, trials.values, record.order[: steps[0]])
    for step in range(steps[0], steps[1]):
        i, full = record.order[step], False
        for p in range(count):
            log_cues[p], increments[p] = present_object(c, particles, p, trials, i, crp.alpha, chances[p])
            log_joints[p] += increments[p]
        record_forecast(record, step, log_cues, chances)
        if weigh(record, step, increments):
            for p in range(count):
                uniforms[p] = uniform(rng)
            _resample(particles, log_joints, count_copies(scheme, record.weights, count, uniforms))
        for p in range(count):
            k = draw_option(particles, p, rng)
            log_joints[p] += math.log(particles.options[p, k])
            join(c, crp, particles, p, i, k, trials.values[i])
            full |= particles.count[p] + 1 == capacity
        if full:
            return step + 1
    return steps[1]


@entry
def local_map_steps(
    c: Columns,
    trials: Trials,
    crp: FadingCRP,
    particles: MixtureParticles,
    order: np.ndarray,
    forecasts: np.ndarray,
    ties: int,
    steps: tuple[int, int],
    log_joint: float,
    rng: np.ndarray,
) -> float:
    """Local MAP for one particle, with room for every object. Returns its new log joint."""
    c, trials, particles = by_reference(c), by_reference(trials), by_reference(particles)
    recount(c, crp, particles, 0, trials.values, order[: steps[0]])
    for step in range(steps[0], steps[1]):
        i = order[step]
        _, log_object = present_object(c, particles, 0, trials, i, crp.alpha, forecasts[i])
        k = best_option(particles, 0, ties, rng)
        log_joint += log_object + math.log(particles.options[0, k])
        join(c, crp, particles, 0, i, k, trials.values[i])
    return log_joint

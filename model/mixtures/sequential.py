"""The compiled loops of the particle filter and of local MAP."""

import math

import numpy as np

from thali.model.inference.resampling import count_copies
from thali.model.inference.weights import Ledger, record_forecast, weigh
from thali.model.jit.decorators import entry, inlined, kernel
from thali.model.jit.random import uniform
from thali.model.jit.struct_ref import by_reference
from thali.model.mixtures.particles import Crowd, Trials, condition, copy_partition, expect, forecast, join, load
from thali.model.partitions.conjugate import Columns

TIE_RULES = ("oldest", "newest", "random")
OLDEST, NEWEST, RANDOM = range(3)
TIE = 1 - 1e-9  # probabilities in this ratio or closer are equal, but for rounding


@inlined
def present_object(
    c: Columns, crowd: Crowd, p: int, trials: Trials, i: int, seen: int, alpha: float, chances: np.ndarray
) -> tuple[float, float]:
    """Forecast object i's target, then see it. Returns log P(its cues) and log P(all of it), given the partition."""
    expect(crowd, p, seen, alpha)
    log_cues = condition(c, crowd, p, trials.cues[i])
    forecast(c, crowd, p, trials.target, chances)
    return log_cues, log_cues + condition(c, crowd, p, trials.feedback[i])


@inlined
def draw_option(crowd: Crowd, p: int, rng: np.ndarray) -> int:
    left, chosen = uniform(rng), 0
    for k in range(crowd.count[p] + 1):
        if crowd.options[p, k] > 0:
            chosen = k
            left -= crowd.options[p, k]
            if left < 0:
                break
    return chosen


@kernel
def best_option(crowd: Crowd, p: int, ties: int, rng: np.ndarray) -> int:
    highest, tied, chosen = 0.0, 0, 0
    for k in range(crowd.count[p] + 1):
        highest = max(highest, crowd.options[p, k])
    for k in range(crowd.count[p] + 1):
        if crowd.options[p, k] >= highest * TIE:
            tied += 1
            if tied == 1 or ties == NEWEST or (ties == RANDOM and uniform(rng) * tied < 1):
                chosen = k
    return chosen


@kernel
def _multiply(crowd: Crowd, log_joints: np.ndarray, copies: np.ndarray) -> None:
    """Resample in place: the extra copies of some particles overwrite those that get none."""
    free = 0
    for p in range(len(copies)):
        for _ in range(copies[p] - 1):
            while copies[free]:
                free += 1
            copy_partition(crowd, p, free)
            log_joints[free] = log_joints[p]
            free += 1


@entry
def filter_steps(
    c: Columns,
    trials: Trials,
    alpha: float,
    crowd: Crowd,
    log_joints: np.ndarray,
    ledger: Ledger,
    scheme: int,
    steps: tuple[int, int],
    rng: np.ndarray,
) -> int:
    """Returns the step reached, which falls short if a particle has used up its room.

    The proposal is the exact posterior of the new object's cluster. The weight then doesn't depend on the cluster
    chosen, so resampling comes first, and copies of a particle choose apart.
    """
    c, trials, crowd = by_reference(c), by_reference(trials), by_reference(crowd)
    count, room = crowd.sizes.shape
    log_cues, increments, uniforms = np.empty(count), np.empty(count), np.empty(count)
    chances = np.empty((count, ledger.forecasts.shape[1]))
    for p in range(count):
        load(c, crowd, p, trials.values, ledger.order[: steps[0]])
    for step in range(steps[0], steps[1]):
        i, full = ledger.order[step], False
        for p in range(count):
            log_cues[p], increments[p] = present_object(c, crowd, p, trials, i, step, alpha, chances[p])
            log_joints[p] += increments[p]
        record_forecast(ledger, step, log_cues, chances)
        if weigh(ledger, step, increments):
            for p in range(count):
                uniforms[p] = uniform(rng)
            _multiply(crowd, log_joints, count_copies(scheme, ledger.weights, count, uniforms))
        for p in range(count):
            k = draw_option(crowd, p, rng)
            log_joints[p] += math.log(crowd.options[p, k])
            join(c, crowd, p, i, k, trials.values[i])
            full |= crowd.count[p] + 1 == room
        if full:
            return step + 1
    return steps[1]


@entry
def greedy_steps(
    c: Columns,
    trials: Trials,
    alpha: float,
    crowd: Crowd,
    order: np.ndarray,
    forecasts: np.ndarray,
    ties: int,
    steps: tuple[int, int],
    log_joint: float,
    rng: np.ndarray,
) -> float:
    """Local MAP for a crowd of one, with room for every object. Returns its new log joint."""
    c, trials, crowd = by_reference(c), by_reference(trials), by_reference(crowd)
    load(c, crowd, 0, trials.values, order[: steps[0]])
    for step in range(steps[0], steps[1]):
        i = order[step]
        _, log_object = present_object(c, crowd, 0, trials, i, step, alpha, forecasts[i])
        k = best_option(crowd, 0, ties, rng)
        log_joint += log_object + math.log(crowd.options[0, k])
        join(c, crowd, 0, i, k, trials.values[i])
    return log_joint

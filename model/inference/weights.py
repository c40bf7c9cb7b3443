"""The arithmetic of the particle filter's step. It is compiled, so that loops in Python and in Numba both call it."""

import math
from typing import NamedTuple

import numpy as np

from thali.model.jit.decorators import entry, kernel


class FilterRecord(NamedTuple):
    """All that a filter keeps beside its particles. The arrays are changed in place."""

    order: np.ndarray  # by step, as are the next three: the object presented
    ess: np.ndarray
    resampled: np.ndarray
    log_evidence: np.ndarray
    forecasts: np.ndarray  # (objects in input order, levels)
    log_weights: np.ndarray  # normalised
    weights: np.ndarray  # written by `weigh`, for resampling
    least_ess: float


@kernel
def _highest_sum(first: np.ndarray, second: np.ndarray) -> float:
    top = -np.inf
    for p in range(len(first)):
        top = max(top, first[p] + second[p])
    return top


@entry
def record_forecast(record: FilterRecord, step: int, log_cues: np.ndarray, chances: np.ndarray) -> None:
    """P(level | cues, the past) ∝ Σ_p weight_p P(cues | p) P(level | cues, p). It comes before the step's `weigh`."""
    forecast, log_weights = record.forecasts[record.order[step]], record.log_weights
    top, total = _highest_sum(log_weights, log_cues), 0.0
    for level in range(len(forecast)):
        forecast[level] = 0.0
    for p in range(len(log_weights)):
        weight = math.exp(log_weights[p] + log_cues[p] - top)
        total += weight
        for level in range(len(forecast)):
            forecast[level] += weight * chances[p, level]
    for level in range(len(forecast)):
        forecast[level] = math.log(forecast[level] / total)


@entry
def weigh(record: FilterRecord, step: int, increments: np.ndarray) -> bool:
    """Take in the logs of the incremental weights. If True, the caller must now resample by `record.weights`."""
    log_weights, weights, count = record.log_weights, record.weights, len(increments)
    top, total, squares = _highest_sum(log_weights, increments), 0.0, 0.0
    for p in range(count):
        weights[p] = math.exp(log_weights[p] + increments[p] - top)
        total += weights[p]
        squares += weights[p] * weights[p]
    log_predictive, log_equal = top + math.log(total), -math.log(count)
    record.log_evidence[step] = log_predictive + (record.log_evidence[step - 1] if step else 0.0)
    record.ess[step] = total * total / squares
    resamples = record.resampled[step] = record.ess[step] < record.least_ess
    for p in range(count):
        weights[p] /= total
        log_weights[p] = log_equal if resamples else log_weights[p] + increments[p] - log_predictive
    return resamples

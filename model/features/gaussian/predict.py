"""The density of a new object, summed over the features that it owns.

The sum is exact for up to MOST_ENUMERATED features, and estimated by annealed importance sampling (Neal 2001) beyond.
"""

import math

import numpy as np

from thali.model.features.gaussian.posterior import GaussianSpec, ImagePosterior, log_object, sum_unseen, toggle
from thali.model.jit.decorators import allocating, entry, kernel
from thali.model.jit.random import below, chance, log_add, log_sum

MOST_ENUMERATED = 14
RUNS, STEPS = 8, 100


@kernel
def _log_item(posterior: ImagePosterior, spec: GaussianSpec, rate: float) -> float:
    return sum_unseen(posterior, spec, rate, np.inf)[0] if rate else log_object(posterior, spec, 0)


@kernel
def _enumerate(posterior: ImagePosterior, spec: GaussianSpec, log_odds: np.ndarray, rate: float) -> float:
    """In Gray code order, where each row differs from the last in one feature."""
    log_prior = 0.0
    for k in range(len(log_odds)):
        log_prior -= log_add(0.0, log_odds[k])
    total = log_prior + _log_item(posterior, spec, rate)
    for row in range(1, 1 << len(log_odds)):
        k = 0
        while not row >> k & 1:
            k += 1
        toggle(posterior, k)
        log_prior += log_odds[k] if posterior.owned[k] else -log_odds[k]
        total = log_add(total, log_prior + _log_item(posterior, spec, rate))
    return total


@kernel
def _toggle_pair(posterior: ImagePosterior, log_odds: np.ndarray, k: int, other: int) -> float:
    """Toggles one feature, or two if they differ. Returns the change in the log prior."""
    toggle(posterior, k)
    change = log_odds[k] if posterior.owned[k] else -log_odds[k]
    if other != k:
        toggle(posterior, other)
        change += log_odds[other] if posterior.owned[other] else -log_odds[other]
    return change


@kernel
def _anneal(
    posterior: ImagePosterior, spec: GaussianSpec, log_odds: np.ndarray, rate: float, stream: np.ndarray
) -> float:
    """Features that overlap stand in for each other, so single flips would stick: each is also tried in a pair."""
    log_weight, inverse_temperature, log_now = 0.0, 0.0, _log_item(posterior, spec, rate)
    for step in range(1, STEPS + 1):
        for turn in range(3 * len(log_odds)):
            k = turn // 3
            other = below(stream, len(log_odds)) if turn % 3 else k
            log_prior_ratio = _toggle_pair(posterior, log_odds, k, other)
            log_toggled = _log_item(posterior, spec, rate)
            if chance(stream, inverse_temperature * (log_toggled - log_now) + log_prior_ratio):
                log_now = log_toggled
            else:
                _toggle_pair(posterior, log_odds, k, other)
        higher = (step / STEPS) ** 4.0
        log_weight, inverse_temperature = log_weight + (higher - inverse_temperature) * log_now, higher
    return log_weight


@allocating
def _estimate(
    posterior: ImagePosterior, spec: GaussianSpec, log_odds: np.ndarray, rate: float, stream: np.ndarray
) -> tuple[float, float]:
    logs = np.zeros(RUNS)
    for run in range(RUNS):
        logs[run] = _anneal(posterior, spec, log_odds, rate, stream)
    log_mean, squares = log_sum(logs) - math.log(RUNS), 0.0
    for run in range(RUNS):
        gap = math.expm1(logs[run] - log_mean)
        squares += gap * gap
    return log_mean, math.sqrt(squares / (RUNS * (RUNS - 1)))


@entry
def log_predictive(
    posterior: ImagePosterior, spec: GaussianSpec, log_odds: np.ndarray, rate: float, exactly: bool, stream: np.ndarray
) -> tuple[float, float]:
    """The log density of the selected object, which owns nothing yet, and its standard error."""
    if exactly:
        return _enumerate(posterior, spec, log_odds, rate), 0.0
    return _estimate(posterior, spec, log_odds, rate, stream)

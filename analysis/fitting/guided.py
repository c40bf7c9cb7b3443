"""Runs of a stochastic learner, resampled on one person's responses to one session of trials.

Few runs of a learner answer as this person did throughout, so independent ones would need to be very many. Instead
the runs are weighted by the responses every few trials, and the better ones multiply. The product of the mean weights
estimates the likelihood without bias.

The weights use one *guiding* setting of the response rule. Each run that survives gets the estimate, divided by its
own product of weights. Under any other setting, Σ_runs that × Π_trials P(response | run) still has no bias, so the
response parameters need no further runs.
"""

from collections.abc import Callable

import numpy as np

from thali.analysis.fitting.evaluator import ResampledRuns
from thali.analysis.fitting.mixture import systematic

BLOCK, LONGEST_BLOCK = 4, 16  # trials between chances to resample
CALM = 0.1  # while a block's log weights have less variance than this, the next block is twice as long
KEPT = 16
Weigh = Callable[[np.ndarray, slice], np.ndarray]  # from the forecasts for some responses to each run's log weight


def follow(
    learners: ResampledRuns, count: int, trials: np.ndarray, weigh: Weigh, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Some runs' forecasts for the answered trials (responses, levels, runs), and their log weights."""
    log_weights, guided, log_estimate, kept = np.zeros(count), np.zeros(count), 0.0, min(count, KEPT)
    history: list[tuple[np.ndarray, np.ndarray | None]] = []
    block, end, size = range(0), 0, BLOCK
    while end < len(trials):
        block = range(block.stop, min(block.stop + size, trials[-1] + 1))
        first, end = end, int(trials.searchsorted(block.stop))
        forecasts = learners.present(block)[:, trials[first:end] - block.start].transpose(1, 2, 0)
        increments = np.fmax(weigh(forecasts, slice(first, end)), -np.inf)
        log_weights, guided = log_weights + increments, guided + increments
        if (top := log_weights.max()) == -np.inf:
            return np.zeros((len(trials), forecasts.shape[1], kept)), np.full(kept, -np.inf)
        weights, ancestors = np.exp(log_weights - top), None
        if end < len(trials) and weights.sum() ** 2 < count / 2 * (weights @ weights):
            ancestors = _in_place(systematic(weights, count, rng.random()))
            learners.select(ancestors)
            log_estimate += top + np.log(weights.mean())
            log_weights, guided = np.zeros(count), guided[ancestors]
        history.append((forecasts, ancestors))
        size = min(2 * size, LONGEST_BLOCK) if np.isfinite(increments).all() and increments.var() < CALM else BLOCK
    runs = systematic(weights, kept, rng.random())
    found, paths = log_estimate + top + np.log(weights.mean() / kept) - guided[runs], []
    for forecasts, ancestors in reversed(history):
        runs = runs if ancestors is None else ancestors[runs]
        paths.append(forecasts[..., runs])
    return np.concatenate(paths[::-1]), found


def _in_place(ancestors: np.ndarray) -> np.ndarray:
    """The same ancestors, ordered so that each keeps its own place."""
    places = np.arange(len(ancestors))
    copies = np.bincount(ancestors, minlength=len(places))
    extra = np.repeat(places, np.maximum(copies - 1, 0))
    places[copies == 0] = extra
    return places

"""Monte Carlo error, for arrays whose last two axes are chains and draws. What can't be known is NaN."""

import numpy as np

FEWEST_DRAWS = 20  # a shorter chain says nothing of its own autocorrelation
PARTS_OF_ONE_CHAIN = 4


def log_mean_exp(logs: np.ndarray) -> np.ndarray:
    """log mean exp over the last axis."""
    top = logs.max(-1, keepdims=True)
    top = np.where(np.isfinite(top), top, 0)
    with np.errstate(divide="ignore"):
        return np.log(np.exp(logs - top).mean(-1)) + top[..., 0]


def log_means_without_each(logs: np.ndarray) -> np.ndarray:
    """log mean exp over the last axis, leaving out each entry in turn. Nothing is subtracted, so nothing cancels."""
    if logs.shape[-1] < 2:
        return np.full(logs.shape, np.nan)
    nothing = np.full((*logs.shape[:-1], 1), -np.inf)
    before = np.logaddexp.accumulate(np.concatenate([nothing, logs[..., :-1]], -1), -1)
    after = np.logaddexp.accumulate(np.concatenate([nothing, logs[..., :0:-1]], -1), -1)[..., ::-1]
    return np.logaddexp(before, after) - np.log(logs.shape[-1] - 1)


def standard_error(replicates: np.ndarray) -> np.ndarray:
    """Of the mean of independent values on the last axis."""
    count = replicates.shape[-1]
    if count < 2:
        return np.full(replicates.shape[:-1], np.nan)
    return (replicates - replicates[..., :1]).std(-1, ddof=1) / np.sqrt(count)


def jackknife_error(without_each: np.ndarray) -> np.ndarray:
    """Of an estimate, from its values with each replicate left out."""
    return standard_error(without_each) * (without_each.shape[-1] - 1)


def varies(draws: np.ndarray) -> np.ndarray:
    return np.isfinite(draws).all((-2, -1)) & (draws != draws[..., :1, :1]).any((-2, -1))


def autocorrelated_error(draws: np.ndarray) -> np.ndarray:
    """Of the mean of Markov chains, from their effective sample size."""
    if draws.shape[-1] < FEWEST_DRAWS:
        return np.full(draws.shape[:-2], np.nan)
    error, moving = np.zeros(draws.shape[:-2]), varies(draws)
    if moving.any():
        from arviz_stats.base import array_stats

        error[moving] = array_stats.mcse(draws[moving], method="mean")
    return error


def error_of_mean(draws: np.ndarray, method: str) -> np.ndarray:
    """The larger of what the chains' autocorrelation and the spread of their means imply."""
    if method == "exact":
        return np.zeros(draws.shape[:-2])
    between = standard_error(draws.mean(-1))
    return np.fmax(between, autocorrelated_error(draws)) if method == "chain" else between


def error_of_log_mean(logs: np.ndarray, method: str) -> np.ndarray:
    """Of log mean exp over all chains and draws.

    The delta method allows for autocorrelation, but never gives much more than 1, however far one draw stands above
    the rest. The jackknife over chains, in logs, does.
    """
    if method == "exact":
        return np.zeros(logs.shape[:-2])
    parts = log_mean_exp(logs)
    pooled = log_mean_exp(parts)
    if method == "chain" and logs.shape[-2] == 1 and logs.shape[-1] >= FEWEST_DRAWS:
        quarters = np.array_split(logs[..., 0, :], PARTS_OF_ONE_CHAIN, -1)
        parts = np.stack([log_mean_exp(quarter) for quarter in quarters], -1)
    with np.errstate(invalid="ignore"):
        without_each = log_means_without_each(parts)
        error = np.where(np.isneginf(without_each).any(-1), np.inf, jackknife_error(without_each))
        if method == "chain":
            error = np.fmax(error, autocorrelated_error(np.exp(logs - pooled[..., None, None])))
    return np.where(np.isfinite(pooled), error, np.nan)


def degrees_of_freedom(n_chains: np.ndarray) -> np.ndarray:
    return np.where(n_chains > 1, n_chains, PARTS_OF_ONE_CHAIN) - 1

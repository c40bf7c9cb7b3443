"""Resampling schemes. Each gives particle i, on average, count × weights[i] copies (see Douc & Cappé 2005)."""

import numpy as np


def _invert(weights: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    cumulative = np.cumsum(weights)
    return np.searchsorted(cumulative, quantiles * cumulative[-1], side="right").clip(max=np.flatnonzero(weights)[-1])


def resample(scheme: str, weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """The ancestors of `count` equally weighted particles, in rising order. The weights sum to 1."""
    if scheme == "systematic":
        return _invert(weights, (np.arange(count) + rng.random()) / count)
    if scheme == "stratified":
        return _invert(weights, (np.arange(count) + rng.random(count)) / count)
    if scheme == "multinomial":
        return _invert(weights, np.sort(rng.random(count)))
    copies = np.floor(count * weights).astype(int)
    certain = np.repeat(np.arange(len(weights)), copies)
    if len(certain) == count:
        return certain
    return np.sort(np.concatenate([certain, _invert(count * weights - copies, rng.random(count - len(certain)))]))

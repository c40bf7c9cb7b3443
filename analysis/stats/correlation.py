"""How well predictions, with items on the last axis, agree with people."""

import numpy as np
import pandas as pd
from scipy.special import chdtri, expit, log_expit, ndtri

from thali.analysis.response import TIED_DECIMALS

FEWEST_ITEMS = 3  # a line fits any two
NEWTON_STEPS = 30


def _standardised(values: np.ndarray) -> np.ndarray:
    """With mean 0 and variance 1, or all 0 where the values are tied."""
    centred = values - values.mean(-1, keepdims=True)
    tied = np.ptp(values.round(TIED_DECIMALS), axis=-1, keepdims=True) == 0
    return centred / np.where(tied, np.inf, centred.std(-1, keepdims=True))


def pearson(predicted: np.ndarray, means: np.ndarray) -> np.ndarray:
    x, y = _standardised(predicted), _standardised(means)
    defined = x.any(-1) & y.any(-1) & (len(means) >= FEWEST_ITEMS)
    return np.where(defined, np.clip((x * y).mean(-1), -1, 1), np.nan)


def _ranks(values: np.ndarray) -> np.ndarray:
    rows = pd.DataFrame(values.round(TIED_DECIMALS).reshape(-1, values.shape[-1]))
    return rows.rank(axis=1).to_numpy().reshape(values.shape)


def spearman(predicted: np.ndarray, means: np.ndarray) -> np.ndarray:
    return pearson(_ranks(predicted), _ranks(means))


def correlation_interval(r: np.ndarray, n_items: int, *, ranks: bool) -> tuple[np.ndarray, np.ndarray]:
    """95%, by Fisher's z, whose variance is 1 / (n − 3), or for ranks (1 + r²/2) / (n − 3).

    A few items can be in the same order by chance, and z is then infinite, so a perfect rank correlation has none.
    """
    variance = (1 + ranks * r**2 / 2) / (n_items - 3 if n_items > 3 else np.nan)
    variance = np.where(ranks & np.isclose(np.abs(r), 1, rtol=1e-12), np.nan, variance)
    with np.errstate(divide="ignore"):
        z, margin = np.arctanh(r), ndtri(0.975) * np.sqrt(variance)
    return np.tanh(z - margin), np.tanh(z + margin)


def rising_line(predicted: np.ndarray, means: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, ...]:
    """The intercept, slope and squared error of the best line. It may not fall, so a backwards model fits badly."""
    x_mean, y_mean = np.average(predicted, -1, weights), np.average(means, -1, weights)
    x, y = predicted - x_mean[..., None], means - y_mean
    spread = np.where(_standardised(predicted).any(-1), (weights * x**2).sum(-1), np.inf)
    slope = np.maximum((weights * x * y).sum(-1) / spread, 0)
    return y_mean - slope * x_mean, slope, (weights * (y - slope[..., None] * x) ** 2).sum(-1)


def rmse_interval(squared_error: np.ndarray, n_items: int) -> tuple[np.ndarray, np.ndarray]:
    """95%, for the standard deviation of the means about the line."""
    return np.sqrt(squared_error / chdtri(n_items - 2, 0.025)), np.sqrt(squared_error / chdtri(n_items - 2, 0.975))


def normal_log_likelihood(predicted: np.ndarray, trials: pd.DataFrame) -> np.ndarray:
    """Of trials that are normal about a rising line, at the best line and variance."""
    count = trials["count"].to_numpy()
    squared_error = rising_line(predicted, trials["mean"].to_numpy(), count)[2] + trials["squares"].sum()
    with np.errstate(divide="ignore"):
        return -count.sum() / 2 * (np.log(2 * np.pi * squared_error / count.sum()) + 1)


def logistic_log_likelihood(predicted: np.ndarray, trials: pd.DataFrame) -> np.ndarray:
    """Of yes/no trials whose log odds are a rising line, at the best line."""
    count, share = trials["count"].to_numpy(), trials["mean"].to_numpy()
    x = _standardised(predicted)
    # The likelihood is concave, so the best slope is positive only if it is so at the start.
    rises = (x * count * (share - np.average(share, weights=count))).sum(-1, keepdims=True) > 0
    design = np.stack([np.ones_like(x), x * rises], -1)

    def log_likelihood(logits: np.ndarray) -> np.ndarray:
        return (count * (share * log_expit(logits) + (1 - share) * log_expit(-logits))).sum(-1, keepdims=True)

    logits, stride = np.zeros_like(x), np.ones((len(x), 1))
    for _ in range(NEWTON_STEPS):
        p = expit(logits)
        curvature = np.einsum("ci,cij,cik->cjk", count * p * (1 - p), design, design) + 1e-9 * np.eye(2)
        slope = np.einsum("ci,cij->cj", count * (share - p), design)
        proposed = logits + stride * (design @ np.linalg.solve(curvature, slope[..., None]))[..., 0]
        better = log_likelihood(proposed) >= log_likelihood(logits)
        logits, stride = np.where(better, proposed, logits), np.where(better, 1, stride / 2)
    return log_likelihood(logits)[:, 0]

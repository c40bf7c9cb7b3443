"""The exemplar model at many settings at once, for fitting.

The log probability of a row as a copy of an exemplar is linear in terms that depend on the settings alone:

    Σ_columns [both have the entry] × log normaliser(rate) − distance × rate  +  the background of the other entries

so the rows are compared once, and a batch of settings costs two products of matrices.
"""

import math
from typing import NamedTuple

import numpy as np

from thali.model.baselines.similarity import Similarity
from thali.model.jit.decorators import entry, kernel

MOST_COMPARISONS = 2**24  # of entries
AT_ONCE = 2**21  # pairs of rows × settings
TOO_SMALL = 1e-200  # a sum of similarities under which the trial is worked out again in logs


class Comparison(NamedTuple):
    """Of each of some rows with each exemplar. The last axis of the first two runs over columns."""

    shared: np.ndarray
    distances: np.ndarray
    rest: np.ndarray  # (rows, exemplars)
    background: np.ndarray  # (rows,)
    similarity: Similarity

    @classmethod
    def of(cls, rows: np.ndarray, exemplars: np.ndarray, similarity: Similarity) -> "Comparison":
        gaps = np.abs(rows[:, None] - exemplars)
        distances = np.nan_to_num(np.where(similarity.levels, gaps > 0, gaps))
        background = similarity.log_background(rows)
        return cls(1.0 * ~np.isnan(gaps), distances, background @ np.isnan(exemplars).T, background.sum(1), similarity)

    def log_copies(self, specificities: np.ndarray) -> np.ndarray:
        """(settings, rows, exemplars), from specificities of shape (settings, columns)."""
        levels, rates = self.similarity.levels, specificities / self.similarity.spreads
        normalisers = np.where(levels, -np.log1p((levels - 1).clip(0) * np.exp(-rates)), np.log(rates / 2))
        shared, distances = (part.reshape(-1, len(levels)).T for part in (self.shared, self.distances))
        return (normalisers @ shared - rates @ distances).reshape(len(rates), *self.rest.shape) + self.rest

    def chunks(self, count: int) -> list[slice]:
        size = max(1, AT_ONCE // self.rest.size)
        return [slice(at, at + size) for at in range(0, count, size)]


@kernel
def _forecast_in_logs(
    copies: np.ndarray, background: float, decay: float, patterns: np.ndarray, targets: np.ndarray, forecast: np.ndarray
) -> None:
    """For the trial after those given, whose cues have these log probabilities as copies of each pattern."""
    top = background
    for t in range(len(patterns)):
        top = max(top, copies[patterns[t]] - decay * (len(patterns) - 1 - t))
    for level in range(len(forecast)):
        forecast[level] = math.exp(background - top) / len(forecast)
        for t in range(len(patterns)):
            share = 1 / len(forecast) if targets[t] < 0 else 1.0 * (targets[t] == level)
            forecast[level] += share * math.exp(copies[patterns[t]] - decay * (len(patterns) - 1 - t) - top)


@entry
def fill_forecasts(
    copies: np.ndarray,
    backgrounds: np.ndarray,
    decays: np.ndarray,
    patterns: np.ndarray,
    targets: np.ndarray,
    forecasts: np.ndarray,
) -> None:
    """Fill `forecasts`, of shape (settings, trials, levels), with probabilities.

    A trial's pattern is its distinct row of cues. `copies` (settings, patterns, patterns) and `backgrounds` (settings,
    patterns) are logs. A target of −1 is missing, and counts for all levels alike.
    """
    settings, trials, levels = forecasts.shape
    count = copies.shape[1]
    similar, flat, stored = np.empty((count, count)), np.empty(count), np.empty((levels, count))
    for s in range(settings):
        for u in range(count):
            top = max(backgrounds[s, u], copies[s, u, u])
            flat[u] = math.exp(backgrounds[s, u] - top) / levels
            for v in range(count):
                similar[v, u] = math.exp(copies[s, u, v] - top)
            for level in range(levels):
                stored[level, u] = 0.0
        kept = math.exp(-decays[s])
        for t in range(trials):
            u, forecast, total = patterns[t], forecasts[s, t], 0.0
            for level in range(levels):
                forecast[level] = stored[level, u] + flat[u]
                total += forecast[level]
            if not TOO_SMALL < total < 1 / TOO_SMALL:
                _forecast_in_logs(copies[s, u], backgrounds[s, u], decays[s], patterns[:t], targets[:t], forecast)
                total = forecast.sum()
            for level in range(levels):
                forecast[level] /= total
                share = 1 / levels if targets[t] < 0 else 1.0 * (targets[t] == level)
                for v in range(count):
                    stored[level, v] = kept * stored[level, v] + share * similar[u, v]

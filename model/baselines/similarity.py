"""How probable one row is as a noisy copy of another: exp(−specificity × city-block distance), normalised."""

from typing import NamedTuple

import numpy as np


class Similarity(NamedTuple):
    """Each array has one number per column. Where an exemplar lacks an entry, the copy's comes from the background."""

    levels: np.ndarray  # 0 for a continuous column
    rates: np.ndarray  # what a mismatch costs, or a unit of a continuous column
    centres: np.ndarray  # the background is uniform over levels, or Laplace with this centre
    spreads: np.ndarray  # and this scale

    def log_background(self, rows: np.ndarray) -> np.ndarray:
        """(rows, columns), with 0 where an entry is missing."""
        continuous = -np.abs(rows - self.centres) / self.spreads - np.log(2 * self.spreads)
        return np.where(np.isnan(rows), 0.0, np.where(self.levels, -np.log(self.levels.clip(1)), continuous))

    def log_copies(self, rows: np.ndarray, exemplars: np.ndarray) -> np.ndarray:
        """(rows, exemplars): log P(the row's entries | the exemplar)."""
        present, stored = ~np.isnan(rows), ~np.isnan(exemplars)
        others = (self.levels - 1).clip(0)
        if_unlike = np.where(self.levels, -self.rates - np.log1p(others * np.exp(-self.rates)), np.log(self.rates / 2))
        total = (present * if_unlike) @ stored.T + self.log_background(rows) @ ~stored.T
        for level in range(self.levels.max()):
            total += ((rows == level) * (self.levels > level) * self.rates) @ (exemplars == level).T
        for column in np.flatnonzero(self.levels == 0):
            total -= self.rates[column] * np.nan_to_num(np.abs(rows[:, column, None] - exemplars[:, column]))
        return total


def fit_similarity(rows: np.ndarray, levels: np.ndarray, specificity: np.ndarray, pooled: bool) -> Similarity:
    """Continuous columns are measured in their standard deviations: in one for all of them if `pooled`."""
    entries = np.ma.masked_invalid(rows[:, levels == 0])
    centres, spreads = np.zeros(len(levels)), np.ones(len(levels))
    if entries.size:
        axis = None if pooled else 0
        centres[levels == 0], spreads[levels == 0] = (
            np.ma.filled(entries.mean(axis), 0),
            np.ma.filled(entries.std(axis), 1),
        )
    spreads[spreads < 1e-12 * np.abs(centres).clip(1e-100)] = 1
    return Similarity(levels, specificity / spreads, centres, spreads)

"""The mixture whose memory fades, as a model of objects in order. Importing this imports no kernel.

When object t arrives, an earlier object s has the weight exp(−decay × (t − 1 − s)), so the latest has weight 1. A
cluster's size and statistics are sums of its objects' contributions, with those weights. Object t joins a cluster in
proportion to its size, or opens one in proportion to α, and its entries follow that cluster's usual predictive
distributions. The priors do not fade. These steps multiply to a joint distribution, which is the filter's target.

Sizes now have a bounded sum, so clusters are opened at a steady rate. To bound the work of a trial, the samplers drop a
cluster once it has faded so far that it is at most about NEGLIGIBLE times as probable as a new one, for any object.
"""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from thali.model.partitions.conjugate import Columns

NEGLIGIBLE = 1e-9


class FadingCRP(NamedTuple):
    alpha: float
    retention: float = 1.0  # exp(−decay), by which each trial multiplies the weights of those before it
    least_size: float = 0.0  # a cluster that fades below it is dropped

    @property
    def forgets(self) -> bool:
        return self.retention < 1

    def most_clusters(self, objects: int) -> int:
        """That are kept at once. Each has a latest object of its own, and a size of at most objects × its weight."""
        if not self.forgets:
            return objects
        decay = -math.log(max(self.retention, np.finfo(float).tiny))
        return min(objects, 2 + int((math.log(objects) - math.log(self.least_size)) / decay))


def fading_crp(c: "Columns", values: np.ndarray, alpha: float, decay: float) -> FadingCRP:
    if not decay:
        return FadingCRP(float(alpha))
    weakest = min(_prior_weight(c, j, values[:, j]) for j in range(len(c.levels)))
    return FadingCRP(float(alpha), math.exp(-decay), float(least_size(alpha, weakest, len(c.levels))))


def least_size(alpha: float | np.ndarray, weakest_prior: float | np.ndarray, columns: int) -> np.ndarray:
    """A cluster so small predicts much as an empty one does, since it is outweighed by every column's prior."""
    return np.minimum(NEGLIGIBLE * alpha, np.clip(weakest_prior / columns, np.finfo(float).tiny, 1.0))


def _prior_weight(c: "Columns", j: int, entries: np.ndarray) -> float:
    """The least weight of observations that can change column j's predictions much."""
    prior = c.prior[c.start[j] : c.start[j + 1]]
    if c.levels[j]:
        return float(prior.min())
    kappa, a, b, m = prior
    return float(min(kappa, a, b / np.nanmax((entries - m) ** 2, initial=b)))


def _weights(trial: int, decay: float) -> np.ndarray:
    """Of the objects before this trial."""
    return math.exp(-decay) ** np.arange(trial)[::-1]


def simulate_fading_partition(objects: int, alpha: float, decay: float, rng: np.random.Generator) -> np.ndarray:
    labels = np.zeros(objects, np.int64)
    for trial in range(1, objects):
        options = np.append(np.bincount(labels[:trial], _weights(trial, decay)), alpha)
        labels[trial] = rng.choice(len(options), p=options / options.sum())
    return labels


def simulate_fading_column(
    c: "Columns", j: int, labels: np.ndarray, rng: np.random.Generator, decay: float
) -> np.ndarray:
    """A cluster has no lasting parameters, so each entry is drawn from its predictive distribution."""
    prior, entries = c.prior[c.start[j] : c.start[j + 1]], np.zeros(len(labels))
    for trial, label in enumerate(labels):
        weights = _weights(trial, decay) * (labels[:trial] == label)
        entries[trial] = (_draw_level if c.levels[j] else _draw_value)(prior, entries[:trial], weights, rng)
    return entries


def _draw_level(prior: np.ndarray, entries: np.ndarray, weights: np.ndarray, rng: np.random.Generator) -> float:
    counts = prior[1:] + np.bincount(entries.astype(int), weights, len(prior) - 1)
    return rng.choice(len(counts), p=counts / counts.sum())


def _draw_value(prior: np.ndarray, entries: np.ndarray, weights: np.ndarray, rng: np.random.Generator) -> float:
    """Student's t, as in `conjugate.normal_posterior`."""
    kappa, a, b, m = prior
    kappa, a, deviation = kappa + weights.sum(), a + weights.sum() / 2, weights @ (entries - m)
    b += max(weights @ (entries - m) ** 2 - deviation**2 / kappa, 0.0) / 2
    return float(m + deviation / kappa + math.sqrt(b * (kappa + 1) / (a * kappa)) * rng.standard_t(2 * a))

"""The probability of some entries of a new binary column, which is what a new property is to a mixture or CrossCat.

Given a partition, a cluster in which a entities have the property and b lack it contributes

    m(a, b) = B(β₁ + a, β₀ + b) / B(β₁, β₀)

In CrossCat the column joins a view in proportion to its columns, or, in proportion to `view_alpha`, starts a view whose
partition is summed out. A pseudo-count or a new view's α that has a prior is integrated out by quadrature.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy.special import gammainccinv, gammaincinv, logsumexp, softmax

from thali.model.induction import HAS, LACKS
from thali.model.partitions.concentration import Concentration
from thali.model.protocol import Arrays

STEP = 0.6  # between the logs of a Gamma prior's nodes, where its shape is at most 1
TAIL = 1e-14  # of that prior, beyond each end
NEGLIGIBLE = 1e-8  # a smaller value of its parameter acts as 0 does


def _gamma_nodes(shape: float, rate: float) -> tuple[np.ndarray, np.ndarray]:
    """Values and their weights, by the trapezoid rule in the log. The lowest value stands for all those below it."""
    step = STEP / max(1, np.sqrt(shape))
    lowest = max(gammaincinv(shape, TAIL), NEGLIGIBLE * min(1, rate))
    logs = np.arange(np.log(lowest), np.log(max(gammainccinv(shape, TAIL), 1)) + step, step)
    weights = softmax(shape * logs - np.exp(logs))
    weights[0] /= -np.expm1(-shape * step)
    return np.exp(logs) / rate, weights / weights.sum()


def _beta_nodes(shape: float, degree: int) -> tuple[np.ndarray, np.ndarray]:
    """Gauss's rule for Beta(shape, shape), from its Jacobi matrix, with enough nodes for this degree."""
    k = np.arange(2, min(degree // 2, int(2 * np.sqrt(degree)) + 8) + 2)
    squares = [1 / (2 * shape + 1), *(k * (k + 2 * shape - 2) / ((2 * k + 2 * shape - 2) ** 2 - 1))]
    points, vectors = np.linalg.eigh(np.diag(np.sqrt(squares), -1))
    return ((1 + points) / 2).clip(TAIL, 1 - TAIL), vectors[0] ** 2


def _pseudo_counts(beta: Concentration, most: int) -> tuple[np.ndarray, ...]:
    """β₁, β₀ and their weights. The sum of two Gamma variables is independent of the share that one has of it."""
    if beta.prior is None:
        return np.array([beta.value], float), np.array([beta.value], float), np.ones(1)
    shape, rate = beta.prior
    (sums, sum_weights), (shares, share_weights) = _gamma_nodes(2 * shape, rate), _beta_nodes(shape, most)
    pairs = (sums, shares), (sums, 1 - shares), (sum_weights, share_weights)
    return tuple(np.outer(*pair).ravel() for pair in pairs)


def _log_rising(values: np.ndarray, most: int) -> np.ndarray:
    """(most + 1, values): log x (x + 1) ... (x + n − 1). A difference of log Γ would lose its digits for a large x."""
    return np.vstack([np.zeros(len(values)), np.log(values + np.arange(most)[:, None]).cumsum(0)])


class NewColumn:
    """For events of up to `most` entities. Arrays have an axis for the quadrature's pairs of pseudo-counts."""

    def __init__(self, beta: Concentration, alpha: Concentration, most: int) -> None:
        ones, zeros, self._weights = _pseudo_counts(beta, most)
        self._rising = [_log_rising(own, most) for own in (ones, zeros, ones + zeros)]
        self._alphas = _gamma_nodes(*alpha.prior) if alpha.prior else (np.array([alpha.value]), np.ones(1))
        self._log_clusters = cache(self._integrate_clusters)

    def _log_cluster(self, having: np.ndarray, lacking: np.ndarray) -> np.ndarray:
        return self._rising[0][having] + self._rising[1][lacking] - self._rising[2][having + lacking]

    def _integrate_clusters(self, counts: tuple[tuple[int, int], ...]) -> float:
        return float(logsumexp(self._log_cluster(*np.transpose(counts)).sum(0), b=self._weights))

    def log_in_view(self, labels: np.ndarray, events: np.ndarray) -> np.ndarray:
        members = np.eye(labels.max() + 1, dtype=int)[labels]
        having, lacking = (((events == sign) @ members).tolist() for sign in (HAS, LACKS))
        clusters = (filter(any, zip(*own, strict=True)) for own in zip(having, lacking, strict=True))
        return np.array([self._log_clusters(tuple(sorted(own))) for own in clusters])

    def log_in_new_view(self, events: np.ndarray) -> np.ndarray:
        having, lacking = ((events == sign).sum(1) for sign in (HAS, LACKS))
        chances = np.zeros(len(events))
        # Having and lacking are alike under the prior, so the larger count can always come first.
        more, fewer = np.maximum(having, lacking), np.minimum(having, lacking)
        for count in np.unique(fewer):
            own = fewer == count
            clusters = np.exp(self._log_cluster(*np.indices((more[own].max() + 1, count + 1))))
            for alpha, weight in zip(*self._alphas, strict=True):
                chances[own] += weight * _over_partitions(clusters, alpha)[more[own], count] @ self._weights
        with np.errstate(divide="ignore"):
            return np.log(chances)


def _over_partitions(clusters: np.ndarray, alpha: float) -> np.ndarray:
    """f(a, b) = P(a given entities have the property, and b lack it), by summing over the first one's cluster.

    That cluster is a given set of s of the n = a + b entities with probability α (s − 1)! α^(n − s) / α^(n), in rising
    powers. If i of them have the property and j lack it, it contributes m(i, j) f(a − i, b − j).
    """
    log_factorials, log_powers = _log_rising(np.array([1.0, alpha]), sum(clusters.shape[:2])).T

    def log_choose(n: int, k: np.ndarray) -> np.ndarray:
        return np.where(k < 0, -np.inf, log_factorials[n] - log_factorials[k] - log_factorials[n - k])

    found = np.ones_like(clusters)
    for a, b in list(np.ndindex(clusters.shape[:2]))[1:]:
        i, j = np.indices((a + 1, b + 1))
        log_ways = log_choose(a - 1, i - 1) + log_choose(b, j) if a else log_choose(b - 1, j - 1)
        log_chance = np.log(alpha) + log_factorials[i + j - 1] + log_powers[a + b - i - j] - log_powers[a + b]
        shares = np.exp(log_ways + log_chance)
        found[a, b] = np.einsum("ij,ijq,ijq->q", shares, clusters[: a + 1, : b + 1], found[a::-1, b::-1])
    return found


def log_chances(
    draws: Sequence[Arrays], beta: Concentration, alpha: Concentration, new_views: bool, events: np.ndarray
) -> np.ndarray:
    """(draws, events). `alpha` is that of a new view."""
    column = NewColumn(beta, alpha, np.count_nonzero(events, axis=1).max())
    in_new_view = [column.log_in_new_view(events)] if new_views and "views" in draws[0] else []
    found = np.empty((len(draws), len(events)))
    for own, draw in zip(found, draws, strict=True):
        sizes = np.bincount(draw["views"]) if "views" in draw else [1]
        weights = np.append(sizes, draw["view_alpha"] if in_new_view else [])
        in_views = [column.log_in_view(labels, events) for labels in draw["labels"]]
        own[:] = logsumexp(in_views + in_new_view, axis=0, b=weights[:, None] / weights.sum())
    return found

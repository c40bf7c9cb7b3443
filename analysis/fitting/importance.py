"""Posteriors and evidence by adaptive importance sampling, in z, where the prior is standard normal.

One sample serves several *targets*: the posterior given all of a person's responses, and given all but each fold.

Exploring starts from the prior. Each stage fits a mixture to the points so far, under the likelihood raised to the
greatest power that leaves enough of them counting, and draws more from it. Measuring then draws fresh points from the
last mixture, and only those enter the result, so that fitting the mixture to its own points can't bias the evidence.

An estimate of the likelihood may stand in for it, if it has no bias. Points then come in *clusters* that share one
simulation of the model and differ in their response parameters, and errors treat the clusters as the sample.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from thali.analysis.fitting.errors import Unfittable
from thali.analysis.fitting.mixture import Mixture, fit_mixture, joined

Evaluate = Callable[[np.ndarray], np.ndarray]  # from z to log likelihoods: (points, targets)
MOST_COMPONENTS, MOST_TARGETS = 16, 12
SEARCHES_OF_THE_PRIOR = 4
STAGES_FOR_FOLDS = 4  # after the posterior of all the responses is reached
SHARE_FOR_FOLDS = 0.25  # of the effective draws that it needs


class Effort(NamedTuple):
    """Sizes are in clusters."""

    stage: int
    enough: float  # effective ones, at which measuring stops
    most: int  # that measuring may draw
    stages: int = 80
    power: float = 1.0  # of the likelihood, at which exploring stops
    repeats: int = 1  # points in a cluster
    shared: int = 0  # the dimensions in which they agree


class Sample(NamedTuple):
    z: np.ndarray
    log_likelihoods: np.ndarray  # (points, targets)
    log_ratios: np.ndarray  # of the prior to the proposal
    repeats: int = 1

    @property
    def log_weights(self) -> np.ndarray:
        """(targets, points)"""
        return self.log_likelihoods.T + self.log_ratios

    @property
    def weights(self) -> np.ndarray:
        return normalised(self.log_weights)

    @property
    def cluster_weights(self) -> np.ndarray:
        return by_cluster(self.weights, self.repeats)

    @property
    def log_evidence(self) -> np.ndarray:
        logs = self.log_weights
        return logs.max(1) + np.log(np.exp(logs - logs.max(1, keepdims=True)).mean(1))

    @property
    def achieved(self) -> float:
        """The effective clusters of the first target, or less if the folds fall short."""
        if np.isneginf(self.log_likelihoods[:, 0]).all():
            return 0.0
        first, *folds = effective(self.cluster_weights)
        return min(first, np.quantile(folds, 0.1) / SHARE_FOR_FOLDS) if folds else first


def normalised(log_weights: np.ndarray) -> np.ndarray:
    weights = np.exp(log_weights - log_weights.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def effective(weights: np.ndarray) -> np.ndarray:
    return 1 / (weights**2).sum(-1)


def by_cluster(weights: np.ndarray, repeats: int) -> np.ndarray:
    return weights.reshape(len(weights), -1, repeats).sum(2) if repeats > 1 else weights


def spread_points(count: int, dimensions: int, rng: np.random.Generator) -> np.ndarray:
    """The first points of a scrambled Sobol sequence."""
    from scipy.stats import qmc

    if not dimensions:
        return np.empty((count, 0))
    return qmc.Sobol(dimensions, seed=rng).random_base2((count - 1).bit_length())[:count]


class Explorer:
    """Holds every point so far, each weighted against all the proposals together."""

    def __init__(self, evaluate: Evaluate, dimensions: int, effort: Effort, rng: np.random.Generator) -> None:
        self._effort, self._rng, self._stages = effort, rng, list[Mixture]()
        found = []
        for _ in range(SEARCHES_OF_THE_PRIOR):
            z = self._from_prior(2 * effort.stage if dimensions else 1, dimensions)
            found.append((z, evaluate(z)))
            self.z, self.log_likelihoods = map(np.concatenate, zip(*found, strict=True))
            if (possible := np.isfinite(self.log_likelihoods[:, 0])).sum() >= len(z) / 8:
                break
        if not possible.any():
            raise Unfittable(f"the likelihood is 0 or undefined at all {len(self.z):,} settings that were tried")
        self.impossible = 1 - possible.mean()  # the share of the prior
        self._prior_clusters = len(self.z) // effort.repeats
        self._density = self._prior_clusters * np.exp(_log_prior(self.z))
        late = 0
        for _ in range(effort.stages if dimensions else 0):
            powers, weights = self._tempered()
            late += powers[0] >= effort.power
            if powers.min() >= effort.power or late > STAGES_FOR_FOLDS:
                break
            self._draw(self._proposal(weights), effort.stage, evaluate)

    @property
    def centre(self) -> np.ndarray:
        """A typical point of the posterior."""
        return self.z[np.argmax(self.log_likelihoods[:, 0] + _log_prior(self.z))]

    def measure(self, evaluate: Evaluate) -> Sample:
        """Fresh points, until enough count. Early batches are dropped if the later ones are worth more alone."""
        effort, batches, used = self._effort, list[Sample](), 0
        if not self.z.shape[1]:
            z = np.empty((effort.most if effort.repeats * effort.stage > 1 else 1, 0))
            return Sample(z, evaluate(z), np.zeros(len(z)))
        size = int(min(1.5 * effort.enough, effort.most // 3))
        while True:
            batches.append(self._draw(self._proposal(self._tempered()[1]), size, evaluate))
            used += size
            best = max((_together(batches[first:]) for first in range(len(batches))), key=lambda own: own.achieved)
            if best.achieved >= effort.enough or used >= effort.most:
                break
            lacking = (effort.enough / max(best.achieved, 1) - 1) * len(best.z) / effort.repeats
            size = int(min(max(1.15 * lacking, effort.stage / 2), used, max(effort.most - used, effort.stage / 2)))
        if not best.achieved:
            raise Unfittable("the likelihood is 0 or undefined nearly everywhere within the bounds")
        return best

    def _from_prior(self, clusters: int, dimensions: int) -> np.ndarray:
        repeats, shared = self._effort.repeats, self._effort.shared
        first = np.repeat(spread_points(clusters, shared, self._rng), repeats, 0)
        unit = np.hstack([first, spread_points(clusters * repeats, dimensions - shared, self._rng)])
        return ndtri(unit.clip(1e-12, 1 - 1e-12))

    @property
    def _needed(self) -> float:
        """The effective clusters to which a mixture is fitted. It grows, so that a hard target gets a richer one."""
        return max(self._effort.stage / 4, len(self.z) / self._effort.repeats / 20)

    def _tempered(self) -> tuple[np.ndarray, np.ndarray]:
        """The power that each of the neediest targets can bear, the first target's first; and their joint weights."""
        base, logs = _log_prior(self.z) - np.log(self._density), self.log_likelihoods.T
        if len(logs) > MOST_TARGETS:
            logs = logs[[0, *1 + np.argsort(effective(normalised(base + logs[1:])))[: MOST_TARGETS - 1]]]

        def bears(log_powers: np.ndarray) -> np.ndarray:
            weights = normalised(base + np.exp(log_powers)[:, None] * logs)
            clusters = effective(by_cluster(weights, self._effort.repeats))
            return (clusters >= self._needed) & (effective(weights) >= 5 * (self.z.shape[1] + 2))

        high = np.zeros(len(logs))
        low = np.where(bears(high), 0.0, -24.0)
        for _ in range(9 if low.any() else 0):
            middle = (low + high) / 2
            holds = bears(middle)
            low, high = np.where(holds, middle, low), np.where(holds, high, middle)
        weights = normalised(base + np.exp(low)[:, None] * logs)
        return np.exp(low), (weights[0] + weights[len(weights) > 1 :].mean(0)) / 2

    def _proposal(self, weights: np.ndarray) -> Mixture:
        clusters = effective(by_cluster(weights[None], self._effort.repeats))[0]
        components = int(np.clip(clusters // (4 * (self.z.shape[1] + 2)), 1, MOST_COMPONENTS))
        return fit_mixture(self.z, weights, components, self._rng)

    def _draw(self, proposal: Mixture, clusters: int, evaluate: Evaluate) -> Sample:
        stage = proposal.of_size(clusters)
        z = stage.draw(self._effort.repeats, self._effort.shared, self._rng)
        logs, own = evaluate(z), stage.density(z)
        earlier = joined(self._stages).density(z) if self._stages else 0
        added = self._prior_clusters * np.exp(_log_prior(z)) + earlier + own
        self._density = np.concatenate([self._density + stage.density(self.z), added])
        self.z, self.log_likelihoods = np.vstack([self.z, z]), np.vstack([self.log_likelihoods, logs])
        self._stages.append(stage)
        return Sample(z, logs, _log_prior(z) - np.log(own / clusters), self._effort.repeats)


def _together(batches: list[Sample]) -> Sample:
    z, logs, ratios = (np.concatenate(parts) for parts in zip(*(batch[:3] for batch in batches), strict=True))
    return Sample(z, logs, ratios, batches[0].repeats)


def _log_prior(z: np.ndarray) -> np.ndarray:
    return -0.5 * (np.einsum("ij,ij->i", z, z) + z.shape[1] * np.log(2 * np.pi))

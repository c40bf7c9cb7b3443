"""Bounds on the log evidence of one shape of structure, from raising and lowering the likelihood's power β.

A way up from the prior can only understate the log evidence on average. A way down from the posterior can only
overstate it, if it begins in the main mode (Grosse et al. 2015).
"""

import numpy as np
from scipy.special import logsumexp, softmax

from thali.model.forms.graph import Graph
from thali.model.forms.prior import Shape, log_prior_in_shape
from thali.model.forms.sweeper import Sweeper

FIRST_FEATURES = 0.1  # β rises evenly until the data count as about so many features, and then geometrically
STAGES = 20  # the particles may be resampled between these
WARMING = 0.1  # the share of a way down that stays at β = 1, since it begins at a mode and not at a draw


def _powers(sweeper: Sweeper, steps: int) -> np.ndarray:
    span = max(sweeper.features, 1) / FIRST_FEATURES
    return np.expm1(np.linspace(0, np.log1p(span), max(steps, 1) + 1)) / span


def _log_ratio(sweeper: Sweeper, graph: Graph, betas: np.ndarray, rng: np.random.Generator) -> float:
    """Take the graph from the first power to the last, in place. Estimates the last target's mass over the first's."""
    return float((np.diff(betas) * sweeper.run(graph, betas[1:], rng)[:-1]).sum())


def way_up(sweeper: Sweeper, shape: Shape, steps: int, count: int, rng: np.random.Generator) -> tuple[float, Graph]:
    """With so many particles, which are resampled (Del Moral, Doucet & Jasra 2006). Also gives one of them."""
    betas = _powers(sweeper, steps)
    particles, weights = [sweeper.from_prior(shape, rng) for _ in range(count)], np.zeros(count)
    for stage in np.array_split(np.arange(len(betas) - 1), STAGES if count > 1 else 1):
        shares = softmax(weights)
        if (shares**2).sum() > 2 / count:
            ancestors = np.searchsorted(shares.cumsum()[:-1], (rng.random() + np.arange(count)) / count)
            particles, weights[:] = [particles[i].copy() for i in ancestors], logsumexp(weights, b=1 / count)
        weights += [_log_ratio(sweeper, graph, betas[stage[0] : stage[-1] + 2], rng) for graph in particles]
    return float(logsumexp(weights, b=1 / count)), particles[rng.choice(count, p=softmax(weights))]


def way_up_one(sweeper: Sweeper, shape: Shape, graph: Graph, steps: int, rng: np.random.Generator) -> float:
    """One structure's part of the evidence. With many features that is most of it, and it has no mode to miss."""
    graph = graph._replace(lengths=rng.exponential(sweeper.mean_length, len(graph.lengths)))
    log_likelihood = _log_ratio(sweeper.lengths_only(), graph, _powers(sweeper, steps), rng)
    return log_prior_in_shape(graph, shape, sweeper.theta) + log_likelihood


def way_down(sweeper: Sweeper, graph: Graph, steps: int, rng: np.random.Generator) -> float:
    betas = np.append(np.ones(int(WARMING * steps)), _powers(sweeper, steps)[::-1])
    return -_log_ratio(sweeper, graph.copy(), betas, rng)

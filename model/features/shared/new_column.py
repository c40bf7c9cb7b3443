"""The probability of some entries of a new column, which is what a new property is to the noisy-OR IBP.

Each feature brings the property with probability θ. If m_k of a set U of entities own feature k, then

    P(all of U lack it) = (1 − ε)^|U| Π_k (1 − θ + θ (1 − λ)^m_k)

and inclusion and exclusion over the entities that have it give any event. Where those are many, or the alternating sum
loses its digits, the event is estimated by sequential imputation.
"""

from collections.abc import Sequence

import numpy as np

from thali.model.induction import HAS, LACKS
from thali.model.protocol import Arrays

MOST_SUMMED = 12  # entities that have the property
LEAST_SHARE = 1e-9  # of the sum of the terms' sizes, down to which the alternating sum keeps six digits
REPLICATES, PARTICLES = 8, 64


def log_chances(draws: Sequence[Arrays], rng: np.random.Generator, events: np.ndarray) -> np.ndarray:
    """(draws, events, replicates)."""
    found = np.empty((len(draws), len(events), REPLICATES))
    for own, draw in zip(found, draws, strict=True):
        owners, parameters = (draw["placement"] >= 0).T, draw["parameters"][0][1:]
        for place, event in enumerate(events):
            having, lacking = owners[event == HAS], owners[event == LACKS]
            exact = _summed(having, lacking, *parameters) if len(having) <= MOST_SUMMED else None
            own[place] = _imputed(having, lacking, rng, *parameters) if exact is None else exact
    return found


def _summed(having: np.ndarray, lacking: np.ndarray, epsilon: float, lam: float, theta: float) -> float | None:
    """`having` and `lacking` are (entities, features): who owns what."""
    subsets = np.arange(2 ** len(having))[:, None] >> np.arange(len(having)) & 1
    sizes, owners = subsets.sum(1), subsets @ having + lacking.sum(0)
    terms = (1 - epsilon) ** (sizes + len(lacking)) * (1 - theta + theta * (1 - lam) ** owners).prod(1)
    total = terms @ (-1.0) ** sizes
    return float(np.log(total)) if total > LEAST_SHARE * terms.sum() else None


def _imputed(
    having: np.ndarray, lacking: np.ndarray, rng: np.random.Generator, epsilon: float, lam: float, theta: float
) -> np.ndarray:
    """A particle holds each feature's chance of bringing the property, given the entities so far.

    The chances stay independent once it is known which cause was the first to give an entity the property: that one
    brings it, the ones before it failed, and nothing is learned of the later ones. So each particle draws that cause.
    """
    chances = np.full((REPLICATES * PARTICLES, having.shape[1]), theta)
    log_weights = np.full(len(chances), len(lacking) * np.log1p(-epsilon))
    for owned in lacking:
        log_weights += np.log1p(-lam * chances[:, owned]).sum(1)
        chances[:, owned] *= (1 - lam) / (1 - lam * chances[:, owned])
    for owned in having[np.argsort(having.sum(1))]:  # those with the fewest causes tell the most
        own = chances[:, owned]
        causes = np.column_stack([lam * own, np.full(len(own), epsilon)])
        any_so_far = -np.expm1(np.log1p(-causes).cumsum(1))
        log_weights += np.log(any_so_far[:, -1])
        first = (any_so_far < rng.random((len(own), 1)) * any_so_far[:, -1:]).sum(1, keepdims=True)
        place = np.arange(own.shape[1])
        chances[:, owned] = np.select([place < first, place == first], [own * (1 - lam) / (1 - lam * own), 1.0], own)
    return np.logaddexp.reduce(log_weights.reshape(REPLICATES, PARTICLES), axis=1) - np.log(PARTICLES)

"""What one object may do with one feature: place it by one of a run of transformations, or not own it.

Option i is transformation first + i, and the last option is not to own the feature. b.log_priors and b.scores hold
each option's log prior probability, and what it gains in log likelihood.
"""

import math

import numpy as np

from thali.model.features.general.state import State, count_transformations
from thali.model.features.packed.density import odds_of_owning
from thali.model.features.packed.state import NOT_OWNED
from thali.model.jit.decorators import inlined, kernel
from thali.model.jit.random import log_sum, pick, uniform


@kernel
def offer_known(b: State, t: int, owners: int, others: int) -> tuple[int, int]:
    """For a feature of type t that has so many owners among other objects. Returns the run's start and length."""
    count, odds = count_transformations(b, t), odds_of_owning(b.s, owners, others)
    b.log_priors[count], b.scores[count] = -math.log1p(odds), 0.0
    log_each = math.log(odds / (1 + odds) / count)
    for i in range(count):
        b.log_priors[i] = log_each
    return b.bounds[t], count


@kernel
def offer_new(b: State) -> tuple[int, int]:
    """For the first owner of a feature, who chooses its type too."""
    count = len(b.sources)
    b.log_priors[count], b.scores[count] = -np.inf, 0.0
    for t in range(len(b.log_types)):
        log_each = b.log_types[t] - math.log(count_transformations(b, t))
        for r in range(b.bounds[t], b.bounds[t + 1]):
            b.log_priors[r] = log_each
    return 0, count


@inlined
def as_placement(option: int, first: int, count: int) -> int:
    return NOT_OWNED if option == count else first + option


@inlined
def as_option(r: int, first: int, count: int) -> int:
    return count if r == NOT_OWNED else r - first


@kernel
def weigh_options(b: State, count: int) -> float:
    """Add the log priors to the scores, and return the log of the sum."""
    for i in range(count + 1):
        b.scores[i] += b.log_priors[i]
    return log_sum(b.scores[: count + 1])


@kernel
def draw_option(b: State, rng: np.ndarray, count: int, log_total: float, doubt: float) -> int:
    """By its weight; or, with probability `doubt`, from the prior."""
    if doubt and uniform(rng) < doubt:
        return pick(rng, b.log_priors[: count + 1], 0.0)
    return pick(rng, b.scores[: count + 1], log_total)


@inlined
def log_prior_over_proposal(b: State, option: int, log_total: float, doubt: float) -> float:
    return -math.log(doubt + (1 - doubt) * math.exp(b.scores[option] - b.log_priors[option] - log_total))

"""What one object may do with one feature: place it by one of a run of transformations, or not own it.

Option i is transformation first + i, and the last option is not to own the feature. The state's log_priors and scores
hold each option's log prior probability, and what it gains in log likelihood.
"""

import math

import numpy as np

from thali.model.features.general.state import GeneralState, count_transformations
from thali.model.features.shared.draws import NOT_OWNED
from thali.model.features.shared.ibp_prior import odds_in
from thali.model.jit.decorators import inlined, kernel
from thali.model.jit.random import log_sum, pick, uniform


@kernel
def set_known_prior(state: GeneralState, t: int, owners: int, others: int) -> tuple[int, int]:
    """For a feature of type t that has so many owners among other objects. Returns the run's start and length."""
    count, odds = count_transformations(state, t), odds_in(state, owners, others)
    state.log_priors[count], state.scores[count] = -math.log1p(odds), 0.0
    log_each = math.log(odds / (1 + odds) / count)
    for i in range(count):
        state.log_priors[i] = log_each
    return state.bounds[t], count


@kernel
def set_new_prior(state: GeneralState) -> tuple[int, int]:
    """For the first owner of a feature, who chooses its type too."""
    count = len(state.sources)
    state.log_priors[count], state.scores[count] = -np.inf, 0.0
    for t in range(len(state.log_types)):
        log_each = state.log_types[t] - math.log(count_transformations(state, t))
        for r in range(state.bounds[t], state.bounds[t + 1]):
            state.log_priors[r] = log_each
    return 0, count


@inlined
def as_placement(option: int, first: int, count: int) -> int:
    return NOT_OWNED if option == count else first + option


@inlined
def as_option(r: int, first: int, count: int) -> int:
    return count if r == NOT_OWNED else r - first


@kernel
def weigh_options(state: GeneralState, count: int) -> float:
    """Add the log priors to the scores, and return the log of the sum."""
    for i in range(count + 1):
        state.scores[i] += state.log_priors[i]
    return log_sum(state.scores[: count + 1])


@kernel
def draw_option(state: GeneralState, stream: np.ndarray, count: int, log_total: float, prior_share: float) -> int:
    """By its weight; or, with probability `prior_share`, from the prior."""
    if prior_share and uniform(stream) < prior_share:
        return pick(stream, state.log_priors[: count + 1], 0.0)
    return pick(stream, state.scores[: count + 1], log_total)


@inlined
def log_prior_over_proposal(state: GeneralState, option: int, log_total: float, prior_share: float) -> float:
    informed = math.exp(state.scores[option] - state.log_priors[option] - log_total)
    return -math.log(prior_share + (1 - prior_share) * informed)

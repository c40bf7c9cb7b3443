"""The particle filter's step in the packed engine.

The proposal sees the new object. It draws the number j of new features and the object's row of old ones from close to
their conditional distribution, and the particle's weight is an unbiased estimate of the object's probability. The new
features' images are then drawn exactly.
"""

import math

import numpy as np

from thali.model.features.packed.gibbs.rows import set_row
from thali.model.features.packed.gibbs.singletons import add_singletons
from thali.model.features.packed.likelihood import log_on_pixels, reset_noise
from thali.model.features.packed.loading import load, save
from thali.model.features.packed.predict.branch_and_bound import rank_features
from thali.model.features.packed.predict.descent import descend
from thali.model.features.packed.predict.new_features import enter_stratum, strata_end
from thali.model.features.packed.state import PackedState
from thali.model.features.shared.draws import (
    FeatureDraws,
)
from thali.model.jit.decorators import allocating, entry
from thali.model.jit.random import chance, log_add, uniform
from thali.model.jit.struct_ref import by_reference

NEGLIGIBLE = 20.0  # nats: strata that together hold less than about 1e-8 of the weight are left out
DESCENTS = 16  # a stratum's allowance, unless its bound is less than the sum so far


@allocating
def _add_object(state: PackedState, stream: np.ndarray, n: int) -> float:
    row, kept_row = np.empty(state.scalars.n_features, np.int64), np.empty(state.scalars.n_features, np.int64)
    j, kept_j, log_total, kept = 0, 0, -np.inf, row[:0]
    log_bound = enter_stratum(state, n, j)
    while not strata_end(state, j, log_bound, log_total - NEGLIGIBLE):
        luck = uniform(stream)
        least = 0.0 if state.scalars.n_features else 1.0  # with no features, every stratum's term is at hand
        if luck < max(least, DESCENTS * math.exp(log_bound - log_total)):
            features, factors, log_none = rank_features(state, n)
            log_empty = log_none + log_bound + log_on_pixels(state, n)
            allowance = max(least, DESCENTS * math.exp(min(min(log_bound, log_empty + factors[0]) - log_total, 0.0)))
            if luck < allowance:
                log_weight = log_empty + descend(state, stream, n, features, factors, max(allowance, 1.0), row)
                log_weight -= math.log(min(allowance, 1.0))
                if chance(stream, log_weight - log_total):
                    kept_j, kept, row, kept_row = j, features, kept_row, row
                log_total = log_add(log_total, log_weight)
        j += 1
        log_bound = enter_stratum(state, n, j)
    reset_noise(state)
    set_row(state, n, kept, kept_row)
    add_singletons(state, stream, n, kept_j)
    return log_total


@entry
def extend_particles(state: PackedState, stream: np.ndarray, particles: FeatureDraws, out: FeatureDraws) -> np.ndarray:
    state = by_reference(state)
    log_weights = np.empty(len(particles.parameters))
    for p in range(len(log_weights)):
        load(state, particles, p)
        log_weights[p] = _add_object(state, stream, state.scalars.n_objects - 1)
        save(state, out, p)
    return log_weights

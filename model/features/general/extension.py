"""The particle filter's step in the general engine: a new object's row, and its new features, from the beam."""

import math

import numpy as np

from thali.model.features.general.beam import Beam, run_beam
from thali.model.features.general.likelihood import reset_noise
from thali.model.features.general.loading import load, save
from thali.model.features.general.predict import chance_of_going_on, rank_features
from thali.model.features.general.state import GeneralState, place, type_of
from thali.model.features.shared.bits import copy_into, fill
from thali.model.features.shared.draws import NOT_OWNED, FeatureDraws
from thali.model.features.shared.log_space import log_poisson
from thali.model.jit.decorators import allocating, entry, kernel
from thali.model.jit.random import chance, log_add, log_sum, pick, uniform
from thali.model.jit.struct_ref import by_reference


@kernel
def _follow(state: GeneralState, beam: Beam, path: int, order: np.ndarray) -> None:
    s, n = state.scalars, state.scalars.n_objects - 1
    for step in range(beam.placements.shape[1]):
        k = order[step] if step < len(order) else s.n_features
        if step >= len(order):
            fill(state.placement[k], NOT_OWNED)
            copy_into(state.images[k], beam.images[path, step - len(order)])
            state.n_owners[k], state.types[k] = 0, type_of(state, beam.placements[path, step])
            s.n_features += 1
        place(state, n, k, beam.placements[path, step])


@allocating
def _add_object(state: GeneralState, stream: np.ndarray, width: int) -> float:
    """One beam for each number j of new features. A path is kept in proportion to its weight. Returns their sum."""
    n, rate = state.scalars.n_objects - 1, state.scalars.alpha * state.scalars.singleton_rate
    item, j, log_reached, total = state.codes[n].copy(), 0, 0.0, -np.inf
    while True:
        order = rank_features(state, item, j)
        beam = run_beam(state, stream, item, order, j, width)[0]
        log_term = log_poisson(j, rate) - log_reached + log_sum(beam.log_ratios)
        if j == 0 or chance(stream, log_term - total):
            kept, kept_order = beam, order
        total = log_add(total, log_term)
        onward = chance_of_going_on(j, rate, math.exp(log_term - total))
        if not uniform(stream) < onward:
            break
        j, log_reached = j + 1, log_reached + math.log(onward)
    copy_into(state.codes[n], item)
    _follow(state, kept, pick(stream, kept.log_ratios, log_sum(kept.log_ratios)), kept_order)
    return total


@entry
def extend_particles(
    state: GeneralState, stream: np.ndarray, particles: FeatureDraws, width: int, out: FeatureDraws
) -> np.ndarray:
    state, log_weights = by_reference(state), np.empty(len(particles.parameters))
    for p in range(len(log_weights)):
        load(state, particles, p)
        reset_noise(state)
        log_weights[p] = _add_object(state, stream, width)
        save(state, out, p)
    return log_weights

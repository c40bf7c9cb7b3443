"""Which of the other objects' features one object owns, and how it places them; and each feature's type."""

import math

import numpy as np

from thali.model.features.general.likelihood import score_placements
from thali.model.features.general.options import as_placement, draw_option, set_known_prior, weigh_options
from thali.model.features.general.state import (
    GeneralState,
    add_to_cover,
    count_transformations,
    place,
    remove_from_cover,
)
from thali.model.features.shared.draws import NOT_OWNED
from thali.model.jit.decorators import allocating, inlined, kernel
from thali.model.jit.random import log_sum, pick, sample


@kernel
def draw_placement(state: GeneralState, stream: np.ndarray, n: int, k: int) -> tuple[int, float]:
    """For object n, which lacks feature k: a placement from its conditional, and that conditional's log normaliser."""
    first, count = set_known_prior(state, state.types[k], state.n_owners[k], state.scalars.n_objects - 1)
    score_placements(state, state.likelihood, n, k, first, count)
    log_total = weigh_options(state, count)
    return as_placement(draw_option(state, stream, count, log_total, 0.0), first, count), log_total


@inlined
def is_shared(state: GeneralState, n: int, k: int) -> bool:
    return state.n_owners[k] > (state.placement[k, n] != NOT_OWNED)


@allocating
def redraw_row(state: GeneralState, stream: np.ndarray, n: int) -> None:
    """Gibbs on z_nk and r_nk together, for each feature that others own. An order tied to age would bias the chain."""
    for k in sample(stream, state.scalars.n_features, state.scalars.n_features):
        if is_shared(state, n, k):
            place(state, n, k, NOT_OWNED)
            place(state, n, k, draw_placement(state, stream, n, k)[0])


@allocating
def redraw_type(state: GeneralState, stream: np.ndarray, k: int) -> None:
    """Gibbs on the type of feature k with all its transformations summed out, and then on those."""
    remove_from_cover(state, k)
    logs, drawn = np.empty(len(state.log_types)), np.empty((len(state.log_types), state.scalars.n_objects), np.int64)
    for t in range(len(logs)):
        logs[t], first, count = state.log_types[t], state.bounds[t], count_transformations(state, t)
        for n in range(state.scalars.n_objects):
            drawn[t, n] = NOT_OWNED
            if state.placement[k, n] != NOT_OWNED:
                score_placements(state, state.likelihood, n, k, first, count)
                log_total = log_sum(state.scores[:count])
                logs[t] += log_total - math.log(count)
                drawn[t, n] = first + pick(stream, state.scores[:count], log_total)
    state.types[k] = pick(stream, logs, log_sum(logs))
    for n in range(state.scalars.n_objects):
        state.placement[k, n] = drawn[state.types[k], n]
    add_to_cover(state, k)

"""Which of the other objects' features one object owns, and how it places them; and each feature's type."""

import math

import numpy as np

from thali.model.features.general.noise import score_placements
from thali.model.features.general.options import as_placement, draw_option, offer_known, weigh_options
from thali.model.features.general.state import State, count_transformations, lay, lift, place
from thali.model.features.packed.state import NOT_OWNED
from thali.model.jit.decorators import allocating, inlined, kernel
from thali.model.jit.random import below, log_sum, pick, sample, uniform


@kernel
def _offer(b: State, rng: np.ndarray, n: int, k: int) -> tuple[int, float]:
    """For object n, which lacks feature k: a placement from its conditional, and that conditional's log normaliser."""
    first, count = offer_known(b, b.types[k], b.n_owners[k], b.s.n_objects - 1)
    score_placements(b, b.plain, n, k, first, count)
    log_total = weigh_options(b, count)
    return as_placement(draw_option(b, rng, count, log_total, 0.0), first, count), log_total


@inlined
def _is_shared(b: State, n: int, k: int) -> bool:
    return b.n_owners[k] > (b.placement[k, n] != NOT_OWNED)


@allocating
def redraw_row(b: State, rng: np.ndarray, n: int) -> None:
    """Gibbs on z_nk and r_nk together, for each feature that others own. An order tied to age would bias the chain."""
    for k in sample(rng, b.s.n_features, b.s.n_features):
        if _is_shared(b, n, k):
            place(b, n, k, NOT_OWNED)
            place(b, n, k, _offer(b, rng, n, k)[0])


@kernel
def _build_row(b: State, rng: np.ndarray, n: int, features: np.ndarray, row: np.ndarray, follow: bool) -> float:
    """Offer object n each feature in turn. The row's importance weight is the product of the steps' normalisers."""
    for i in range(len(features)):
        place(b, n, features[i], NOT_OWNED)
    log_weight = 0.0
    for i in range(len(features)):
        drawn, log_total = _offer(b, rng, n, features[i])
        place(b, n, features[i], row[i] if follow else drawn)
        log_weight += log_total
    return log_weight


@allocating
def rebuild(b: State, rng: np.ndarray) -> bool:
    """Propose one object's whole row afresh, and accept with the ratio of the two rows' importance weights."""
    n, features = below(rng, b.s.n_objects), sample(rng, b.s.n_features, b.s.n_features)
    old, count = np.empty(len(features), np.int64), 0
    for k in features:
        if _is_shared(b, n, k):
            features[count], old[count] = k, b.placement[k, n]
            count += 1
    log_old = _build_row(b, rng, n, features[:count], old, True)
    accepted, moved = math.log(uniform(rng)) < _build_row(b, rng, n, features[:count], old, False) - log_old, False
    for i in range(count):
        if not accepted:
            place(b, n, features[i], old[i])
        moved |= b.placement[features[i], n] != old[i]
    return moved


@allocating
def redraw_type(b: State, rng: np.ndarray, k: int) -> None:
    """Gibbs on the type of feature k with all its transformations summed out, and then on those."""
    lift(b, k)
    logs, drawn = np.empty(len(b.log_types)), np.empty((len(b.log_types), b.s.n_objects), np.int64)
    for t in range(len(logs)):
        logs[t], first, count = b.log_types[t], b.bounds[t], count_transformations(b, t)
        for n in range(b.s.n_objects):
            drawn[t, n] = NOT_OWNED
            if b.placement[k, n] != NOT_OWNED:
                score_placements(b, b.plain, n, k, first, count)
                log_total = log_sum(b.scores[:count])
                logs[t] += log_total - math.log(count)
                drawn[t, n] = first + pick(rng, b.scores[:count], log_total)
    b.types[k] = pick(rng, logs, log_sum(logs))
    for n in range(b.s.n_objects):
        b.placement[k, n] = drawn[b.types[k], n]
    lay(b, k)

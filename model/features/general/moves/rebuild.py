"""Propose one object's whole row afresh, so that it can trade one feature for others in a single step.

Proposal: pick an object, and put the features that other objects own in random order. Take them all from the object,
and then give it each in turn, with a placement, by its probability given the object's pixels and the choices so far.

Acceptance ratio:

    R = w(new row) / w(old row),  where w = ∏_k [P(not owning k) + Σ_r P(owning k at r) Λ_kr]

Λ_kr is the tempered likelihood ratio from adding feature k at placement r to the row's choices before k. A proposal
that leaves the row as it was is counted as rejected.
"""

import numpy as np

from thali.model.features.general.rows import draw_placement, is_shared
from thali.model.features.general.state import GeneralState, place
from thali.model.features.shared.draws import NOT_OWNED
from thali.model.features.shared.log_space import log_uniform
from thali.model.jit.decorators import allocating, kernel
from thali.model.jit.random import below, sample


@kernel
def _build_row(
    state: GeneralState, stream: np.ndarray, n: int, features: np.ndarray, row: np.ndarray, replay: bool
) -> float:
    """Give object n each feature in turn. The row's importance weight is the product of the steps' normalisers."""
    for i in range(len(features)):
        place(state, n, features[i], NOT_OWNED)
    log_weight = 0.0
    for i in range(len(features)):
        drawn, log_total = draw_placement(state, stream, n, features[i])
        place(state, n, features[i], row[i] if replay else drawn)
        log_weight += log_total
    return log_weight


@allocating
def rebuild(state: GeneralState, stream: np.ndarray, forward: bool) -> bool:
    n = below(stream, state.scalars.n_objects)
    features = sample(stream, state.scalars.n_features, state.scalars.n_features)
    old, count = np.empty(len(features), np.int64), 0
    for k in features:
        if is_shared(state, n, k):
            features[count], old[count] = k, state.placement[k, n]
            count += 1
    log_old = _build_row(state, stream, n, features[:count], old, True)
    accepted, moved = log_uniform(stream) < _build_row(state, stream, n, features[:count], old, False) - log_old, False
    for i in range(count):
        if not accepted:
            place(state, n, features[i], old[i])
        moved |= state.placement[features[i], n] != old[i]
    return moved

"""Let one object trade a feature for another, which Gibbs could only do by way of a row that has both or neither.

Proposal: pick an object, and one of its features that other objects own too. Take that away. Then give the object one
of the features that others own and it now lacks, at one shift, with probability in proportion to the prior odds of
that placement times its tempered likelihood ratio. The object owns as many such features as before, so this is a Gibbs
update of which one fills the place.

Acceptance ratio:

    R = 1

A proposal that leaves the row as it was is counted as rejected.
"""

import math

import numpy as np

from thali.model.features.packed.gibbs.rows import is_shared, log_prior_odds
from thali.model.features.packed.placements import gain_at, score_placements
from thali.model.features.packed.state import PackedState, count_shifts, place
from thali.model.features.shared.draws import NOT_OWNED
from thali.model.jit.decorators import kernel
from thali.model.jit.random import HOPELESS, below, chance, log_add, uniform


@kernel
def _weigh_others(
    state: PackedState, stream: np.ndarray, n: int, own: tuple[int, int], floor: float
) -> tuple[float, int, int]:
    """Of the options that weigh more than `floor`, but for the object's own: their log total, and a draw."""
    total, feature, shift = -np.inf, own[0], own[1]
    for k in range(state.scalars.n_features):
        if state.n_owners[k] and state.placement[k, n] == NOT_OWNED:
            log_odds = log_prior_odds(state, k)
            for i in range(score_placements(state, n, k, floor - log_odds, HOPELESS)):
                if k != own[0] or state.found[i] != own[1]:
                    if chance(stream, log_odds + state.scores[i] - total):
                        feature, shift = k, state.found[i]
                    total = log_add(total, log_odds + state.scores[i])
    return total, feature, shift


@kernel
def trade(state: PackedState, stream: np.ndarray, forward: bool) -> bool:
    n, j, held = below(stream, state.scalars.n_objects), 0, 0
    for k in range(state.scalars.n_features):
        if state.placement[k, n] != NOT_OWNED and is_shared(state, n, k):
            held += 1
            j = k if below(stream, held) == 0 else j
    if not held:
        return False
    r, u = state.placement[j, n] + 0, uniform(stream)  # adding 0 widens the shift
    place(state, n, j, NOT_OWNED)
    staying = log_prior_odds(state, j) + gain_at(state, n, j, r, -np.inf)
    needed, moved = staying + math.log((1 - u) / u), False  # what the others must weigh; mostly none comes near
    if (
        _weigh_others(state, stream, n, (j, r), needed - math.log(state.scalars.n_features * count_shifts(state)))[0]
        > -np.inf
    ):
        total, k, shift = _weigh_others(state, stream, n, (j, r), staying - HOPELESS)
        moved = total > needed
        j, r = (k, shift) if moved else (j, r)
    place(state, n, j, r)
    return moved

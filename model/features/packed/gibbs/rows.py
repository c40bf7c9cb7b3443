"""Which of the other objects' features one object owns, and where."""

import math

import numpy as np

from thali.model.features.packed.likelihood import log_gain, score_placements
from thali.model.features.packed.state import PackedState, has_shifts, place
from thali.model.features.shared.bits import overlap
from thali.model.features.shared.draws import NOT_OWNED
from thali.model.features.shared.ibp_prior import odds_in
from thali.model.jit.decorators import inlined, kernel
from thali.model.jit.random import chance, log_add, log_sum, pick, uniform


@inlined
def is_shared(state: PackedState, n: int, k: int) -> bool:
    """Whether an object other than n owns feature k."""
    return state.n_owners[k] > (state.placement[k, n] != NOT_OWNED)


@inlined
def log_prior_odds(state: PackedState, k: int) -> float:
    """The prior odds of each one shift against not owning, for an object that doesn't own k."""
    return math.log(odds_in(state, state.n_owners[k], state.scalars.n_objects - 1) / len(state.scores))


@inlined
def log_prior_not_owned(state: PackedState, k: int) -> float:
    return -math.log1p(odds_in(state, state.n_owners[k], state.scalars.n_objects - 1))


@inlined
def _draw_placement(state: PackedState, stream: np.ndarray, k: int, log_total: float) -> int:
    if log_total > -np.inf and chance(stream, log_prior_odds(state, k) + log_total):
        return pick(stream, state.scores, log_total)
    return NOT_OWNED


@kernel
def _remove_placement(state: PackedState, n: int, k: int) -> float:
    """Take feature k from object n, and return what it gained there: a rival beside which most shifts are hopeless."""
    if state.placement[k, n] == NOT_OWNED:
        return 0.0
    image = state.images[k, state.placement[k, n]]
    place(state, n, k, NOT_OWNED)
    on = overlap(image, state.planes[0, n])
    return log_gain(state, n, image, on, state.n_on[k] - on, 0, -np.inf, np.inf)


@inlined
def _redraw_unshifted(state: PackedState, stream: np.ndarray, n: int, k: int) -> None:
    """The uniform is drawn first, so that the gain need only be computed until it is known which side it falls."""
    s = state.scalars
    held, image = int(state.placement[k, n] != NOT_OWNED), state.images[k, 0]
    u, on, others = uniform(stream), overlap(image, state.planes[0, n]), state.n_owners[k] - held
    odds_needed = u / ((1 - u) * odds_in(state, others, s.n_objects - 1))
    ceiling = s.inverse_temperature * ((state.n_on[k] - on) * s.off_gain + on * (state.on_log[1] - state.on_log[0]))
    if not held and ceiling < 0 and odds_needed * (1 - ceiling) > 1:  # exp(x) ≤ 1 / (1 − x) spares most logarithms
        return
    needed = math.log(odds_needed)
    if (log_gain(state, n, image, on, state.n_on[k] - on, held, needed, needed) >= needed) != held:
        place(state, n, k, NOT_OWNED if held else 0)


@kernel
def redraw_row(state: PackedState, stream: np.ndarray, n: int, features: np.ndarray) -> None:
    """Gibbs: for each of these features that others own, draw z_nk with its shift summed out, then the shift."""
    for i in range(len(features)):
        k = features[i]
        if not is_shared(state, n, k):
            continue
        if has_shifts(state):
            rival = _remove_placement(state, n, k)
            score_placements(state, n, k, rival if rival > 0 else 0.0, True)
            place(state, n, k, _draw_placement(state, stream, k, log_sum(state.scores)))
        else:
            _redraw_unshifted(state, stream, n, k)


@kernel
def redraw_shifts(state: PackedState, stream: np.ndarray, n: int, features: np.ndarray) -> None:
    """Gibbs on where object n has each feature that it owns."""
    for i in range(len(features)):
        k = features[i]
        if state.placement[k, n] != NOT_OWNED:
            score_placements(state, n, k, _remove_placement(state, n, k), True)
            place(state, n, k, pick(stream, state.scores, log_sum(state.scores)))


@kernel
def clear_row(state: PackedState, n: int, features: np.ndarray) -> None:
    for i in range(len(features)):
        if state.placement[features[i], n] != NOT_OWNED:
            place(state, n, features[i], NOT_OWNED)


@kernel
def build_row(
    state: PackedState, stream: np.ndarray, n: int, features: np.ndarray, row: np.ndarray, replay: bool
) -> float:
    """Give object n, which has none of these features, each in turn with its probability given those before it.

    The placements are written to `row`, or read from it if `replay`. Returns the log importance weight: the row's prior
    times its gain in likelihood, over the chance of building it. That is the product of the steps' normalisers.
    """
    log_weight = 0.0
    for i in range(len(features)):
        k = features[i]
        score_placements(state, n, k, 0.0, True)
        log_total = log_sum(state.scores)
        log_weight += log_prior_not_owned(state, k) + log_add(0.0, log_prior_odds(state, k) + log_total)
        if not replay:
            row[i] = _draw_placement(state, stream, k, log_total)
        if row[i] != NOT_OWNED:
            place(state, n, k, row[i])
    return log_weight


@kernel
def set_row(state: PackedState, n: int, features: np.ndarray, row: np.ndarray) -> None:
    for i in range(len(features)):
        place(state, n, features[i], row[i])

"""Which of the other objects' features one object owns, and where."""

import math

import numpy as np

from thali.model.features.packed.likelihood import log_gain
from thali.model.features.packed.placements import gain_at, score_placements
from thali.model.features.packed.state import PackedState, count_shifts, has_shifts, place
from thali.model.features.shared.bits import popcount
from thali.model.features.shared.draws import NOT_OWNED
from thali.model.features.shared.ibp_prior import odds_in
from thali.model.jit.decorators import inlined, kernel
from thali.model.jit.random import HOPELESS, chance, log_add, log_sum, logit_bounds, pick, uniform


@inlined
def is_shared(state: PackedState, n: int, k: int) -> bool:
    """Whether an object other than n owns feature k."""
    return state.n_owners[k] > (state.placement[k, n] != NOT_OWNED)


@inlined
def log_prior_odds(state: PackedState, k: int) -> float:
    """The prior odds of each one shift against not owning, for an object that doesn't own k."""
    return state.log_odds[state.n_owners[k]]


@inlined
def log_prior_not_owned(state: PackedState, k: int) -> float:
    return -math.log1p(odds_in(state, state.n_owners[k], state.scalars.n_objects - 1))


@inlined
def _draw_found(state: PackedState, stream: np.ndarray, count: int, log_total: float) -> int:
    return state.found[pick(stream, state.scores[:count], log_total)]


@inlined
def _draw_placement(state: PackedState, stream: np.ndarray, k: int, count: int, log_total: float) -> int:
    if count and chance(stream, log_prior_odds(state, k) + log_total):
        return _draw_found(state, stream, count, log_total)
    return NOT_OWNED


@kernel
def _redraw_shifted(state: PackedState, stream: np.ndarray, n: int, k: int, may_drop: bool) -> None:
    """A uniform first says how much the other options must weigh for the object to leave its own.

    Mostly it is soon clear that they weigh less, since no shift comes near that. Only otherwise are they all weighed.
    """
    own, u = state.placement[k, n], uniform(stream)
    place(state, n, k, NOT_OWNED)
    absent = -log_prior_odds(state, k) if may_drop else -np.inf  # what not owning weighs, beside the shifts' gains
    staying = absent if own == NOT_OWNED else gain_at(state, n, k, own, -np.inf)
    needed, drawn = staying + math.log((1 - u) / u), own
    floor, absent = needed - math.log(count_shifts(state)), -np.inf if own == NOT_OWNED else absent
    count = score_placements(state, n, k, floor, HOPELESS)
    if absent > floor or count > 1 or (count and state.found[0] != own):
        count = score_placements(state, n, k, staying - HOPELESS, HOPELESS)
        for i in range(count):
            state.scores[i] = -np.inf if state.found[i] == own else state.scores[i]
        log_total = log_sum(state.scores[:count])
        if log_add(log_total, absent) > needed:
            drawn = _draw_found(state, stream, count, log_total) if chance(stream, log_total - absent) else NOT_OWNED
    place(state, n, k, drawn)


@inlined
def _is_settled(state: PackedState, n: int, k: int, decisive: float) -> bool:
    """Whether the pixels alone, by `decisive` nats, keep object n as it is with the unshifted feature k."""
    s, image, held = state.scalars, state.images[k], int(state.placement[k, n] != NOT_OWNED)
    not_off, lower, upper, off, needing = state.not_off[n], state.planes[held, n], state.planes[held + 1, n], 0, 0
    for w in range(len(image)):
        off += popcount(image[w] & ~not_off[w])
        needing += popcount(image[w] & (lower[w] ^ upper[w]))
    least = off * s.off_gain + needing * (state.on_log[1] - state.on_log[0])
    most = least + (state.n_on[k] - off - needing) * (state.on_log[2] - state.on_log[1])
    return s.inverse_temperature * (held * least - (1 - held) * most) > decisive


@kernel
def is_row_settled(state: PackedState, n: int, decisive: float) -> bool:
    """Whether `redraw_row` would surely change nothing. `decisive` is HOPELESS plus the greatest log prior odds."""
    if has_shifts(state):
        return False
    k = 0
    while k < state.scalars.n_features and _is_settled(state, n, k, decisive):
        k += 1
    return k == state.scalars.n_features


@inlined
def _redraw_unshifted(state: PackedState, stream: np.ndarray, n: int, k: int) -> None:
    """The uniform is drawn first, so that the gain need only be computed until it is known which side it falls."""
    held, u = int(state.placement[k, n] != NOT_OWNED), uniform(stream)
    prior, (low, high) = state.log_odds[state.n_owners[k] - held], logit_bounds(u)
    log_odds = prior + log_gain(state, n, state.images[k], held, low - prior, high - prior)
    if (log_odds >= low and (log_odds >= high or log_odds > math.log(u / (1 - u)))) != held:
        place(state, n, k, NOT_OWNED if held else 0)


@kernel
def redraw_row(state: PackedState, stream: np.ndarray, n: int, features: np.ndarray) -> None:
    """Gibbs: for each of these features that others own, draw z_nk and its shift together."""
    for i in range(len(features)):
        if not is_shared(state, n, features[i]):
            continue
        if has_shifts(state):
            _redraw_shifted(state, stream, n, features[i], True)
        else:
            _redraw_unshifted(state, stream, n, features[i])


@kernel
def redraw_shifts(state: PackedState, stream: np.ndarray, n: int, features: np.ndarray) -> None:
    """Gibbs on where object n has each feature that it owns."""
    for i in range(len(features)):
        if state.placement[features[i], n] != NOT_OWNED:
            _redraw_shifted(state, stream, n, features[i], False)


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
        count = score_placements(state, n, k, -HOPELESS, HOPELESS)
        log_total = log_sum(state.scores[:count])
        log_weight += log_prior_not_owned(state, k) + log_add(0.0, log_prior_odds(state, k) + log_total)
        if not replay:
            row[i] = _draw_placement(state, stream, k, count, log_total)
        if row[i] != NOT_OWNED:
            place(state, n, k, row[i])
    return log_weight


@kernel
def set_row(state: PackedState, n: int, features: np.ndarray, row: np.ndarray) -> None:
    for i in range(len(features)):
        place(state, n, features[i], row[i])

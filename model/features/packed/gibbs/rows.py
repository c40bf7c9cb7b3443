"""Which of the other objects' features one object owns, and where."""

import math

import numpy as np

from thali.model.features.packed.density import odds_of_owning
from thali.model.features.packed.likelihood import log_gain, score_placements
from thali.model.features.packed.state import NOT_OWNED, Buffet, has_shifts, place
from thali.model.features.shared.bits import overlap
from thali.model.jit.decorators import inlined, kernel
from thali.model.jit.random import chance, log_add, log_sum, pick, uniform


@inlined
def is_shared(b: Buffet, n: int, k: int) -> bool:
    """Whether an object other than n owns feature k."""
    return b.n_owners[k] > (b.placement[k, n] != NOT_OWNED)


@inlined
def log_prior_odds(b: Buffet, k: int) -> float:
    """The prior odds of each one shift against not owning, for an object that doesn't own k."""
    return math.log(odds_of_owning(b.s, b.n_owners[k], b.s.n_objects - 1) / len(b.scores))


@inlined
def log_prior_not_owned(b: Buffet, k: int) -> float:
    return -math.log1p(odds_of_owning(b.s, b.n_owners[k], b.s.n_objects - 1))


@inlined
def _draw_placement(b: Buffet, rng: np.ndarray, k: int, log_total: float) -> int:
    if log_total > -np.inf and chance(rng, log_prior_odds(b, k) + log_total):
        return pick(rng, b.scores, log_total)
    return NOT_OWNED


@kernel
def _vacate(b: Buffet, n: int, k: int) -> float:
    """Take feature k from object n, and return what it gained there: a rival beside which most shifts are hopeless."""
    if b.placement[k, n] == NOT_OWNED:
        return 0.0
    image = b.images[k, b.placement[k, n]]
    place(b, n, k, NOT_OWNED)
    on = overlap(image, b.planes[0, n])
    return log_gain(b, n, image, on, b.ink[k] - on, 0, -np.inf, np.inf)


@inlined
def _redraw_unshifted(b: Buffet, rng: np.ndarray, n: int, k: int) -> None:
    """The uniform is drawn first, so that the gain need only be computed until it is known which side it falls."""
    held, image = int(b.placement[k, n] != NOT_OWNED), b.images[k, 0]
    u, on, others = uniform(rng), overlap(image, b.planes[0, n]), b.n_owners[k] - held
    odds_needed = u / ((1 - u) * odds_of_owning(b.s, others, b.s.n_objects - 1))
    ceiling = b.s.beta * ((b.ink[k] - on) * b.s.off_gain + on * (b.on_log[1] - b.on_log[0]))
    if not held and ceiling < 0 and odds_needed * (1 - ceiling) > 1:  # exp(x) ≤ 1 / (1 − x) spares most logarithms
        return
    needed = math.log(odds_needed)
    if (log_gain(b, n, image, on, b.ink[k] - on, held, needed, needed) >= needed) != held:
        place(b, n, k, NOT_OWNED if held else 0)


@kernel
def redraw_row(b: Buffet, rng: np.ndarray, n: int, features: np.ndarray) -> None:
    """Gibbs: for each of these features that others own, draw z_nk with its shift summed out, then the shift."""
    for i in range(len(features)):
        k = features[i]
        if not is_shared(b, n, k):
            continue
        if has_shifts(b):
            rival = _vacate(b, n, k)
            score_placements(b, n, k, rival if rival > 0 else 0.0, True)
            place(b, n, k, _draw_placement(b, rng, k, log_sum(b.scores)))
        else:
            _redraw_unshifted(b, rng, n, k)


@kernel
def redraw_shifts(b: Buffet, rng: np.ndarray, n: int, features: np.ndarray) -> None:
    """Gibbs on where object n has each feature that it owns."""
    for i in range(len(features)):
        k = features[i]
        if b.placement[k, n] != NOT_OWNED:
            score_placements(b, n, k, _vacate(b, n, k), True)
            place(b, n, k, pick(rng, b.scores, log_sum(b.scores)))


@kernel
def clear_row(b: Buffet, n: int, features: np.ndarray) -> None:
    for i in range(len(features)):
        if b.placement[features[i], n] != NOT_OWNED:
            place(b, n, features[i], NOT_OWNED)


@kernel
def build_row(b: Buffet, rng: np.ndarray, n: int, features: np.ndarray, row: np.ndarray, follow: bool) -> float:
    """Give object n, which has none of these features, each in turn with its probability given those before it.

    The placements are written to `row`, or read from it if `follow`. Returns the log importance weight: the row's prior
    times its gain in likelihood, over the chance of building it. That is the product of the steps' normalisers.
    """
    log_weight = 0.0
    for i in range(len(features)):
        k = features[i]
        score_placements(b, n, k, 0.0, True)
        log_total = log_sum(b.scores)
        log_weight += log_prior_not_owned(b, k) + log_add(0.0, log_prior_odds(b, k) + log_total)
        if not follow:
            row[i] = _draw_placement(b, rng, k, log_total)
        if row[i] != NOT_OWNED:
            place(b, n, k, row[i])
    return log_weight


@kernel
def set_row(b: Buffet, n: int, features: np.ndarray, row: np.ndarray) -> None:
    for i in range(len(features)):
        place(b, n, features[i], row[i])

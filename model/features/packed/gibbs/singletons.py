"""The features that one object alone owns: their number with the images summed out, then the images."""

import math

import numpy as np

from thali.model.features.packed.likelihood import count_covered
from thali.model.features.packed.shifts import Torus
from thali.model.features.packed.state import PackedState, blank_slot, drop_unowned, index_image, place
from thali.model.features.shared.bits import is_on, toggle
from thali.model.features.shared.draws import NOT_OWNED
from thali.model.features.shared.log_space import log_complement
from thali.model.jit.decorators import kernel
from thali.model.jit.random import HOPELESS, chance, log_add


@kernel
def _log_on(state: PackedState, c: int, unseen: int) -> float:
    """log E[P(on | c + a)^(1 / T)], where a ~ Binomial(unseen, θ) of the unseen images have the pixel."""
    s = state.scalars
    if unseen == 0:
        return s.inverse_temperature * state.on_log[c]
    if s.inverse_temperature == 1:
        return log_complement(s.off_log + c * s.off_gain + unseen * math.log1p(-s.lam * s.theta))
    total, log_binomial = -np.inf, unseen * math.log1p(-s.theta)
    for a in range(unseen + 1):
        total = log_add(total, log_binomial + s.inverse_temperature * log_complement(s.off_log + (c + a) * s.off_gain))
        log_binomial += math.log((unseen - a) * s.theta / ((a + 1) * (1 - s.theta)))
    return total


@kernel
def _draw_count(state: PackedState, stream: np.ndarray, n: int) -> int:
    """j with probability ∝ Poisson(j; rate) P(x_n | j new features), taken from a running total so j has no cap."""
    s = state.scalars
    rate = s.alpha * s.singleton_rate
    off_gain = s.inverse_temperature * s.off_gain
    spared = (s.n_pixels - count_covered(state, n, 0)) * math.log1p(s.theta * math.expm1(off_gain))
    chosen, total, j, bound = 0, -np.inf, 0, 0.0  # bound leaves out the pixels that are on, whose terms are negative
    while j <= rate or bound > total - HOPELESS:
        score, above = bound, 0
        for c in range(state.depth[n], -1, -1):
            at_least = count_covered(state, n, c)
            score += (at_least - above) * _log_on(state, c, j)
            above = at_least
        if j and chance(stream, score - total):
            chosen = j
        total = log_add(total, score)
        j += 1
        bound += math.log(rate / j) + spared
    return chosen


@kernel
def add_singletons(state: PackedState, torus: Torus, stream: np.ndarray, n: int, count: int) -> None:
    """Give object n this many new features. Each image is drawn with the later ones summed out."""
    s = state.scalars
    prior, off_gain = math.log(s.theta / (1 - s.theta)), s.inverse_temperature * s.off_gain
    for later in range(count - 1, -1, -1):
        k = s.n_features
        blank_slot(state, k)
        for c in range(-1, state.depth[n] + 1):  # −1 stands for the pixels that are off
            gain = off_gain if c < 0 else _log_on(state, c + 1, later) - _log_on(state, c, later)
            for d in range(s.n_pixels):
                at_level = (c < 0 or is_on(state.planes[c, n], d)) and not is_on(state.planes[c + 1, n], d)
                if at_level and chance(stream, prior + gain):
                    toggle(state.images[k, 0], d)
        index_image(state, torus, k)
        s.n_features += 1
        place(state, n, k, 0)


@kernel
def redraw_singletons(state: PackedState, torus: Torus, stream: np.ndarray, n: int) -> None:
    for k in range(state.scalars.n_features):
        if state.n_owners[k] == 1 and state.placement[k, n] != NOT_OWNED:
            place(state, n, k, NOT_OWNED)
    drop_unowned(state)
    add_singletons(state, torus, stream, n, _draw_count(state, stream, n))

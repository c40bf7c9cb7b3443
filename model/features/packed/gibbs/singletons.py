"""The features that one object alone owns: their number with the images summed out, then the images."""

import math
from typing import NamedTuple

import numpy as np

from thali.model.features.packed.likelihood import count_bare, count_covered, count_off, log_on_pixels
from thali.model.features.packed.state import PackedState, blank_slot, drop_unowned, index_image, place
from thali.model.features.shared.bits import ONE
from thali.model.features.shared.draws import NOT_OWNED
from thali.model.features.shared.log_space import log_complement
from thali.model.jit.decorators import inlined, kernel
from thali.model.jit.random import HOPELESS, chance, log_add, uniform

_ALL = ~np.uint64(0)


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


@inlined
def _log_spared(state: PackedState) -> float:
    """The log of what one new feature does to the tempered likelihood of a pixel that is off."""
    s = state.scalars
    return math.log1p(s.theta * math.expm1(s.inverse_temperature * s.off_gain))


class FirstFeature(NamedTuple):
    """The log odds of one new feature against none: the prior's, and what each kind of pixel adds at most."""

    prior: float
    off: float
    bare: float
    covered: float


@kernel
def weigh_first_feature(state: PackedState) -> FirstFeature:
    return FirstFeature(
        math.log(state.scalars.alpha * state.scalars.singleton_rate),
        _log_spared(state),
        _log_on(state, 0, 1) - _log_on(state, 0, 0),
        _log_on(state, 1, 1) - _log_on(state, 1, 0),
    )


@kernel
def _draw_count(state: PackedState, stream: np.ndarray, n: int, first: FirstFeature) -> int:
    """j with probability ∝ Poisson(j; rate) P(x_n | j new features), taken from a running total so j has no cap.

    Each further feature gains less, so the chance of any is at most the odds of the first. That is mostly enough.
    """
    rate, spared = state.scalars.alpha * state.scalars.singleton_rate, count_off(state, n) * first.off
    most = first.prior + spared + count_bare(state, n) * first.bare + count_covered(state, n, 1) * first.covered
    u = uniform(stream) if most > -HOPELESS else np.inf
    if most < 0 and (most < -HOPELESS or u > math.exp(most)):
        return 0
    none = state.scalars.inverse_temperature * log_on_pixels(state, n)
    chosen, some, j, bound = 0, -np.inf, 1, first.prior + spared  # bound leaves out the pixels that are on
    while j <= rate or bound > max(none, some) - HOPELESS:
        score, above = bound, 0
        for c in range(state.depth[n], -1, -1):
            at_least = count_covered(state, n, c)
            score += (at_least - above) * _log_on(state, c, j)
            above = at_least
        if j == 1 or chance(stream, score - some):
            chosen = j
        some = log_add(some, score)
        j += 1
        bound += math.log(rate / j) + spared
    return chosen if u * (1 + math.exp(none - some)) < 1 else 0


@inlined
def _some_of(stream: np.ndarray, word: np.uint64, share: float) -> np.uint64:
    """Each of the word's bits with this probability."""
    kept = word
    while word:
        rest = word & (word - ONE)
        kept ^= (word ^ rest) * np.uint64(uniform(stream) > share)
        word = rest
    return kept


@kernel
def add_singletons(state: PackedState, stream: np.ndarray, n: int, count: int) -> None:
    """Give object n this many new features. Each image is drawn with the later ones summed out."""
    s = state.scalars
    against, not_off = (1 - s.theta) / s.theta, state.not_off[n]
    for later in range(count - 1, -1, -1):
        k = s.n_features
        blank_slot(state, k)
        image, if_off = state.images[k], 1 / (1 + against * math.exp(-s.inverse_temperature * s.off_gain))
        for w in range(len(image)):
            off = ~not_off[w] & _ALL >> max(64 * (w + 1) - s.n_pixels, 0)
            image[w] = _some_of(stream, off, if_off) | _some_of(stream, not_off[w] ^ state.planes[0, n, w], s.theta)
        for c in range(state.depth[n] + 1):
            if_on = 1 / (1 + against * math.exp(_log_on(state, c, later) - _log_on(state, c + 1, later)))
            for w in range(len(image)):
                image[w] |= _some_of(stream, state.planes[c, n, w] ^ state.planes[c + 1, n, w], if_on)
        index_image(state, k)
        s.n_features += 1
        place(state, n, k, 0)


@kernel
def redraw_singletons(state: PackedState, stream: np.ndarray, n: int, first: FirstFeature) -> None:
    had = False
    for k in range(state.scalars.n_features):
        if state.n_owners[k] == 1 and state.placement[k, n] != NOT_OWNED:
            place(state, n, k, NOT_OWNED)
            had = True
    if had:
        drop_unowned(state)
    add_singletons(state, stream, n, _draw_count(state, stream, n, first))

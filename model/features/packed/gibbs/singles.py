"""The features that one object alone owns: their number with the images summed out, then the images."""

import math

import numpy as np

from thali.model.features.packed.likelihood import count_covered, log_complement
from thali.model.features.packed.shifts import Torus
from thali.model.features.packed.state import NOT_OWNED, Buffet, blank_slot, drop_unowned, index_image, place
from thali.model.features.shared.bits import is_on, toggle
from thali.model.jit.decorators import inlined, kernel
from thali.model.jit.random import HOPELESS, chance, log_add


@inlined
def log_poisson(j: int, rate: float) -> float:
    return j * math.log(rate) - rate - math.lgamma(j + 1.0)


@kernel
def _log_on(b: Buffet, c: int, unseen: int) -> float:
    """log E[P(on | c + a)^β], where a ~ Binomial(unseen, θ) of the unseen images have the pixel."""
    s = b.s
    if unseen == 0:
        return s.beta * b.on_log[c]
    if s.beta == 1:
        return log_complement(s.off_log + c * s.off_gain + unseen * math.log1p(-s.lam * s.theta))
    total, log_binomial = -np.inf, unseen * math.log1p(-s.theta)
    for a in range(unseen + 1):
        total = log_add(total, log_binomial + s.beta * log_complement(s.off_log + (c + a) * s.off_gain))
        log_binomial += math.log((unseen - a) * s.theta / ((a + 1) * (1 - s.theta)))
    return total


@kernel
def _draw_count(b: Buffet, rng: np.ndarray, n: int) -> int:
    """j with probability ∝ Poisson(j; α fresh) P(x_n | j new features), taken from a running total so j has no cap."""
    s = b.s
    rate = s.alpha * s.fresh
    spared = (s.n_pixels - count_covered(b, n, 0)) * math.log1p(s.theta * math.expm1(s.beta * s.off_gain))
    chosen, total, j, bound = 0, -np.inf, 0, 0.0  # bound leaves out the pixels that are on, whose terms are negative
    while j <= rate or bound > total - HOPELESS:
        score, above = bound, 0
        for c in range(b.depth[n], -1, -1):
            at_least = count_covered(b, n, c)
            score += (at_least - above) * _log_on(b, c, j)
            above = at_least
        if j and chance(rng, score - total):
            chosen = j
        total = log_add(total, score)
        j += 1
        bound += math.log(rate / j) + spared
    return chosen


@kernel
def add_singles(b: Buffet, torus: Torus, rng: np.ndarray, n: int, count: int) -> None:
    """Give object n this many new features. Each image is drawn with the later ones summed out."""
    s = b.s
    prior = math.log(s.theta / (1 - s.theta))
    for later in range(count - 1, -1, -1):
        k = s.n_features
        blank_slot(b, k)
        for c in range(-1, b.depth[n] + 1):  # −1 stands for the pixels that are off
            gain = s.beta * s.off_gain if c < 0 else _log_on(b, c + 1, later) - _log_on(b, c, later)
            for d in range(s.n_pixels):
                at_level = (c < 0 or is_on(b.planes[c, n], d)) and not is_on(b.planes[c + 1, n], d)
                if at_level and chance(rng, prior + gain):
                    toggle(b.images[k, 0], d)
        index_image(b, torus, k)
        s.n_features += 1
        place(b, n, k, 0)


@kernel
def redraw_singles(b: Buffet, torus: Torus, rng: np.ndarray, n: int) -> None:
    for k in range(b.s.n_features):
        if b.n_owners[k] == 1 and b.placement[k, n] != NOT_OWNED:
            place(b, n, k, NOT_OWNED)
    drop_unowned(b)
    add_singles(b, torus, rng, n, _draw_count(b, rng, n))

"""The noisy-OR likelihood, P(pixel off | cover c) = (1 − ε)(1 − λ)^c, counted on bit planes."""

import math

import numpy as np

from thali.model.compiled import inlined, kernel
from thali.model.features.bits import overlap
from thali.model.features.buffet import Buffet
from thali.model.stream import HOPELESS


@inlined
def log_complement(log_p: float) -> float:
    """log(1 − p)."""
    return math.log(-math.expm1(log_p)) if log_p > -HOPELESS else 0.0


@kernel
def set_noise(b: Buffet, unseen: int, levels: int) -> None:
    """Tabulate the likelihood for covers below `levels`.

    `unseen` further features are summed out, each of which spares a pixel with probability 1 − λθ.
    """
    s = b.s
    s.off_gain = math.log1p(-s.lam)
    s.off_log = math.log1p(-s.epsilon) + unseen * math.log1p(-s.lam * s.theta)
    for c in range(levels):
        b.on_log[c] = log_complement(s.off_log + c * s.off_gain)


@inlined
def reset_noise(b: Buffet) -> None:
    set_noise(b, 0, len(b.on_log))


@inlined
def count_covered(b: Buffet, n: int, c: int) -> int:
    """Pixels of object n that are on and covered at least c times."""
    return overlap(b.planes[c, n], b.planes[c, n])


@kernel
def log_on_pixels(b: Buffet, n: int) -> float:
    total, above = 0.0, 0
    for c in range(b.depth[n], -1, -1):
        at_least = count_covered(b, n, c)
        total += (at_least - above) * b.on_log[c]
        above = at_least
    return total


@kernel
def log_off_pixels(b: Buffet, n: int) -> float:
    return (b.s.n_pixels - count_covered(b, n, 0)) * b.s.off_log + b.spill[n] * b.s.off_gain


@inlined
def log_object(b: Buffet, n: int) -> float:
    """log P(x_n | its features), untempered."""
    return log_on_pixels(b, n) + log_off_pixels(b, n)


@kernel
def log_likelihood(b: Buffet) -> float:
    total = 0.0
    for n in range(b.s.n_objects):
        total += log_object(b, n)
    return total


@inlined
def score_placements(b: Buffet, n: int, k: int, rival: float, against_best: bool) -> None:
    """Fill b.scores[r] with the tempered gain in log likelihood from adding feature k to object n at shift r.

    A shift that is hopeless beside `rival`, or beside an earlier shift if `against_best`, gets −inf. Most are, and one
    or two popcounts show it, because a pixel gains less the more it is covered already.
    """
    s, data = b.s, b.planes[0, n]
    most = b.on_log[1] - b.on_log[0]
    for r in range(len(b.scores)):
        image = b.images[k, r]
        left = overlap(image, data)
        gain = (b.ink[k] - left) * s.off_gain
        c, step = 0, most
        while left and s.beta * (gain + left * step) > rival - HOPELESS:
            higher = overlap(image, b.planes[c + 1, n])
            gain += (left - higher) * step
            left = higher
            c += 1
            step = b.on_log[c + 1] - b.on_log[c]
        b.scores[r] = s.beta * gain if left == 0 and s.beta * gain > rival - HOPELESS else -np.inf
        if against_best and b.scores[r] > rival:
            rival = b.scores[r]

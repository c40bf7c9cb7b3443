"""The noisy-OR likelihood, P(pixel off | cover c) = (1 − ε)(1 − λ)^c, counted on bit planes."""

import math

import numpy as np

from thali.model.features.packed.state import Buffet
from thali.model.features.shared.bits import count_outside, overlap
from thali.model.jit.decorators import inlined, kernel
from thali.model.jit.random import HOPELESS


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
def log_gain(b: Buffet, n: int, image: np.ndarray, on: int, off: int, held: int, low: float, high: float) -> float:
    """The tempered gain in log likelihood from an image that covers so many on and off pixels of object n.

    `held` is 1 if the image is in the object's cover already. A gain outside (low, high) is only known to be so.
    """
    beta, on_log = b.s.beta, b.on_log
    gain, c, step = beta * off * b.s.off_gain, 0, beta * (on_log[1] - on_log[0])
    while on and gain < high and gain + on * step > low:
        c += 1
        higher = overlap(image, b.planes[c + held, n])
        gain += (on - higher) * step
        on, step = higher, beta * (on_log[c + 1] - on_log[c])
    return gain


@kernel
def score_placements(b: Buffet, n: int, k: int, rival: float, against_best: bool) -> None:
    """Fill b.scores[r] with the tempered gain in log likelihood from adding feature k to object n at shift r.

    A shift that is hopeless beside `rival`, or beside an earlier shift if `against_best`, gets −inf. Most are, and
    their first few words show it, because a pixel gains less the more it is covered already.
    """
    s, data, table, scores, ink = b.s, b.planes[0, n], b.images[k], b.scores, b.ink[k]
    most, second = b.on_log[1] - b.on_log[0], b.on_log[2] - b.on_log[1]
    bare = count_covered(b, n, 0) - count_covered(b, n, 1) if len(scores) > 1 else ink
    ceiling = s.beta * (ink * second + (bare if bare < ink else ink) * (most - second))
    most_spilled = (ceiling - rival + HOPELESS) / (-s.beta * s.off_gain)
    for r in range(len(scores)):
        spilled = count_outside(table[r], data, ink if most_spilled > ink else int(most_spilled))
        scores[r] = -np.inf
        if spilled <= most_spilled:
            gain = log_gain(b, n, table[r], ink - spilled, spilled, 0, rival - HOPELESS, np.inf)
            if gain > rival - HOPELESS:
                scores[r] = gain
            if against_best and gain > rival:
                rival, most_spilled = gain, (ceiling - gain + HOPELESS) / (-s.beta * s.off_gain)

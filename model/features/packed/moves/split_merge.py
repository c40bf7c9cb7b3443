"""Split one feature in two, or merge two, with the images summed out. The set of objects involved stays the same.

A split gives each owner the first feature, the second or both, in one of three ways: all get both; at random, in
proportions that are themselves uniform; or as two pixels picked from the owners are on or off in each. The way is
summed out of q. A split picks one of K features and a merge an ordered pair of K + 1, so

    split: accept with  rate(first) · rate(second) · gain / (rate(whole) · (K + 1) · q),  and a merge with the inverse.

Under shifts, a pair with no common owner also counts the chance that a merge aligns them as the split left them.
"""

import math

import numpy as np

from thali.model.features.packed.likelihood import count_covered
from thali.model.features.packed.moves.pairs import BOTH, FIRST, SECOND, align, is_loose
from thali.model.features.packed.moves.replace import lift_all, luck, try_replacing
from thali.model.features.packed.shifts import Torus, invert, move_pixel
from thali.model.features.packed.state import Buffet
from thali.model.features.packed.tally import Block, block_of
from thali.model.features.shared.bits import is_on, nth_on
from thali.model.jit.decorators import allocating, inlined, kernel
from thali.model.jit.random import below, log_add, sample, uniform

ALL_BOTH, AT_RANDOM, BY_PIXELS = 0.2, 0.2, 0.6
FIDELITY = 0.97


@kernel
def _pick_pixel(b: Buffet, torus: Torus, rng: np.ndarray, whole: Block) -> int:
    """A pixel, in the feature's frame, that is on in some owner."""
    n = below(rng, b.s.n_objects)
    while not whole.owned[n]:
        n = below(rng, b.s.n_objects)
    lit = count_covered(b, n, 0)
    pixel = nth_on(b.planes[0, n], below(rng, lit)) if lit else below(rng, b.s.n_pixels)
    return move_pixel(torus, pixel, invert(torus, whole.shifts[n]))


@inlined
def _chances(b: Buffet, torus: Torus, n: int, r: int, pixels: tuple[int, int]) -> tuple[float, float, float]:
    """For FIRST, SECOND and BOTH: object n follows each pixel with FIDELITY, given that it takes something."""
    p = FIDELITY if is_on(b.planes[0, n], move_pixel(torus, pixels[0], r)) else 1 - FIDELITY
    q = FIDELITY if is_on(b.planes[0, n], move_pixel(torus, pixels[1], r)) else 1 - FIDELITY
    something = p + q - p * q
    return p * (1 - q) / something, q * (1 - p) / something, p * q / something


@kernel
def _draw_split(b: Buffet, torus: Torus, rng: np.ndarray, whole: Block, pair: Block, pixels: tuple[int, int]) -> None:
    way, u, v = uniform(rng), uniform(rng), uniform(rng)
    chances = (0.0, 0.0, 1.0) if way < ALL_BOTH else (u if u < v else v, abs(u - v), 0.0)
    for n in range(b.s.n_objects):
        if whole.owned[n]:
            if way > ALL_BOTH + AT_RANDOM:
                chances = _chances(b, torus, n, whole.shifts[n], pixels)
            u = uniform(rng)
            pair.owned[n] = FIRST if u < chances[0] else SECOND if u < chances[0] + chances[1] else BOTH


@kernel
def _log_split(b: Buffet, torus: Torus, pair: Block, pixels: tuple[int, int]) -> float:
    first = second = both = by_pixels = 0.0
    for n in range(b.s.n_objects):
        if pair.owned[n]:
            first += pair.owned[n] == FIRST
            second += pair.owned[n] == SECOND
            both += pair.owned[n] == BOTH
            by_pixels += math.log(_chances(b, torus, n, pair.shifts[n], pixels)[pair.owned[n] - 1])
    at_random = math.lgamma(first + 1) + math.lgamma(second + 1) + math.lgamma(both + 1)
    at_random += math.log(2) - math.lgamma(first + second + both + 3)
    total = log_add(math.log(AT_RANDOM) + at_random, math.log(BY_PIXELS) + by_pixels)
    return total if first + second else log_add(total, math.log(ALL_BOTH))


@allocating
def split_or_merge(b: Buffet, torus: Torus, rng: np.ndarray, split: bool) -> bool:
    fewer = b.s.n_features if split else b.s.n_features - 1
    if fewer < 1:
        return False
    features = sample(rng, b.s.n_features, 1 if split else 2)
    now = block_of(b, features)
    log_alignment = 0.0 if split else align(b, torus, rng, features, now)
    if math.isnan(log_alignment):
        return False
    other = Block(3 - now.size, np.zeros(b.s.n_objects, np.int64), now.shifts)
    for n in range(b.s.n_objects):
        other.owned[n] = now.owned[n] != 0
    whole, pair = (now, other) if split else (other, now)
    pixels = (_pick_pixel(b, torus, rng, whole), _pick_pixel(b, torus, rng, whole))
    if split:
        _draw_split(b, torus, rng, whole, pair, pixels)
    log_q = _log_split(b, torus, pair, pixels) + math.log(fewer + 1)
    lift_all(b, features)
    log_ratio = -log_q if split else log_q - log_alignment
    return try_replacing(b, torus, rng, features, now, other, luck(rng) + log_ratio, split and is_loose(pair))

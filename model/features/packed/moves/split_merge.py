"""Split one feature in two, or merge two. The set of objects involved stays the same.

Proposal: a split picks one of the K features, and gives each owner the first new feature, the second or both, in one of
three ways: all get both; at random, in proportions that are themselves uniform; or as two pixels picked from the owners
are on or off in each. The way is summed out of q, and the choice of pixels cancels. A merge picks an ordered pair.

Acceptance ratio:

    split:  R = W(pair) / W(whole) × a(pair) / ((K + 1) q(pair | whole))
    merge:  R = W(whole) / W(pair) × K q(pair | whole) / a(pair)

a(pair) is the chance of the offset at which a merge aligns the two (see `proposals.pairs`). It is 1 if there are no
shifts or the two have a common owner.
"""

import math

import numpy as np

from thali.model.features.packed.cover_counts import FeatureBlock, block_of
from thali.model.features.packed.likelihood import count_covered
from thali.model.features.packed.proposals.pairs import BOTH, FIRST, SECOND, align, is_disjoint
from thali.model.features.packed.proposals.replace import remove_all_from_cover, try_replacing
from thali.model.features.packed.shifts import invert, move_pixel
from thali.model.features.packed.state import PackedState
from thali.model.features.shared.bits import is_on, nth_on
from thali.model.features.shared.log_space import log_uniform
from thali.model.jit.decorators import allocating, inlined, kernel
from thali.model.jit.random import below, log_add, sample, uniform

ALL_BOTH, AT_RANDOM, BY_PIXELS = 0.2, 0.2, 0.6
FIDELITY = 0.97


@kernel
def _pick_pixel(state: PackedState, stream: np.ndarray, whole: FeatureBlock) -> int:
    """A pixel, in the feature's frame, that is on in some owner."""
    n = below(stream, state.scalars.n_objects)
    while not whole.owned[n]:
        n = below(stream, state.scalars.n_objects)
    lit = count_covered(state, n, 0)
    pixel = nth_on(state.planes[0, n], below(stream, lit)) if lit else below(stream, state.scalars.n_pixels)
    return move_pixel(state.torus, pixel, invert(state.torus, whole.shifts[n]))


@inlined
def _chances(state: PackedState, n: int, r: int, pixels: tuple[int, int]) -> tuple[float, float, float]:
    """For FIRST, SECOND and BOTH: object n follows each pixel with FIDELITY, given that it takes something."""
    p = FIDELITY if is_on(state.planes[0, n], move_pixel(state.torus, pixels[0], r)) else 1 - FIDELITY
    q = FIDELITY if is_on(state.planes[0, n], move_pixel(state.torus, pixels[1], r)) else 1 - FIDELITY
    something = p + q - p * q
    return p * (1 - q) / something, q * (1 - p) / something, p * q / something


@kernel
def _draw_split(
    state: PackedState,
    stream: np.ndarray,
    whole: FeatureBlock,
    pair: FeatureBlock,
    pixels: tuple[int, int],
) -> None:
    way, u, v = uniform(stream), uniform(stream), uniform(stream)
    chances = (0.0, 0.0, 1.0) if way < ALL_BOTH else (u if u < v else v, abs(u - v), 0.0)
    for n in range(state.scalars.n_objects):
        if whole.owned[n]:
            if way > ALL_BOTH + AT_RANDOM:
                chances = _chances(state, n, whole.shifts[n], pixels)
            u = uniform(stream)
            pair.owned[n] = FIRST if u < chances[0] else SECOND if u < chances[0] + chances[1] else BOTH


@kernel
def _log_split(state: PackedState, pair: FeatureBlock, pixels: tuple[int, int]) -> float:
    first = second = both = by_pixels = 0.0
    for n in range(state.scalars.n_objects):
        if pair.owned[n]:
            first += pair.owned[n] == FIRST
            second += pair.owned[n] == SECOND
            both += pair.owned[n] == BOTH
            by_pixels += math.log(_chances(state, n, pair.shifts[n], pixels)[pair.owned[n] - 1])
    at_random = math.lgamma(first + 1) + math.lgamma(second + 1) + math.lgamma(both + 1)
    at_random += math.log(2) - math.lgamma(first + second + both + 3)
    total = log_add(math.log(AT_RANDOM) + at_random, math.log(BY_PIXELS) + by_pixels)
    return total if first + second else log_add(total, math.log(ALL_BOTH))


@allocating
def split_merge(state: PackedState, stream: np.ndarray, split: bool) -> bool:
    fewer = state.scalars.n_features if split else state.scalars.n_features - 1
    if fewer < 1:
        return False
    features = sample(stream, state.scalars.n_features, 1 if split else 2)
    now = block_of(state, features)
    log_alignment = 0.0 if split else align(state, stream, features, now)
    if math.isnan(log_alignment):
        return False
    other = FeatureBlock(3 - now.size, np.zeros(state.scalars.n_objects, np.int64), now.shifts)
    for n in range(state.scalars.n_objects):
        other.owned[n] = now.owned[n] != 0
    whole, pair = (now, other) if split else (other, now)
    pixels = (_pick_pixel(state, stream, whole), _pick_pixel(state, stream, whole))
    if split:
        _draw_split(state, stream, whole, pair, pixels)
    log_q = _log_split(state, pair, pixels) + math.log(fewer + 1)
    remove_all_from_cover(state, features)
    log_ratio = -log_q if split else log_q - log_alignment
    margin = log_ratio - log_uniform(stream)
    return try_replacing(state, stream, features, now, other, margin, split and is_disjoint(pair))

"""The noisy-OR likelihood, P(pixel off | cover c) = (1 − ε)(1 − λ)^c, counted on bit planes."""

import math

import numpy as np

from thali.model.features.packed.state import PackedState
from thali.model.features.shared.bits import count_outside, overlap
from thali.model.features.shared.log_space import log_complement
from thali.model.jit.decorators import inlined, kernel
from thali.model.jit.random import HOPELESS


@kernel
def set_noise(state: PackedState, unseen: int, levels: int) -> None:
    """Tabulate the likelihood for covers below `levels`.

    `unseen` further features are summed out, each of which spares a pixel with probability 1 − λθ.
    """
    s = state.scalars
    s.off_gain = math.log1p(-s.lam)
    s.off_log = math.log1p(-s.epsilon) + unseen * math.log1p(-s.lam * s.theta)
    for c in range(levels):
        state.on_log[c] = log_complement(s.off_log + c * s.off_gain)


@inlined
def reset_noise(state: PackedState) -> None:
    set_noise(state, 0, len(state.on_log))


@inlined
def count_covered(state: PackedState, n: int, c: int) -> int:
    """Pixels of object n that are on and covered at least c times."""
    return overlap(state.planes[c, n], state.planes[c, n])


@kernel
def log_on_pixels(state: PackedState, n: int) -> float:
    total, above = 0.0, 0
    for c in range(state.depth[n], -1, -1):
        at_least = count_covered(state, n, c)
        total += (at_least - above) * state.on_log[c]
        above = at_least
    return total


@kernel
def log_off_pixels(state: PackedState, n: int) -> float:
    s = state.scalars
    return (s.n_pixels - count_covered(state, n, 0)) * s.off_log + state.off_cover[n] * s.off_gain


@inlined
def log_object(state: PackedState, n: int) -> float:
    """log P(x_n | its features), untempered."""
    return log_on_pixels(state, n) + log_off_pixels(state, n)


@kernel
def log_likelihood(state: PackedState) -> float:
    total = 0.0
    for n in range(state.scalars.n_objects):
        total += log_object(state, n)
    return total


@inlined
def log_gain(
    state: PackedState, n: int, image: np.ndarray, on: int, off: int, held: int, low: float, high: float
) -> float:
    """The tempered gain in log likelihood from an image that covers so many on and off pixels of object n.

    `held` is 1 if the image is in the object's cover already. A gain outside (low, high) is only known to be so.
    """
    inverse_temperature, on_log = state.scalars.inverse_temperature, state.on_log
    gain, c, step = inverse_temperature * off * state.scalars.off_gain, 0, inverse_temperature * (on_log[1] - on_log[0])
    while on and gain < high and gain + on * step > low:
        c += 1
        higher = overlap(image, state.planes[c + held, n])
        gain += (on - higher) * step
        on, step = higher, inverse_temperature * (on_log[c + 1] - on_log[c])
    return gain


@kernel
def score_placements(state: PackedState, n: int, k: int, rival: float, against_best: bool) -> None:
    """Fill state.scores[r] with the tempered gain in log likelihood from adding feature k to object n at shift r.

    A shift that is hopeless beside `rival`, or beside an earlier shift if `against_best`, gets −inf. Most are, and
    their first few words show it, because a pixel gains less the more it is covered already.
    """
    s, data, table, scores, n_on = state.scalars, state.planes[0, n], state.images[k], state.scores, state.n_on[k]
    most, second = state.on_log[1] - state.on_log[0], state.on_log[2] - state.on_log[1]
    bare = count_covered(state, n, 0) - count_covered(state, n, 1) if len(scores) > 1 else n_on
    ceiling = s.inverse_temperature * (n_on * second + (bare if bare < n_on else n_on) * (most - second))
    most_off = (ceiling - rival + HOPELESS) / (-s.inverse_temperature * s.off_gain)
    for r in range(len(scores)):
        n_off = count_outside(table[r], data, n_on if most_off > n_on else int(most_off))
        scores[r] = -np.inf
        if n_off <= most_off:
            gain = log_gain(state, n, table[r], n_on - n_off, n_off, 0, rival - HOPELESS, np.inf)
            if gain > rival - HOPELESS:
                scores[r] = gain
            if against_best and gain > rival:
                rival, most_off = gain, (ceiling - gain + HOPELESS) / (-s.inverse_temperature * s.off_gain)

"""The noisy-OR likelihood, P(pixel off | cover c) = (1 − ε)(1 − λ)^c, counted on bit planes."""

import math

import numpy as np

from thali.model.features.packed.state import PackedState
from thali.model.features.shared.bits import count_outside, overlap
from thali.model.features.shared.log_space import log_complement
from thali.model.jit.decorators import inlined, kernel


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


@inlined
def count_bare(state: PackedState, n: int) -> int:
    """Pixels of object n that are on and not covered."""
    return count_outside(state.planes[0, n], state.planes[1, n])


@inlined
def count_off(state: PackedState, n: int) -> int:
    return state.scalars.n_pixels - overlap(state.not_off[n], state.not_off[n])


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
    return count_off(state, n) * s.off_log + state.off_cover[n] * s.off_gain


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
def log_gain(state: PackedState, n: int, image: np.ndarray, held: int, low: float, high: float) -> float:
    """The tempered gain in log likelihood from adding an image to object n.

    `held` is 1 if the image is in the object's cover already. A gain outside (low, high) is only known to be so.
    """
    inverse_temperature, on_log = state.scalars.inverse_temperature, state.on_log
    gain, c = inverse_temperature * count_outside(image, state.not_off[n]) * state.scalars.off_gain, 0
    on, step = overlap(image, state.planes[0, n]), inverse_temperature * (on_log[1] - on_log[0])
    while on and gain < high and gain + on * step > low:
        c += 1
        higher = overlap(image, state.planes[c + held, n])
        gain += (on - higher) * step
        on, step = higher, inverse_temperature * (on_log[c + 1] - on_log[c])
    return gain

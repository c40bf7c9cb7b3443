"""Finding the shifts at which a feature fits an object, without trying each.

At most shifts the image lands on too many pixels that are off. Which shifts take one pixel of the image to such a pixel
is itself a shifted copy of the object. So those pixels are counted for 64 shifts at once, with each binary digit of the
counts in one word, and a few pixels usually rule out all 64.
"""

import numpy as np

from thali.model.features.packed.likelihood import count_bare, log_gain
from thali.model.features.packed.shifts import shifted_word
from thali.model.features.packed.state import PackedState, has_shifts, shift_image
from thali.model.features.shared.bits import ONE, lowest_on, popcount
from thali.model.jit.decorators import inlined, kernel


@inlined
def _most_off(state: PackedState, n_on: int, bare: int, floor: float) -> int:
    """How many pixels that are off an image may cover and still gain more than `floor`.

    A pixel gains less the more it is covered already, and only so many are `bare`.
    """
    s = state.scalars
    most, second = state.on_log[1] - state.on_log[0], state.on_log[2] - state.on_log[1]
    if_all_bare = (s.inverse_temperature * n_on * most - floor) / (most - s.off_gain)
    if_few_bare = (s.inverse_temperature * (n_on * second + bare * (most - second)) - floor) / (second - s.off_gain)
    limit = (if_all_bare if if_all_bare < if_few_bare else if_few_bare) / s.inverse_temperature
    return -1 if limit < 0 else int(limit) if limit < n_on else n_on


@inlined
def _landing_off(doubled: np.ndarray, window: np.ndarray, unwrapped: np.ndarray, w: np.uint64) -> np.uint64:
    """The shifts of word w that take a pixel to one that is off. `window` is that of the pixel's way back."""
    return ~shifted_word(doubled, window[0], window[1], unwrapped[window[2], w], w)


@kernel
def _count_off(state: PackedState, n: int, k: int, turn: int, w: int, digits: int, first: int) -> np.uint64:
    """Count from `first` in state.slices, for the shifts of word w. Returns those whose counts have not overflowed.

    It stops when one shift is left. Pixels are taken from both ends of the image, since those differ most.
    """
    slices, alive, doubled = state.slices, state.torus.reach[w], state.doubled_not_off[n]
    listed, turned = state.listed[k], state.torus.turned_pixels[turn]
    back, unwrapped = state.torus.windows_back, state.torus.unwrapped
    for digit in range(digits):
        slices[digit] = np.uint64(-(first >> digit & 1))
    low, high = np.uint64(1), np.uint64(listed[0])
    while low < high and popcount(alive) > 1:
        one = _landing_off(doubled, back[np.uint64(turned[listed[low]])], unwrapped, np.uint64(w))
        other = _landing_off(doubled, back[np.uint64(turned[listed[high]])], unwrapped, np.uint64(w))
        carry = one & other | (one ^ other) & slices[0]
        slices[0] ^= one ^ other
        for digit in range(1, digits):
            slices[digit], carry = slices[digit] ^ carry, slices[digit] & carry
        alive &= ~carry
        low, high = low + ONE, high - ONE
    return alive


@inlined
def _lowest_count(slices: np.ndarray, digits: int, alive: np.uint64) -> tuple[np.uint64, int]:
    """The shifts with the lowest count, and that count."""
    count = 0
    for digit in range(digits - 1, -1, -1):
        zeros = alive & ~slices[digit]
        alive, count = zeros if zeros else alive, 2 * count + (0 if zeros else 1)
    return alive, count


@kernel
def gain_at(state: PackedState, n: int, k: int, r: int, floor: float) -> float:
    """The tempered gain from adding feature k to object n at shift r. One below `floor` is only known to be so."""
    shift_image(state, k, r)
    return log_gain(state, n, state.placed, 0, floor, np.inf)


@kernel
def score_placements(state: PackedState, n: int, k: int, floor: float, margin: float) -> int:
    """List in state.found the shifts at which feature k, added to object n, gains more than `floor`, and count them.

    state.scores gets their tempered gains in log likelihood. Shifts over `margin` behind the best may be left out.
    """
    torus, count = state.torus, 0
    if not has_shifts(state):
        state.found[0], state.scores[0] = 0, gain_at(state, n, k, 0, floor)
        return 1 if state.scores[0] > floor else 0
    bare, shifts = count_bare(state, n), torus.down * torus.across
    limit = _most_off(state, state.n_on[k], bare, floor)
    for turn in range(len(torus.turn_products)):
        for w in range(len(torus.reach) if limit >= 0 else 0):
            digits = 1
            while limit >> digits:
                digits += 1
            first = (1 << digits) - 1 - limit
            alive = _count_off(state, n, k, turn, w, digits, first) if torus.reach[w] else torus.reach[w]
            while alive:
                best, off = _lowest_count(state.slices, digits, alive)
                if off - first > limit:
                    break
                alive ^= best
                while best:
                    pixel, best = 64 * w + lowest_on(best), best & (best - ONE)
                    r = turn * shifts + (
                        pixel if torus.across == torus.width else pixel // (torus.width // torus.across)
                    )
                    gain = gain_at(state, n, k, r, floor)
                    if gain > floor:
                        state.found[count], state.scores[count], count = r, gain, count + 1
                    if gain - margin > floor:
                        floor, limit = gain - margin, _most_off(state, state.n_on[k], bare, gain - margin)
    return count

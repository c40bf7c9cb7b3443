"""What each placement of each feature would do to one item, worked out once.

A placement matters only through its footprint, the item's lit pixels that it covers, and through how many unlit ones it
covers. A footprint has a bit for each lit pixel, and so is a word or two where an image is dozens. Pixels that are off
cost the same whatever else covers them, so that cost joins the placement's prior in one weight.
"""

import math
from typing import NamedTuple

import numpy as np

from thali.model.features.packed.shifts import ACROSS, DOWN, Torus, element, move_pixel
from thali.model.features.shared.bits import copy_into, fill, overlap, toggle
from thali.model.jit.decorators import allocating, inlined, kernel
from thali.model.jit.random import log_add


class Footprints(NamedTuple):
    """Each feature's options, by size. That of size 0 stands for not owning it, and for any placement on no ink."""

    masks: np.ndarray  # (features, options, words)
    log_weights: np.ndarray  # (features, options): the prior, times (1 − λ) for each covered pixel that is off
    starts: np.ndarray  # (features, sizes + 1): the options of size s are those from starts[s] to starts[s + 1] − 1
    log_totals: np.ndarray  # (features, sizes): the sum of the weights of each size


@allocating
def _shifts_by_pixel(torus: Torus) -> np.ndarray:
    """(height, width): the shift that takes the first pixel to each, or −1."""
    shifts = np.full(torus.height * torus.width, -1)
    for shift in range(torus.down * torus.across):
        shifts[move_pixel(torus, 0, shift)] = shift
    return shifts.reshape(torus.height, torus.width)


@kernel
def _mark(
    torus: Torus, shifts: np.ndarray, pixels: np.ndarray, target: int, bit: int, masks: np.ndarray, spared: np.ndarray
) -> None:
    """Note each placement that takes one of a feature's pixels to the target. `bit` is −1 if the target is missing."""
    size, places = shifts.size, torus.places
    to = places[min(target, size - 1)]
    for pixel in pixels:
        if pixel < size and target < size:
            for turn in range(len(torus.turned_pixels)):
                turned = torus.turned_pixels[turn, pixel]
                # A negative index wraps round, as the shift does.
                shift = shifts[to[DOWN] - places[turned, DOWN], to[ACROSS] - places[turned, ACROSS]]
                if shift >= 0:
                    _note(element(torus, turn, 0, 0) + shift, bit, masks, spared)
        elif pixel == target:  # a label bit, which never moves
            for r in range(len(spared)):
                _note(r, bit, masks, spared)


@inlined
def _note(r: int, bit: int, masks: np.ndarray, spared: np.ndarray) -> None:
    spared[r] += 1
    if bit >= 0:
        toggle(masks[r], bit)


@allocating
def find_footprints(
    torus: Torus, images: np.ndarray, chances: np.ndarray, log_spared: float, item: np.ndarray
) -> Footprints:
    """`images` is (features, pixels). `chances` are those of owning each, and `log_spared` is log(1 − λ)."""
    not_off, placements, n_lit = np.flatnonzero(item), len(torus.parts), np.count_nonzero(item == 1)
    words, shifts = n_lit // 64 + 1, _shifts_by_pixel(torus)
    found = Footprints(
        np.empty((len(images), placements + 1, words), np.uint64),
        np.empty((len(images), placements + 1)),
        np.zeros((len(images), n_lit + 2), np.int64),
        np.full((len(images), n_lit + 1), -np.inf),
    )
    for k in range(len(images)):
        masks, spared = np.zeros((placements, words), np.uint64), np.zeros(placements, np.int64)
        pixels, bit = np.flatnonzero(images[k]), 0
        for target in not_off:
            _mark(torus, shifts, pixels, int(target), bit if item[target] == 1 else -1, masks, spared)
            bit += item[target] == 1
        _file_by_size(found, k, masks, len(pixels) - spared, chances[k], log_spared)
    return found


@allocating
def _file_by_size(
    found: Footprints, k: int, masks: np.ndarray, n_off: np.ndarray, chance: float, log_spared: float
) -> None:
    starts, totals, log_prior = found.starts[k], found.log_totals[k], math.log(chance / len(masks))
    for r in range(len(masks)):
        starts[overlap(masks[r], masks[r]) + 1] += 1
    starts[1] = 1
    for size in range(1, len(starts)):
        starts[size] += starts[size - 1]
    free, fewest_off, relative = starts.copy(), np.full(len(totals), n_off.max()), np.zeros(len(totals))
    for r in range(len(masks)):
        size = overlap(masks[r], masks[r])
        fewest_off[size] = min(fewest_off[size], n_off[r])
    for r in range(len(masks)):
        size = overlap(masks[r], masks[r])
        relative[size] += 1.0 if n_off[r] == fewest_off[size] else math.exp((n_off[r] - fewest_off[size]) * log_spared)
        if size:
            copy_into(found.masks[k, free[size]], masks[r])
            found.log_weights[k, free[size]] = log_prior + n_off[r] * log_spared
            free[size] += 1
    for size in range(len(totals)):
        totals[size] = log_prior + fewest_off[size] * log_spared + math.log(relative[size])
    fill(found.masks[k, 0], 0)
    found.log_weights[k, 0] = totals[0] = log_add(math.log1p(-chance), totals[0])

"""A block of features with their images summed out and all other features held.

If each object places all the block's features alike, the pixels are independent given the owners, and each has only
2^size patterns of which images have it. The block's features must be lifted, so that the covers are the others' alone.
"""

import math
from typing import NamedTuple

import numpy as np

from thali.model.compiled import allocating, inlined, kernel
from thali.model.features.bits import add_bits, fill, popcount, toggle
from thali.model.features.buffet import NOT_OWNED, Buffet
from thali.model.features.shifts import Torus, pull_into
from thali.model.stream import HOPELESS, uniform

_BYTE_FULL = 255
_INVERSE_FACTORIALS = tuple(1 / math.factorial(i) for i in range(14, -1, -1))


class Block(NamedTuple):
    size: int
    owned: np.ndarray  # (objects,): bit i says that the object owns the block's ith feature
    shifts: np.ndarray  # (objects,): where the object places them


@allocating
def block_of(b: Buffet, features: np.ndarray) -> Block:
    """An object's shift is that of the first of these features that it owns."""
    block = Block(len(features), np.zeros(b.s.n_objects, np.int64), np.zeros(b.s.n_objects, np.int64))
    for i in range(len(features) - 1, -1, -1):
        for n in range(b.s.n_objects):
            if b.placement[features[i], n] != NOT_OWNED:
                block.owned[n] |= 1 << i
                block.shifts[n] = b.placement[features[i], n]
    return block


@inlined
def count_owners(block: Block, i: int) -> int:
    total = 0
    for n in range(len(block.owned)):
        total += block.owned[n] >> i & 1
    return total


@inlined
def _add_scaled(total: np.ndarray, values: np.ndarray, scale: float) -> None:
    for d in range(len(total)):
        total[d] += scale * values[d]


@kernel
def _score_group(
    b: Buffet, counts: np.ndarray, members: int, owned: int, gains: np.ndarray, scores: np.ndarray
) -> None:
    """Add the gains of some objects that own the same features. counts[c, d] of them have pixel d on in plane c."""
    s = b.s
    for added in range(1, popcount(owned) + 1):
        below = added * s.off_gain
        fill(gains, members * below)
        for c in range(len(counts)):
            here = b.on_log[c + added] - b.on_log[c]
            _add_scaled(gains, counts[c], here - below)
            below = here
        for pattern in range(len(scores)):
            if popcount(pattern & owned) == added:
                _add_scaled(scores[pattern], gains, s.beta)


@allocating
def score_images(b: Buffet, torus: Torus, block: Block) -> np.ndarray:
    """(patterns, pixels): the log prior of a pixel's pattern plus its tempered gain in log likelihood."""
    s, words = b.s, b.planes.shape[2]
    scores, gains = np.empty((1 << block.size, s.n_pixels)), np.empty(s.n_pixels)
    for pattern in range(len(scores)):
        inked = popcount(pattern)
        fill(scores[pattern], inked * math.log(s.theta) + (block.size - inked) * math.log1p(-s.theta))
    levels = 1
    for n in range(s.n_objects):
        levels = b.depth[n] + 1 if block.owned[n] and b.depth[n] >= levels else levels
    pulled, counts = np.empty(words, np.uint64), np.empty((levels, 64 * words), np.uint8)
    for owned in range(1, len(scores)):
        members = used = 0
        for n in range(s.n_objects):
            if block.owned[n] == owned:
                members += 1
                for c in range(b.depth[n] + 1):
                    if c == used:
                        fill(counts[c], 0)
                        used += 1
                    _count_plane(torus, counts[c], pulled, b.planes[c, n], block.shifts[n])
            if members == _BYTE_FULL or (members and n == s.n_objects - 1):
                _score_group(b, counts[:used], members, owned, gains, scores)
                members = used = 0
    return scores


@inlined
def _count_plane(torus: Torus, counts: np.ndarray, pulled: np.ndarray, plane: np.ndarray, r: int) -> None:
    if r:
        pull_into(torus, pulled, plane, r)
        plane = pulled
    for w in range(len(plane)):
        add_bits(counts, 64 * w, plane[w])


@inlined
def _exp_of_negative(x: float) -> float:
    """exp(x) for x ≤ 0 to about 1e-14, and no less than exp(−HOPELESS). Unlike the library's, it vectorises."""
    x = (x if x > -HOPELESS else -HOPELESS) / 64
    value = 0.0
    for coefficient in _INVERSE_FACTORIALS:
        value = value * x + coefficient
    for _ in range(6):
        value *= value
    return value


@allocating
def sum_images(scores: np.ndarray) -> float:
    """The log of the sum over all images. Turns each pixel's scores into cumulative weights for `draw_images`."""
    pixels = scores.shape[1]
    top = np.empty(pixels)
    fill(top, -np.inf)
    for pattern in range(len(scores)):
        row = scores[pattern]
        for d in range(pixels):
            top[d] = row[d] if row[d] > top[d] else top[d]
    for pattern in range(len(scores)):
        _to_weights(scores[pattern], top)
        if pattern:
            _add_scaled(scores[pattern], scores[pattern - 1], 1.0)
    total, product, sums = 0.0, 1.0, scores[len(scores) - 1]
    for d in range(pixels):
        total += top[d]
        product *= sums[d]
        if product > 1e300:
            total, product = total + math.log(product), 1.0
    return total + math.log(product)


@kernel
def _to_weights(row: np.ndarray, top: np.ndarray) -> None:
    for d in range(len(row)):
        row[d] = _exp_of_negative(row[d] - top[d])


@kernel
def draw_images(b: Buffet, rng: np.ndarray, cumulative: np.ndarray, first: int, size: int) -> None:
    """Draw a block's images into the blank slots from `first` on."""
    for d in range(cumulative.shape[1]):
        u, pattern = uniform(rng) * cumulative[len(cumulative) - 1, d], 0
        while cumulative[pattern, d] < u:
            pattern += 1
        for i in range(size):
            if pattern >> i & 1:
                toggle(b.images[first + i, 0], d)

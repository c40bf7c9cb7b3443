"""A block of features with their images summed out and all other features held.

If each object places all the block's features alike, the pixels are independent given the owners, and each has only
2^size patterns of which images have it. The block's features must first be removed from the cover.
"""

import math
from typing import NamedTuple

import numpy as np

from thali.model.features.packed.cover_counts import CoverCounts, FeatureBlock, count_covers, group_pixels
from thali.model.features.packed.state import PackedState
from thali.model.features.shared.bits import popcount, toggle
from thali.model.jit.decorators import allocating, inlined, kernel
from thali.model.jit.random import HOPELESS, uniform


class Collapsed(NamedTuple):
    log_gain: float  # log Σ_images P(images) (likelihood with the block / likelihood without it)^(1 / T)
    groups: np.ndarray  # (pixels,)
    cumulative: np.ndarray  # (groups, patterns): the cumulative posterior of a pixel's pattern


@kernel
def _add_batch(
    state: PackedState, covers: CoverCounts, first: int, pixel: int, gains: np.ndarray, scores: np.ndarray
) -> int:
    """Add to each pattern's score the gain of the batch of objects at row `first`. Returns the next batch's row."""
    owned, members, row = covers.rows[first, 0], covers.rows[first, 1], first
    gains[0] = 0.0
    if not state.complete:
        members, first = members - covers.counts[first, pixel], first + 1
    for added in range(1, popcount(owned) + 1):
        below, row = added * state.scalars.off_gain, first
        gain = members * below
        while row < len(covers.rows) and covers.rows[row, 2] == row - first:
            here = state.on_log[row - first + added] - state.on_log[row - first]
            gain += covers.counts[row, pixel] * (here - below)
            below = here
            row += 1
        gains[added] = state.scalars.inverse_temperature * gain
    for pattern in range(len(scores)):
        scores[pattern] += gains[popcount(pattern & owned)]
    return row


@inlined
def _accumulate(scores: np.ndarray) -> float:
    """Turn log weights into cumulative probabilities, and return the log of their sum."""
    top, total = -np.inf, 0.0
    for pattern in range(len(scores)):
        top = scores[pattern] if scores[pattern] > top else top
    for pattern in range(len(scores)):
        if scores[pattern] > top - HOPELESS:
            total += math.exp(scores[pattern] - top) if scores[pattern] < top else 1.0
        scores[pattern] = total
    if total == 1:
        return top
    for pattern in range(len(scores)):
        scores[pattern] /= total
    return top + math.log(total)


@allocating
def collapse(state: PackedState, block: FeatureBlock) -> Collapsed:
    covers = count_covers(state, block)
    groups, examples, sizes = group_pixels(covers, state.scalars.n_pixels if block.size else 0)
    scores, gains = np.empty((len(sizes), 1 << block.size)), np.empty(block.size + 1)
    log_blank = block.size * math.log1p(-state.scalars.theta)
    log_odds = math.log(state.scalars.theta / (1 - state.scalars.theta))
    log_gain = 0.0
    for group in range(len(sizes)):
        for pattern in range(1 << block.size):
            scores[group, pattern] = log_blank + popcount(pattern) * log_odds
        row = 0
        while row < len(covers.rows):
            row = _add_batch(state, covers, row, examples[group], gains, scores[group])
        log_gain += sizes[group] * _accumulate(scores[group])
    return Collapsed(log_gain, groups, scores)


@kernel
def draw_images(state: PackedState, stream: np.ndarray, collapsed: Collapsed, first: int, size: int) -> None:
    """Draw the block's images into the blank slots from `first` on."""
    for d in range(len(collapsed.groups)):
        u, pattern, cumulative = uniform(stream), 0, collapsed.cumulative[np.uint64(collapsed.groups[d])]
        if cumulative[0] < u:
            while cumulative[pattern] < u:
                pattern += 1
            for i in range(size):
                if pattern >> i & 1:
                    toggle(state.images[first + i], d)

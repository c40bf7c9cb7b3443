"""Gibbs updates of the feature images.

A pixel's conditional log odds are a sum over the feature's owners. Each owner's term depends on how often its other
features cover the pixel, and is slight past the first few covers. So only those are counted, for all pixels at once,
which bounds the odds closely. The rest is looked up only for a pixel whose uniform falls between the bounds.
"""

import math
from typing import NamedTuple

import numpy as np

from thali.model.features.packed.collapsed import collapse
from thali.model.features.packed.cover_counts import BYTE_FULL, block_of, count_plane
from thali.model.features.packed.likelihood import log_likelihood
from thali.model.features.packed.loading import load
from thali.model.features.packed.shifts import move_pixel
from thali.model.features.packed.state import PackedState, add_to_cover, index_image, remove_from_cover, shift_image
from thali.model.features.shared.bits import ONE, fill, is_on, lowest_on, overlap, toggle
from thali.model.features.shared.draws import NOT_OWNED, FeatureDraws
from thali.model.features.shared.log_space import log_uniform
from thali.model.jit.decorators import allocating, entry, inlined, kernel
from thali.model.jit.random import logit_bounds, sample, uniform
from thali.model.jit.struct_ref import by_reference

EXTREME_LOG_ODDS = 6.0  # log odds past which a pixel's change is rare enough to be thinned
SLIGHT = 0.01  # a pixel's gain from one more cover, beside the loss of a pixel that is off
_RARE = math.exp(-EXTREME_LOG_ODDS)


class PixelOdds(NamedTuple):
    """Scratch for one image."""

    counts: np.ndarray  # (1 + covers counted, 64 words): owners in which the pixel is not off, and on with each cover
    least: np.ndarray  # (64 words,): a lower bound on the log odds
    words: np.ndarray  # (2, words)


@inlined
def _gain(state: PackedState, c: int) -> float:
    return state.on_log[c + 1] - state.on_log[c]


@kernel
def _add_counts(state: PackedState, odds: PixelOdds) -> None:
    least = odds.least
    for row in range(len(odds.counts)):
        counts, weight = odds.counts[row], _gain(state, row - 1) if row else -state.scalars.off_gain
        weight *= state.scalars.inverse_temperature
        for d in range(len(least)):
            least[d] += weight * np.int32(counts[d])
        fill(counts, 0)


@kernel
def _bound_odds(state: PackedState, k: int, odds: PixelOdds) -> None:
    """The planes include the feature itself, so where it has the pixel the others' cover is one plane lower."""
    s, own, exactly, members = state.scalars, state.placed, odds.words[0], 0
    fill(odds.least, math.log(s.theta / (1 - s.theta)) + s.inverse_temperature * s.off_gain * state.n_owners[k])
    shown = NOT_OWNED
    for n in range(s.n_objects):
        r = state.placement[k, n]
        if r == NOT_OWNED:
            continue
        if r != shown:
            shift_image(state, k, r)
            shown = r
        count_plane(state, odds.counts[0], odds.words[1], state.not_off[n], r)
        for c in range(min(len(odds.counts) - 1, state.depth[n] + 1)):
            here, above, higher = state.planes[c, n], state.planes[c + 1, n], state.planes[c + 2, n]
            for w in range(len(own)):
                exactly[w] = above[w] ^ (higher[w] & own[w] | here[w] & ~own[w])
            count_plane(state, odds.counts[1 + c], odds.words[1], exactly, r)
        members += 1
        if members % BYTE_FULL == 0 or members == state.n_owners[k]:
            _add_counts(state, odds)


@kernel
def _uncounted(state: PackedState, k: int, pixel: int, counted: int) -> float:
    """What the bound leaves out of one pixel's log odds."""
    total = 0.0
    for n in range(state.scalars.n_objects):
        if state.placement[k, n] != NOT_OWNED:
            moved, c = move_pixel(state.torus, pixel, state.placement[k, n]), -1
            while is_on(state.planes[c + 1, n], moved):
                c += 1
            c -= is_on(state.images[k], pixel)
            total += _gain(state, c) if c >= counted else 0.0
    return state.scalars.inverse_temperature * total


@kernel
def _changes(state: PackedState, k: int, pixel: int, odds: PixelOdds, slack: float, u: float) -> bool:
    was_on = is_on(state.images[k], pixel)
    needed = math.log((1 - u) / u) * (1 if was_on else -1) - odds.least[pixel]  # for the pixel to be on
    return (needed < 0 or (needed < slack and needed < _uncounted(state, k, pixel, len(odds.counts) - 1))) != was_on


@inlined
def _uncertain(least: np.ndarray, word: np.uint64, slack: float) -> np.uint64:
    """Those of 64 pixels whose odds of changing may not be extreme."""
    may_go = may_come = np.uint64(0)
    for i in range(64):
        may_go |= np.uint64(least[i] < EXTREME_LOG_ODDS) << i
        may_come |= np.uint64(least[i] > -EXTREME_LOG_ODDS - slack) << i
    return word & may_go | ~word & may_come


@inlined
def _skip(stream: np.ndarray) -> int:
    return int(log_uniform(stream) / math.log1p(-_RARE))


@kernel
def _draw_changes(state: PackedState, stream: np.ndarray, k: int, odds: PixelOdds, changes: np.ndarray) -> None:
    """Set the bits of the pixels whose new value differs.

    A share _RARE of pixels is picked by geometric skips. One with extreme odds can change only if picked, and then has
    the rest of its chance, so most pixels need no random number.
    """
    s, image, counted, picked = state.scalars, state.images[k], len(odds.counts) - 1, _skip(stream)
    slack = s.inverse_temperature * state.n_owners[k] * _gain(state, counted)
    fill(changes, 0)
    for w in range(len(image)):
        visits = uncertain = _uncertain(odds.least[64 * w : 64 * w + 64], image[w], slack)
        while picked < 64 * w + 64:
            visits |= ONE << (picked & 63)
            picked += 1 + _skip(stream)
        while visits and 64 * w + lowest_on(visits) < s.n_pixels:
            bit, visits = lowest_on(visits), visits & (visits - ONE)
            pixel, u = 64 * w + bit, uniform(stream) * (1.0 if uncertain >> bit & ONE else _RARE)
            was_on, (low, high) = is_on(image, pixel), logit_bounds(u)
            lowest = -odds.least[pixel] - slack if was_on else odds.least[pixel]  # of the log odds of a change
            if lowest >= high or (lowest + slack > low and _changes(state, k, pixel, odds, slack, u)):
                toggle(changes, pixel)


@allocating
def redraw_images(state: PackedState, stream: np.ndarray) -> None:
    s, words, counted = state.scalars, len(state.placed), 1
    while counted < s.n_features and _gain(state, counted) > -SLIGHT * s.off_gain:
        counted += 1
    order, changes = sample(stream, s.n_features, s.n_features), np.empty(words, np.uint64)
    counts, least = np.zeros((1 + counted, 64 * words), np.uint8), np.empty(64 * words)
    odds = PixelOdds(counts, least, np.empty((2, words), np.uint64))
    for i in range(len(order)):
        k = order[i]
        _bound_odds(state, k, odds)
        _draw_changes(state, stream, k, odds, changes)
        if overlap(changes, changes):
            remove_from_cover(state, k)
            for w in range(words):
                state.images[k, w] ^= changes[w]
            index_image(state, k)
            add_to_cover(state, k)


@entry
def image_surprisal(state: PackedState, draw: FeatureDraws) -> float:
    """−Σ_k log P(y_k | everything else). Added to the log joint, it approximates the joint with images summed out."""
    s = state.scalars
    state = by_reference(state)
    load(state, draw, 0)
    total, with_all, feature = 0.0, log_likelihood(state), np.empty(1, np.int64)
    for k in range(s.n_features):
        remove_from_cover(state, k)
        feature[0] = k
        total += log_likelihood(state) + collapse(state, block_of(state, feature)).log_gain - with_all
        total -= state.n_on[k] * math.log(s.theta) + (s.n_pixels - state.n_on[k]) * math.log1p(-s.theta)
        add_to_cover(state, k)
    return total

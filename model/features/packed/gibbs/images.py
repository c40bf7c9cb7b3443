"""Gibbs updates of the feature images."""

import math

import numpy as np

from thali.model.features.packed.collapsed import collapse
from thali.model.features.packed.cover_counts import CoverCounts, block_of, count_covers
from thali.model.features.packed.likelihood import log_likelihood
from thali.model.features.packed.loading import load
from thali.model.features.packed.shifts import Torus
from thali.model.features.packed.state import PackedState, add_to_cover, index_image, remove_from_cover
from thali.model.features.shared.bits import add_bits, fill, is_on, overlap, toggle
from thali.model.features.shared.draws import FeatureDraws
from thali.model.features.shared.log_space import log_uniform
from thali.model.jit.decorators import allocating, entry, inlined, kernel
from thali.model.jit.random import sample, uniform
from thali.model.jit.struct_ref import by_reference

EXTREME_LOG_ODDS = 6.0  # log odds past which a pixel's change is rare enough to be thinned
_RARE = math.exp(-EXTREME_LOG_ODDS)
_PICKED = 2


@kernel
def _weigh_rows(state: PackedState, covers: CoverCounts, weights: np.ndarray) -> float:
    """A pixel's conditional log odds are the number returned plus Σ_row weights[pixel is on, row] · counts[row].

    The counts include the feature itself, so where its pixel is on the other features' cover is one plane lower.
    """
    s = state.scalars
    base, gain_below, gain_two_below = math.log(s.theta / (1 - s.theta)), 0.0, 0.0
    for row in range(len(covers.rows)):
        c = covers.rows[row, 2]
        if c == 0:
            base += s.inverse_temperature * s.off_gain * covers.rows[row, 1]
            gain_below = gain_two_below = s.off_gain
        gain = state.on_log[c + 1] - state.on_log[c]
        weights[0, row] = s.inverse_temperature * (gain - gain_below)
        weights[1, row] = s.inverse_temperature * (gain_below - gain_two_below)
        gain_below, gain_two_below = gain, gain_below
    return base


@kernel
def _mark_uncertain(state: PackedState, covers: CoverCounts, marks: np.ndarray) -> None:
    """Add marks on all blank pixels but those whose odds must be extreme: off in enough owners, and bare in none."""
    s = state.scalars
    if_off, if_covered = s.inverse_temperature * s.off_gain, s.inverse_temperature * (state.on_log[2] - state.on_log[1])
    # The first batch of owners must make this up, and none undo it.
    lead = EXTREME_LOG_ODDS + math.log(s.theta / (1 - s.theta))
    for row in range(len(covers.rows)):
        if covers.rows[row, 2] == 0:
            most_on = -(lead + covers.rows[row, 1] * if_off) / (if_covered - if_off)
            if most_on < 0 or row + 1 == len(covers.rows) or covers.rows[row + 1, 2] == 0:
                fill(marks, 1)
                return
            on, covered, limit = covers.counts[row], covers.counts[row + 1], np.uint8(most_on if most_on < 255 else 255)
            for d in range(len(marks)):
                marks[d] |= (on[d] != covered[d]) | (on[d] > limit)
            lead = 0.0


@inlined
def _skip(stream: np.ndarray) -> int:
    return int(log_uniform(stream) / math.log1p(-_RARE))


@allocating
def _draw_changes(
    state: PackedState, stream: np.ndarray, covers: CoverCounts, image: np.ndarray, changes: np.ndarray
) -> None:
    """Set the bits of the pixels whose new value differs.

    A share _RARE of pixels is picked by geometric skips. One with extreme odds can change only if picked, and then has
    the rest of its chance, so most pixels need neither their odds nor a random number.
    """
    weights, marks = np.empty((2, len(covers.rows))), np.zeros(64 * len(image), np.uint8)
    base, visits, count = _weigh_rows(state, covers, weights), np.empty(len(marks) + 1, np.int32), 0
    for w in range(len(image)):
        add_bits(marks, 64 * w, image[w])
    _mark_uncertain(state, covers, marks)
    picked = _skip(stream)
    while picked < state.scalars.n_pixels:
        marks[picked] = _PICKED
        picked += 1 + _skip(stream)
    for d in range(state.scalars.n_pixels):
        visits[np.uint64(count)] = d
        count += marks[d] != 0
    for i in range(count):
        at = np.uint64(visits[i])  # unsigned, so that indexing needs no test for a negative
        was_on, log_odds = is_on(image, visits[i]), base
        weight = weights[np.uint64(was_on)]
        for row in range(len(weight)):
            log_odds += weight[row] * covers.counts[row, at]
        against = log_odds if was_on else -log_odds
        if against < EXTREME_LOG_ODDS or marks[at] == _PICKED:
            scale = 1.0 if against < EXTREME_LOG_ODDS else _RARE
            if uniform(stream) * scale * (1 + math.exp(against)) < 1:
                toggle(changes, visits[i])


@allocating
def redraw_images(state: PackedState, torus: Torus, stream: np.ndarray) -> None:
    order = sample(stream, state.scalars.n_features, state.scalars.n_features)
    changes = np.empty(state.planes.shape[2], np.uint64)
    for i in range(len(order)):
        k = order[i]
        image = state.images[k, 0]
        fill(changes, 0)
        _draw_changes(state, stream, count_covers(state, torus, block_of(state, order[i : i + 1])), image, changes)
        if overlap(changes, changes):
            remove_from_cover(state, k)
            for w in range(len(image)):
                image[w] ^= changes[w]
            index_image(state, torus, k)
            add_to_cover(state, k)


@entry
def image_surprisal(state: PackedState, torus: Torus, draw: FeatureDraws) -> float:
    """−Σ_k log P(y_k | everything else). Added to the log joint, it approximates the joint with images summed out."""
    s = state.scalars
    state, torus = by_reference(state), by_reference(torus)
    load(state, torus, draw, 0)
    total, with_all, feature = 0.0, log_likelihood(state), np.empty(1, np.int64)
    for k in range(s.n_features):
        remove_from_cover(state, k)
        feature[0] = k
        total += log_likelihood(state) + collapse(state, torus, block_of(state, feature)).log_gain - with_all
        total -= state.n_on[k] * math.log(s.theta) + (s.n_pixels - state.n_on[k]) * math.log1p(-s.theta)
        add_to_cover(state, k)
    return total

"""Gibbs updates of the feature images."""

import math

import numpy as np

from thali.model.features.packed.collapsed import collapse
from thali.model.features.packed.draws import Population, load
from thali.model.features.packed.likelihood import log_likelihood
from thali.model.features.packed.shifts import Torus
from thali.model.features.packed.state import Buffet, index_image, lay, lift
from thali.model.features.packed.tally import Tally, block_of, tally_block
from thali.model.features.shared.bits import add_bits, fill, is_on, overlap, toggle
from thali.model.jit.decorators import allocating, entry, inlined, kernel
from thali.model.jit.random import sample, uniform
from thali.model.jit.struct_ref import by_reference

LOPSIDED = 6.0  # log odds past which a pixel's change is rare enough to be thinned
_RARE = math.exp(-LOPSIDED)
_PICKED = 2


@kernel
def _weigh_rows(b: Buffet, tally: Tally, weights: np.ndarray) -> float:
    """A pixel's conditional log odds are the number returned plus Σ_row weights[pixel is inked, row] · counts[row].

    The tally includes the feature itself, so where it is inked the other features' cover is one plane lower.
    """
    s = b.s
    base, gain_below, gain_two_below = math.log(s.theta / (1 - s.theta)), 0.0, 0.0
    for row in range(len(tally.rows)):
        c = tally.rows[row, 2]
        if c == 0:
            base += s.beta * s.off_gain * tally.rows[row, 1]
            gain_below = gain_two_below = s.off_gain
        gain = b.on_log[c + 1] - b.on_log[c]
        weights[0, row], weights[1, row] = s.beta * (gain - gain_below), s.beta * (gain_below - gain_two_below)
        gain_below, gain_two_below = gain, gain_below
    return base


@kernel
def _mark_doubtful(b: Buffet, tally: Tally, marks: np.ndarray) -> None:
    """Add marks on all blank pixels but those sure to be lopsided: off in enough owners, and bare in none."""
    s = b.s
    if_off, if_covered = s.beta * s.off_gain, s.beta * (b.on_log[2] - b.on_log[1])
    lead = LOPSIDED + math.log(s.theta / (1 - s.theta))  # the first batch of owners must make this up, and none undo it
    for row in range(len(tally.rows)):
        if tally.rows[row, 2] == 0:
            most_on = -(lead + tally.rows[row, 1] * if_off) / (if_covered - if_off)
            if most_on < 0 or row + 1 == len(tally.rows) or tally.rows[row + 1, 2] == 0:
                fill(marks, 1)
                return
            on, covered, limit = tally.counts[row], tally.counts[row + 1], np.uint8(most_on if most_on < 255 else 255)
            for d in range(len(marks)):
                marks[d] |= (on[d] != covered[d]) | (on[d] > limit)
            lead = 0.0


@inlined
def _skip(rng: np.ndarray) -> int:
    return int(math.log(uniform(rng)) / math.log1p(-_RARE))


@allocating
def _draw_changes(b: Buffet, rng: np.ndarray, tally: Tally, image: np.ndarray, changes: np.ndarray) -> None:
    """Set the bits of the pixels whose new value differs.

    A share _RARE of pixels is picked by geometric skips. A lopsided pixel can change only if picked, and then has the
    rest of its chance, so most pixels need neither their odds nor a random number.
    """
    weights, marks = np.empty((2, len(tally.rows))), np.zeros(64 * len(image), np.uint8)
    base, visits, count = _weigh_rows(b, tally, weights), np.empty(len(marks) + 1, np.int32), 0
    for w in range(len(image)):
        add_bits(marks, 64 * w, image[w])
    _mark_doubtful(b, tally, marks)
    picked = _skip(rng)
    while picked < b.s.n_pixels:
        marks[picked] = _PICKED
        picked += 1 + _skip(rng)
    for d in range(b.s.n_pixels):
        visits[np.uint64(count)] = d
        count += marks[d] != 0
    for i in range(count):
        at = np.uint64(visits[i])  # unsigned, so that indexing needs no test for a negative
        inked, log_odds = is_on(image, visits[i]), base
        weight = weights[np.uint64(inked)]
        for row in range(len(weight)):
            log_odds += weight[row] * tally.counts[row, at]
        against = log_odds if inked else -log_odds
        if against < LOPSIDED or marks[at] == _PICKED:
            scale = 1.0 if against < LOPSIDED else _RARE
            if uniform(rng) * scale * (1 + math.exp(against)) < 1:
                toggle(changes, visits[i])


@allocating
def redraw_images(b: Buffet, torus: Torus, rng: np.ndarray) -> None:
    order, changes = sample(rng, b.s.n_features, b.s.n_features), np.empty(b.planes.shape[2], np.uint64)
    for i in range(len(order)):
        k = order[i]
        image = b.images[k, 0]
        fill(changes, 0)
        _draw_changes(b, rng, tally_block(b, torus, block_of(b, order[i : i + 1])), image, changes)
        if overlap(changes, changes):
            lift(b, k)
            for w in range(len(image)):
                image[w] ^= changes[w]
            index_image(b, torus, k)
            lay(b, k)


@entry
def image_surprise(b: Buffet, torus: Torus, draw: Population) -> float:
    """−Σ_k log P(y_k | everything else). Added to the log joint, it approximates the joint with images summed out."""
    b, torus = by_reference(b), by_reference(torus)
    load(b, torus, draw, 0)
    total, with_all, feature = 0.0, log_likelihood(b), np.empty(1, np.int64)
    for k in range(b.s.n_features):
        lift(b, k)
        feature[0] = k
        total += log_likelihood(b) + collapse(b, torus, block_of(b, feature)).log_gain - with_all
        total -= b.ink[k] * math.log(b.s.theta) + (b.s.n_pixels - b.ink[k]) * math.log1p(-b.s.theta)
        lay(b, k)
    return total

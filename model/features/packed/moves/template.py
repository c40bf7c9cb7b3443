"""A proposal for one feature's column (its owners and their shifts), suggested by the data.

A template is cut from what the other features leave unexplained in one object, and pared down against a few more
objects or to a patch of the image. Each object then takes the feature, and a shift, about as it would take the
template. A feature may go on underneath the others, and under shifts that changes where it fits, so there is a second
template one pixel wider.

Templates depend only on the features that stay, so a move and its reverse cut them alike and the chance of the cut
cancels. They are kept in the first two spare slots, and the column is the first of a block.
"""

import math
from typing import NamedTuple

import numpy as np

from thali.model.features.packed.density import log_column
from thali.model.features.packed.likelihood import score_placements
from thali.model.features.packed.shifts import Torus, invert, move_pixel, pull_into
from thali.model.features.packed.state import Buffet, blank_slot, index_image
from thali.model.features.packed.tally import Block, count_owners
from thali.model.features.shared.bits import fill, is_on, nth_on, overlap, toggle
from thali.model.jit.decorators import allocating, inlined, kernel
from thali.model.jit.random import HOPELESS, below, log_add, log_sum, pick, sample, uniform

BLIND = 0.1  # the share of columns drawn from the prior, which lets a feature go that no template would suggest
SLIPS = 0.1  # how many objects, on average, ignore the template
UNLIKELY = 10.0  # nats: a shift at which the template loses more is taken only by a slip
MOST_PARINGS = 5
CROWD = 500  # with this many objects, half the templates are patches: small features need many owners to pay
WIDEST_PATCH = 3


class Manner(NamedTuple):
    """How objects follow a template. It is drawn with the template, and cancels with it."""

    sharpness: float  # multiplies the template's gain
    log_odds: float  # of taking the feature, before the gain


@inlined
def _unexplained_into(b: Buffet, out: np.ndarray, n: int) -> None:
    for w in range(len(out)):
        out[w] = b.planes[0, n, w] & ~b.planes[1, n, w]


@kernel
def _widen(b: Buffet, torus: Torus, k: int, n: int) -> None:
    """Slot k + 1 gets template k and its neighbours along the axes of shifts, as far as object n has them."""
    table, right, down = b.images[k], 1 % torus.across, torus.across % len(b.scores)
    left, up = invert(torus, right), invert(torus, down)
    for w in range(table.shape[1]):
        near = table[0, w] | table[right, w] | table[left, w] | table[down, w] | table[up, w]
        b.images[k + 1, 0, w] = near & b.planes[0, n, w]


@kernel
def _patch_into(torus: Torus, out: np.ndarray, centre: int, radius: int) -> None:
    fill(out, 0)
    for row in range(centre // torus.width - radius, centre // torus.width + radius + 1):
        for column in range(centre % torus.width - radius, centre % torus.width + radius + 1):
            if 0 <= row < torus.height and 0 <= column < torus.width:
                toggle(out, row * torus.width + column)


@kernel
def _pare(b: Buffet, torus: Torus, kept: np.ndarray) -> None:
    k = b.s.n_features
    for w in range(len(kept)):
        b.images[k, 0, w] &= kept[w]
        b.images[k + 1, 0, w] &= kept[w]
    if overlap(b.images[k, 0], b.images[k, 0]) < b.ink[k]:
        index_image(b, torus, k)


@allocating
def cut_templates(b: Buffet, torus: Torus, rng: np.ndarray) -> Manner:
    """Only objects that share one chosen pixel pare them."""
    k, n, scratch = b.s.n_features, below(rng, b.s.n_objects), np.empty(b.planes.shape[2], np.uint64)
    blank_slot(b, k)
    narrow = b.images[k, 0]
    _unexplained_into(b, narrow, n)
    b.ink[k] = b.ink[k + 1] = overlap(narrow, narrow)
    if b.ink[k] == 0:
        return Manner(1.0, 0.0)
    index_image(b, torus, k)
    _widen(b, torus, k, n)
    anchor, parings = nth_on(narrow, below(rng, b.ink[k])), below(rng, MOST_PARINGS + 1)
    if uniform(rng) < b.s.n_objects / (b.s.n_objects + CROWD):
        _patch_into(torus, scratch, anchor, 1 + below(rng, WIDEST_PATCH))
        _pare(b, torus, scratch)
        parings //= 3
    for _ in range(4 * parings):
        n = below(rng, b.s.n_objects)
        _unexplained_into(b, scratch, n)
        for r in range(len(b.scores)):
            b.scores[r] = 2.0 * overlap(b.images[k, r], scratch)
        r = pick(rng, b.scores, log_sum(b.scores))
        if is_on(b.planes[0, n], move_pixel(torus, anchor, r)):
            pull_into(torus, scratch, b.planes[0, n], r)
            _pare(b, torus, scratch)
            parings -= 1
            if parings == 0:
                break
    index_image(b, torus, k + 1)
    rare = math.log(b.s.n_objects) * uniform(rng) * below(rng, 2)
    return Manner(1.0 + 2 * below(rng, 2) if rare == 0 else 1.0, -rare)


@inlined
def _count_templates(b: Buffet) -> int:
    k = b.s.n_features
    return 0 if b.ink[k] == 0 else 1 if b.ink[k + 1] == b.ink[k] else 2


@kernel
def _follow(b: Buffet, n: int, template: int, manner: Manner) -> float:
    """log q that object n doesn't take the feature. b.scores[r] is left as log q that it takes it at shift r."""
    scores, slip = b.scores, SLIPS / (b.s.n_objects + 1)
    log_slip, log_shifts = math.log(slip / 2), math.log(len(scores))
    score_placements(b, n, b.s.n_features + template, HOPELESS - UNLIKELY, True)
    for r in range(len(scores)):
        scores[r] = scores[r] * manner.sharpness + manner.log_odds
    log_scale = math.log1p(-slip) - log_add(0.0, log_sum(scores) - log_shifts)
    for r in range(len(scores)):
        scores[r] = log_add(scores[r] + log_scale, log_slip) - log_shifts
    return log_add(log_scale, log_slip)


@allocating
def draw_column(b: Buffet, rng: np.ndarray, block: Block, manner: Manner) -> None:
    templates = _count_templates(b)
    if templates and uniform(rng) > BLIND:
        template = below(rng, templates)
        for n in range(b.s.n_objects):
            if math.log(uniform(rng)) > _follow(b, n, template, manner):
                block.owned[n] |= 1
                block.shifts[n] = pick(rng, b.scores, log_sum(b.scores))
        return
    m, left = 1, uniform(rng) * b.s.harmonic - math.exp(b.log_sizes[1])  # from the prior
    while left > 0 and m < b.s.n_objects:
        m += 1
        left -= math.exp(b.log_sizes[m])
    owners = sample(rng, b.s.n_objects, m)
    for i in range(m):
        block.owned[owners[i]] |= 1
        block.shifts[owners[i]] = below(rng, len(b.scores))


@kernel
def _add_shifted(torus: Torus, totals: np.ndarray, values: np.ndarray, r: int) -> None:
    """totals[δ] += values[r + δ]."""
    row, first = r // torus.across, r % torus.across
    for down in range(torus.down):
        column = first
        for across in range(torus.across):
            totals[down * torus.across + across] += values[row * torus.across + column]
            column = column + 1 if column + 1 < torus.across else 0
        row = row + 1 if row + 1 < torus.down else 0


@allocating
def log_column_proposal(b: Buffet, torus: Torus, block: Block, manner: Manner) -> float:
    """log q under `draw_column`, summed over the offsets between template and image, which all give one feature."""
    log_q = log_column(b, count_owners(block, 0)) - math.log(b.s.alpha * b.s.harmonic)
    templates, by_offset = _count_templates(b), np.empty(len(b.scores))
    log_q += math.log(BLIND) if templates else 0.0
    for template in range(templates):
        fill(by_offset, 0.0)
        log_rest = math.log((1 - BLIND) / templates)
        for n in range(b.s.n_objects):
            log_absent = _follow(b, n, template, manner)
            if block.owned[n] & 1:
                _add_shifted(torus, by_offset, b.scores, block.shifts[n])
            else:
                log_rest += log_absent
        log_q = log_add(log_q, log_rest + log_sum(by_offset))
    return log_q

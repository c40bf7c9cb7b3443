"""Birth and death of a feature, with its image summed out and its owners suggested by the data.

A template is cut from what the other features leave unexplained in one object, and pared down against a few more
objects. Each object then takes the new feature, and a shift, about as it would take the template. The template depends
only on the features that stay, so a death draws one in the same way and asks how likely it was to suggest the victim.

Without shifts, the images of up to three companions are summed out too, so pixels can pass to or from them.

    birth: accept with  rate(column) · gain / ((K + 1) · q(column)),  and a death with the inverse.
"""

import math

import numpy as np

from thali.model.compiled import allocating, inlined, kernel
from thali.model.features.bits import fill, is_on, nth_on, overlap
from thali.model.features.buffet import Buffet, blank_slot, has_shifts, index_image
from thali.model.features.likelihood import score_placements
from thali.model.features.moves.replace import lay_all, lift_all, log_block, luck, try_replacing
from thali.model.features.prior import harmonic, log_column
from thali.model.features.shifts import Torus, move_pixel, pull_into
from thali.model.features.tally import Block, block_of, count_owners
from thali.model.stream import HOPELESS, below, log_add, log_sum, pick, sample, shuffle_into, uniform

BLIND = 0.1  # the share of columns proposed from the prior, which lets a feature die that no template would suggest
SLIPS = 0.1  # how many objects, on average, ignore the template
UNLIKELY = 10.0  # nats: a shift at which the template loses more is taken only by a slip
MOST_PARINGS = 5
MOST_COMPANIONS = 3


@inlined
def _unexplained_into(b: Buffet, out: np.ndarray, n: int) -> None:
    for w in range(len(out)):
        out[w] = b.planes[0, n, w] & ~b.planes[1, n, w]


@kernel
def _cut_template(b: Buffet, torus: Torus, rng: np.ndarray, scratch: np.ndarray) -> None:
    """Put a template in the first spare slot. It is pared only by objects that share one chosen pixel of it."""
    k = b.s.n_features
    blank_slot(b, k)
    template = b.images[k, 0]
    _unexplained_into(b, template, below(rng, b.s.n_objects))
    index_image(b, torus, k)
    if b.ink[k] == 0:
        return
    anchor, parings = nth_on(template, below(rng, b.ink[k])), below(rng, MOST_PARINGS + 1)
    for _ in range(4 * parings):
        n = below(rng, b.s.n_objects)
        _unexplained_into(b, scratch, n)
        for r in range(len(b.scores)):
            b.scores[r] = 2.0 * overlap(b.images[k, r], scratch)
        r = pick(rng, b.scores, log_sum(b.scores))
        if is_on(b.planes[0, n], move_pixel(torus, anchor, r)):
            pull_into(torus, scratch, b.planes[0, n], r)
            for w in range(len(template)):
                template[w] &= scratch[w]
            if overlap(template, template) < b.ink[k]:
                index_image(b, torus, k)
            parings -= 1
            if parings == 0:
                return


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


@kernel
def _follow_template(b: Buffet, torus: Torus, rng: np.ndarray, block: Block, totals: np.ndarray, draw: bool) -> float:
    """log q of the block's first column under the template, which is drawn first if `draw`.

    The sum is over every offset between the template and the feature's own image, since all give the same feature.
    """
    shifts, slip = len(b.scores), SLIPS / (b.s.n_objects + 1)
    log_slip, log_follow = math.log(slip / 2), math.log1p(-slip)
    log_shifts, log_absent = math.log(shifts), 0.0
    sharpness = 1.0 + 2 * below(rng, 2)
    fill(totals, 0.0)
    for n in range(b.s.n_objects):
        score_placements(b, n, b.s.n_features, HOPELESS - UNLIKELY, True)
        for r in range(shifts):
            b.scores[r] *= sharpness
        log_scale = log_follow - log_add(0.0, log_sum(b.scores) - log_shifts)
        log_none = log_add(log_scale, log_slip)
        if draw and uniform(rng) > math.exp(log_none):
            block.owned[n] |= 1
        if block.owned[n] & 1:
            for r in range(shifts):
                log_q = b.scores[r] + log_scale
                b.scores[r] = (log_add(log_q, log_slip) if log_q > log_slip - HOPELESS else log_slip) - log_shifts
            if draw:
                block.shifts[n] = pick(rng, b.scores, log_sum(b.scores))
            _add_shifted(torus, totals, b.scores, block.shifts[n])
        else:
            log_absent += log_none
    return log_absent + log_sum(totals)


@kernel
def _draw_blind(b: Buffet, rng: np.ndarray, block: Block, order: np.ndarray) -> None:
    """The first column from the prior: m owners with probability ∝ 1 / m, at uniform shifts."""
    m, left = 1, uniform(rng) * harmonic(b.s.n_objects) - 1
    while left > 0 and m < b.s.n_objects:
        m += 1
        left -= 1 / m
    shuffle_into(rng, order, b.s.n_objects)
    for i in range(m):
        block.owned[order[i]] |= 1
        block.shifts[order[i]] = below(rng, len(b.scores))


@allocating
def birth_or_death(b: Buffet, torus: Torus, rng: np.ndarray, birth: bool) -> bool:
    others = b.s.n_features if birth else b.s.n_features - 1
    if others < 0:
        return False
    companions = 0 if has_shifts(b) or uniform(rng) < 0.6 else 1 + below(rng, MOST_COMPANIONS)
    companions = companions if companions < others else others
    features = sample(rng, b.s.n_features, companions if birth else companions + 1)
    without = block_of(b, features if birth else features[1:])
    including = block_of(b, features)
    if birth:
        including = Block(companions + 1, including.owned, including.shifts)
        for n in range(b.s.n_objects):
            including.owned[n] <<= 1

    lift_all(b, features)
    margin = luck(rng) + (-math.log(others + 1) if birth else math.log(others + 1))
    if not birth and margin + log_block(b, torus, without) < log_block(b, torus, including):
        lay_all(b, features)  # q is at most 1, so most deaths fail whatever the template
        return False
    _cut_template(b, torus, rng, np.empty(b.planes.shape[2], np.uint64))
    blind_share = BLIND if b.ink[b.s.n_features] else 1.0
    blind = birth and uniform(rng) < blind_share
    if blind:
        _draw_blind(b, rng, including, np.empty(b.s.n_objects, np.int64))
    log_q = -np.inf
    if blind_share < 1:
        log_q = _follow_template(b, torus, rng, including, np.empty(len(b.scores)), birth and not blind)
    log_blind = log_column(b, count_owners(including, 0)) - math.log(b.s.alpha * harmonic(b.s.n_objects))
    log_q = log_add(math.log1p(-BLIND) + log_q, math.log(blind_share) + log_blind)
    old, new = (without, including) if birth else (including, without)
    return try_replacing(b, torus, rng, features, old, new, margin + (-log_q if birth else log_q), False)

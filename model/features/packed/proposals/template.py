"""A proposal for one feature's column (its owners and their shifts), suggested by the data.

A template is what the other features leave unexplained in one object, intersected with a few more objects or with a
patch of the image. Each object then takes the feature, and a shift, about as it would take the template. A feature may
go on underneath the others, and under shifts that changes where it fits, so there is a second template one pixel wider.

Templates depend only on the features that stay, so a move and its reverse draw them alike and their probability
cancels. They are kept in the first two spare slots, and the column is the first of a block.
"""

import math
from typing import NamedTuple

import numpy as np

from thali.model.features.packed.cover_counts import FeatureBlock, count_owners
from thali.model.features.packed.density import log_column
from thali.model.features.packed.likelihood import score_placements
from thali.model.features.packed.shifts import Torus, invert, move_pixel, pull_into
from thali.model.features.packed.state import PackedState, blank_slot, index_image
from thali.model.features.shared.bits import fill, is_on, nth_on, overlap, toggle
from thali.model.features.shared.ibp_prior import draw_n_owners
from thali.model.features.shared.log_space import log_uniform
from thali.model.jit.decorators import allocating, inlined, kernel
from thali.model.jit.random import HOPELESS, below, log_add, log_sum, pick, sample, uniform

UNINFORMED_SHARE = 0.1  # of columns drawn from the prior, which lets a feature go that no template would suggest
RANDOM_CHOICES = 0.1  # how many objects, on average, ignore the template
UNLIKELY = 10.0  # nats: a shift at which the template loses more is taken only by a random choice
MOST_INTERSECTIONS = 5
OBJECTS_FOR_PATCHES = 500  # with this many, half the templates are patches: small features need many owners to pay
WIDEST_PATCH = 3


class TemplateWeights(NamedTuple):
    """How objects follow a template. It is drawn with the template, and cancels with it."""

    sharpness: float  # multiplies the template's gain
    log_odds: float  # of taking the feature, before the gain


@inlined
def _unexplained_into(state: PackedState, out: np.ndarray, n: int) -> None:
    for w in range(len(out)):
        out[w] = state.planes[0, n, w] & ~state.planes[1, n, w]


@kernel
def _widen(state: PackedState, torus: Torus, k: int, n: int) -> None:
    """Slot k + 1 gets template k and its neighbours along the axes of shifts, as far as object n has them."""
    table, right, down = state.images[k], 1 % torus.across, torus.across % len(state.scores)
    left, up = invert(torus, right), invert(torus, down)
    for w in range(table.shape[1]):
        near = table[0, w] | table[right, w] | table[left, w] | table[down, w] | table[up, w]
        state.images[k + 1, 0, w] = near & state.planes[0, n, w]


@kernel
def _patch_into(torus: Torus, out: np.ndarray, centre: int, radius: int) -> None:
    fill(out, 0)
    for row in range(centre // torus.width - radius, centre // torus.width + radius + 1):
        for column in range(centre % torus.width - radius, centre % torus.width + radius + 1):
            if 0 <= row < torus.height and 0 <= column < torus.width:
                toggle(out, row * torus.width + column)


@kernel
def _intersect(state: PackedState, torus: Torus, kept: np.ndarray) -> None:
    k = state.scalars.n_features
    for w in range(len(kept)):
        state.images[k, 0, w] &= kept[w]
        state.images[k + 1, 0, w] &= kept[w]
    if overlap(state.images[k, 0], state.images[k, 0]) < state.n_on[k]:
        index_image(state, torus, k)


@allocating
def draw_templates(state: PackedState, torus: Torus, stream: np.ndarray) -> TemplateWeights:
    """They are intersected only with objects that share one chosen pixel."""
    k = state.scalars.n_features
    n = below(stream, state.scalars.n_objects)
    scratch = np.empty(state.planes.shape[2], np.uint64)
    blank_slot(state, k)
    narrow = state.images[k, 0]
    _unexplained_into(state, narrow, n)
    state.n_on[k] = state.n_on[k + 1] = overlap(narrow, narrow)
    if state.n_on[k] == 0:
        return TemplateWeights(1.0, 0.0)
    index_image(state, torus, k)
    _widen(state, torus, k, n)
    anchor, intersections = nth_on(narrow, below(stream, state.n_on[k])), below(stream, MOST_INTERSECTIONS + 1)
    if uniform(stream) < state.scalars.n_objects / (state.scalars.n_objects + OBJECTS_FOR_PATCHES):
        _patch_into(torus, scratch, anchor, 1 + below(stream, WIDEST_PATCH))
        _intersect(state, torus, scratch)
        intersections //= 3
    for _ in range(4 * intersections):
        n = below(stream, state.scalars.n_objects)
        _unexplained_into(state, scratch, n)
        for r in range(len(state.scores)):
            state.scores[r] = 2.0 * overlap(state.images[k, r], scratch)
        r = pick(stream, state.scores, log_sum(state.scores))
        if is_on(state.planes[0, n], move_pixel(torus, anchor, r)):
            pull_into(torus, scratch, state.planes[0, n], r)
            _intersect(state, torus, scratch)
            intersections -= 1
            if intersections == 0:
                break
    index_image(state, torus, k + 1)
    rare = math.log(state.scalars.n_objects) * uniform(stream) * below(stream, 2)
    return TemplateWeights(1.0 + 2 * below(stream, 2) if rare == 0 else 1.0, -rare)


@inlined
def _count_templates(state: PackedState) -> int:
    k = state.scalars.n_features
    return 0 if state.n_on[k] == 0 else 1 if state.n_on[k + 1] == state.n_on[k] else 2


@kernel
def _score_choices(state: PackedState, n: int, template: int, weights: TemplateWeights) -> float:
    """log q that object n doesn't take the feature. state.scores[r] is left as log q that it takes it at shift r."""
    scores, random_share = state.scores, RANDOM_CHOICES / (state.scalars.n_objects + 1)
    log_random, log_shifts = math.log(random_share / 2), math.log(len(scores))
    score_placements(state, n, state.scalars.n_features + template, HOPELESS - UNLIKELY, True)
    for r in range(len(scores)):
        scores[r] = scores[r] * weights.sharpness + weights.log_odds
    log_scale = math.log1p(-random_share) - log_add(0.0, log_sum(scores) - log_shifts)
    for r in range(len(scores)):
        scores[r] = log_add(scores[r] + log_scale, log_random) - log_shifts
    return log_add(log_scale, log_random)


@allocating
def draw_column(state: PackedState, stream: np.ndarray, block: FeatureBlock, weights: TemplateWeights) -> None:
    templates = _count_templates(state)
    if templates and uniform(stream) > UNINFORMED_SHARE:
        template = below(stream, templates)
        for n in range(state.scalars.n_objects):
            if log_uniform(stream) > _score_choices(state, n, template, weights):
                block.owned[n] |= 1
                block.shifts[n] = pick(stream, state.scores, log_sum(state.scores))
        return
    m = draw_n_owners(state, stream)
    owners = sample(stream, state.scalars.n_objects, m)
    for i in range(m):
        block.owned[owners[i]] |= 1
        block.shifts[owners[i]] = below(stream, len(state.scores))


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
def log_column_proposal(state: PackedState, torus: Torus, block: FeatureBlock, weights: TemplateWeights) -> float:
    """log q under `draw_column`, summed over the offsets between template and image, which all give one feature."""
    log_q = log_column(state, count_owners(block, 0)) - math.log(state.scalars.alpha * state.scalars.total_rate)
    templates, by_offset = _count_templates(state), np.empty(len(state.scores))
    log_q += math.log(UNINFORMED_SHARE) if templates else 0.0
    for template in range(templates):
        fill(by_offset, 0.0)
        log_rest = math.log((1 - UNINFORMED_SHARE) / templates)
        for n in range(state.scalars.n_objects):
            log_absent = _score_choices(state, n, template, weights)
            if block.owned[n] & 1:
                _add_shifted(torus, by_offset, state.scores, block.shifts[n])
            else:
                log_rest += log_absent
        log_q = log_add(log_q, log_rest + log_sum(by_offset))
    return log_q

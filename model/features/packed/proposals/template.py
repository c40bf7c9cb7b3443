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
from thali.model.features.packed.placements import score_placements
from thali.model.features.packed.shifts import Torus, compose, element, invert, move_pixel
from thali.model.features.packed.state import PackedState, blank_slot, count_shifts, index_image, pull_into, shift_image
from thali.model.features.shared.bits import copy_into, fill, is_on, nth_on, overlap, toggle
from thali.model.features.shared.draws import NOT_OWNED
from thali.model.features.shared.ibp_prior import draw_n_owners
from thali.model.jit.decorators import allocating, inlined, kernel
from thali.model.jit.random import HOPELESS, below, log_add, log_sum, pick, sample, uniform

UNINFORMED_SHARE = 0.1  # of columns drawn from the prior, which lets a feature go that no template would suggest
RANDOM_CHOICES = 0.1  # how many objects, on average, ignore the template
UNLIKELY = 10.0  # nats: a shift at which the template loses more is taken only by a random choice
NEAR_BEST = 8.0  # nats: so is one that is further behind the best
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
def _widen(state: PackedState, k: int, n: int) -> None:
    """Slot k + 1 gets template k and its neighbours along the axes of shifts, as far as object n has them."""
    torus, wide = state.torus, state.images[k + 1]
    right, down = element(torus, 0, 0, 1 % torus.across), element(torus, 0, 1 % torus.down, 0)
    copy_into(wide, state.images[k])
    for r in (right, down, invert(torus, right), invert(torus, down)):
        shift_image(state, k, r)
        for w in range(len(wide)):
            wide[w] |= state.placed[w] & state.planes[0, n, w]


@kernel
def _patch_into(torus: Torus, out: np.ndarray, centre: int, radius: int) -> None:
    fill(out, 0)
    first = centre % torus.width - centre % torus.stride
    for row in range(centre // torus.width - radius, centre // torus.width + radius + 1):
        for column in range(first - radius * torus.stride, first + (radius + 1) * torus.stride):
            if 0 <= row < torus.height and 0 <= column < torus.width:
                toggle(out, row * torus.width + column)


@kernel
def _intersect(state: PackedState, kept: np.ndarray) -> None:
    k = state.scalars.n_features
    for w in range(len(kept)):
        state.images[k, w] &= kept[w]
        state.images[k + 1, w] &= kept[w]
    if overlap(state.images[k], state.images[k]) < state.n_on[k]:
        index_image(state, k)


@allocating
def draw_templates(state: PackedState, stream: np.ndarray) -> TemplateWeights:
    """They are intersected only with objects that share one chosen pixel."""
    k = state.scalars.n_features
    n = below(stream, state.scalars.n_objects)
    scratch = np.empty(state.planes.shape[2], np.uint64)
    blank_slot(state, k)
    narrow = state.images[k]
    _unexplained_into(state, narrow, n)
    state.n_on[k] = state.n_on[k + 1] = overlap(narrow, narrow)
    if state.n_on[k] == 0:
        return TemplateWeights(1.0, 0.0)
    index_image(state, k)
    _widen(state, k, n)
    anchor, intersections = nth_on(narrow, below(stream, state.n_on[k])), below(stream, MOST_INTERSECTIONS + 1)
    if uniform(stream) < state.scalars.n_objects / (state.scalars.n_objects + OBJECTS_FOR_PATCHES):
        _patch_into(state.torus, scratch, anchor, 1 + below(stream, WIDEST_PATCH))
        _intersect(state, scratch)
        intersections //= 3
    for _ in range(4 * intersections):
        n = below(stream, state.scalars.n_objects)
        scores = state.scores[: score_placements(state, n, k, -np.inf, NEAR_BEST)]
        r = state.found[pick(stream, scores, log_sum(scores))]
        if is_on(state.planes[0, n], move_pixel(state.torus, anchor, r)):
            pull_into(state, scratch, state.planes[0, n], r)
            _intersect(state, scratch)
            intersections -= 1
            if intersections == 0:
                break
    index_image(state, k + 1)
    rare = math.log(state.scalars.n_objects) * uniform(stream) * below(stream, 2)
    return TemplateWeights(1.0 + 2 * below(stream, 2) if rare == 0 else 1.0, -rare)


@inlined
def _count_templates(state: PackedState) -> int:
    k = state.scalars.n_features
    return 0 if state.n_on[k] == 0 else 1 if state.n_on[k + 1] == state.n_on[k] else 2


@inlined
def _random_share(state: PackedState) -> float:
    return RANDOM_CHOICES / (state.scalars.n_objects + 1)


@kernel
def _follow(state: PackedState, n: int, template: int, weights: TemplateWeights) -> tuple[int, float]:
    """For an object that follows the template: how many shifts it may take, and the chance that it takes none.

    Those shifts are in state.found, and their chances in state.scores. Otherwise it tosses a coin, and takes any shift.
    """
    count = score_placements(state, n, state.scalars.n_features + template, -UNLIKELY, NEAR_BEST)
    scores, top = state.scores, 0.0
    for i in range(count):
        scores[i] = scores[i] * weights.sharpness + weights.log_odds
        top = max(top, scores[i])
    total = absent = count_shifts(state) * math.exp(-top)
    for i in range(count):
        scores[i] = math.exp(scores[i] - top)
        total += scores[i]
    for i in range(count):
        scores[i] /= total
    return count, absent / total


@allocating
def draw_column(state: PackedState, stream: np.ndarray, block: FeatureBlock, weights: TemplateWeights) -> None:
    templates = _count_templates(state)
    if templates and uniform(stream) > UNINFORMED_SHARE:
        template = below(stream, templates)
        for n in range(state.scalars.n_objects):
            if uniform(stream) < _random_share(state):
                r = below(stream, count_shifts(state)) if uniform(stream) < 0.5 else NOT_OWNED
            else:
                r, left = NOT_OWNED, uniform(stream)
                for i in range(_follow(state, n, template, weights)[0]):
                    r, left = state.found[i] if 0 < left <= state.scores[i] else r, left - state.scores[i]
            if r != NOT_OWNED:
                block.owned[n] |= 1
                block.shifts[n] = r
        return
    m = draw_n_owners(state, stream)
    owners = sample(stream, state.scalars.n_objects, m)
    for i in range(m):
        block.owned[owners[i]] |= 1
        block.shifts[owners[i]] = below(stream, count_shifts(state))


@kernel
def _log_total(logs: np.ndarray) -> float:
    """`log_sum` of numbers that are mostly 0, and never less."""
    top, zeros, total = 0.0, 0, 0.0
    for i in range(len(logs)):
        top, zeros = max(top, logs[i]), zeros + (logs[i] == 0)
    for i in range(len(logs)):
        if logs[i] > max(top - HOPELESS, 0.0):
            total += math.exp(logs[i] - top)
    return top + math.log(total + zeros * math.exp(-top))


@allocating
def log_column_proposal(state: PackedState, block: FeatureBlock, weights: TemplateWeights) -> float:
    """log q under `draw_column`, summed over the offsets between template and image, which all give one feature."""
    owners, templates, random_share = count_owners(block, 0), _count_templates(state), _random_share(state)
    log_q = log_column(state, owners) - math.log(state.scalars.alpha * state.scalars.total_rate)
    log_q += math.log(UNINFORMED_SHARE) if templates else 0.0
    at_random, by_offset = random_share / 2 / count_shifts(state), np.empty(count_shifts(state))
    for template in range(templates):
        fill(by_offset, 0.0)  # the log of how much likelier the owners' shifts are than if all had chosen at random
        log_rest = math.log((1 - UNINFORMED_SHARE) / templates) + owners * math.log(at_random)
        for n in range(state.scalars.n_objects):
            count, absent = _follow(state, n, template, weights)
            if block.owned[n] & 1:
                for i in range(count):
                    offset = compose(state.torus, invert(state.torus, block.shifts[n]), state.found[i])
                    by_offset[offset] += math.log(1 + (1 - random_share) * state.scores[i] / at_random)
            else:
                log_rest += math.log((1 - random_share) * absent + random_share / 2)
        log_q = log_add(log_q, log_rest + _log_total(by_offset))
    return log_q

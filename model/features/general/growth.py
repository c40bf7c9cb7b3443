"""Propose a whole feature: who owns it, how, and its image.

One object, the anchor, owns it. The others come in random order, and each chooses whether and how to own it by the
Indian buffet prior and by how well the image, as the owners so far suggest it, would explain its pixels. The image is
summed out in those choices, and drawn last. Objects sometimes choose blindly, so that any feature could be proposed
and a poor one can die.
"""

import math

import numpy as np

from thali.model.features.general.noise import RATIO, look_up
from thali.model.features.general.options import (
    as_option,
    as_placement,
    draw_option,
    log_prior_over_proposal,
    offer_known,
    offer_new,
    weigh_options,
)
from thali.model.features.general.state import State, type_of
from thali.model.features.packed.state import NOT_OWNED
from thali.model.features.shared.bits import fill
from thali.model.jit.decorators import allocating, inlined, kernel
from thali.model.jit.random import sample

# Only proposals depend on these, which keep products finite and every pixel open to doubt.
LARGEST_RATIO, SUREST = 1e150, 1 - 1e-9


@kernel
def _gather_ratios(b: State, r: int) -> None:
    """Fill b.field with the likelihood ratio of each pixel of an image under r, from the ratios in b.gains."""
    field, ratios, sources = b.field, b.gains, b.sources[r]
    fill(field, 1.0)
    field[len(ratios)] = 0.0
    for d in range(len(ratios)):
        field[sources[d]] *= ratios[d]


@inlined
def _bounded(ratio: float) -> float:
    return ratio if ratio < LARGEST_RATIO else LARGEST_RATIO


@kernel
def foresee(b: State, table: np.ndarray, n: int, first: int, count: int) -> None:
    """Score transformations for object n, with an image of independent pixels summed out: ∏ (1 − soft + soft ratio)."""
    look_up(b, table[RATIO], n)
    soft, field = b.soft, b.field
    for i in range(count):
        _gather_ratios(b, first + i)
        score, product = 0.0, 1.0
        for d in range(len(soft)):
            product *= 1 - soft[d] + soft[d] * _bounded(field[d])
            if not 1e-150 < product < 1e150:
                score, product = score + math.log(product), 1.0
        b.scores[i] = score + math.log(product)


@kernel
def _learn(b: State, r: int) -> None:
    """Bayes' rule on b.soft, for the object that `foresee` last scored."""
    _gather_ratios(b, r)
    soft, field = b.soft, b.field
    for d in range(len(soft)):
        on = soft[d] * _bounded(field[d])
        soft[d] = min(max(on / (on + (1 - soft[d])), 1 - SUREST), SUREST)


@allocating
def propose_owners(
    b: State, rng: np.ndarray, k: int, anchor: int, doubts: np.ndarray, alone: bool, follow: bool
) -> float:
    """Draw the type and placements of feature k, which is lifted, or keep them if `follow`.

    Returns the log of their prior probability, given that the anchor owns the feature, over the chance of drawing them.
    If `alone`, both are given that no other object owns it. Object n chooses blindly with probability doubts[n].
    """
    others, owners, log_ratio = sample(rng, b.s.n_objects - 1, 0 if alone else b.s.n_objects - 1), 0, 0.0
    if not follow:
        fill(b.placement[k], NOT_OWNED)
    fill(b.soft, b.s.theta)
    for i in range(len(others) + 1):
        n = anchor if i == 0 else others[i - 1] + (others[i - 1] >= anchor)
        first, count = offer_new(b) if i == 0 else offer_known(b, b.types[k], owners, i)
        foresee(b, b.plain, n, first, count)
        log_total = weigh_options(b, count)
        if not follow:
            b.placement[k, n] = as_placement(draw_option(b, rng, count, log_total, doubts[n]), first, count)
        r = b.placement[k, n]
        log_ratio += log_prior_over_proposal(b, as_option(r, first, count), log_total, doubts[n])
        if r != NOT_OWNED:
            b.types[k], owners = type_of(b, r), owners + 1
            if i < len(others):
                _learn(b, r)
    b.n_owners[k] = owners
    return log_ratio

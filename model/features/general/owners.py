"""A proposal for who owns a new feature, and how each owner places it.

One object, the anchor, owns it. The others come in random order, and each chooses whether and how to own it by the
Indian buffet prior and by how well the image, as the owners so far suggest it, would explain its pixels. The image is
summed out in those choices, and drawn last. Objects sometimes choose by the prior alone, so that any feature could be
proposed and a poor one can die.
"""

import numpy as np

from thali.model.features.general.correlation import correlate_collapsed, count_shifts
from thali.model.features.general.likelihood import GAIN, RATIO, look_up
from thali.model.features.general.options import (
    as_option,
    as_placement,
    draw_option,
    log_prior_over_proposal,
    set_known_prior,
    set_new_prior,
    weigh_options,
)
from thali.model.features.general.reductions import log_product
from thali.model.features.general.state import GeneralState, type_of
from thali.model.features.shared.bits import fill
from thali.model.features.shared.draws import NOT_OWNED
from thali.model.jit.decorators import allocating, inlined, kernel
from thali.model.jit.random import sample

# Only proposals depend on these, which keep products finite and every pixel uncertain.
LARGEST_RATIO, SUREST = 1e150, 1 - 1e-9


@kernel
def _gather_ratios(state: GeneralState, r: int) -> None:
    """Fill state.field with the likelihood ratio of each pixel of an image under r, from the ratios in state.gains."""
    field, ratios, sources = state.field, state.gains, state.sources[r]
    fill(field, 1.0)
    for d in range(len(ratios)):
        if sources[d] < len(ratios):
            field[sources[d]] *= ratios[d]


@inlined
def _bounded(ratio: float) -> float:
    return ratio if ratio < LARGEST_RATIO else LARGEST_RATIO


@kernel
def _log_collapsed(state: GeneralState, r: int) -> float:
    _gather_ratios(state, r)
    pixel_means, field = state.pixel_means, state.field
    for d in range(len(pixel_means)):
        field[d] = 1 - pixel_means[d] + pixel_means[d] * _bounded(field[d])
    return log_product(field[: len(pixel_means)])


@kernel
def score_collapsed(state: GeneralState, table: np.ndarray, n: int, first: int, count: int, exactly: bool) -> None:
    """Score transformations for object n, with an image of independent pixels summed out: ∏ (1 − mean + mean ratio)."""
    look_up(state, table[RATIO], n)
    shifts = count_shifts(state)
    for start in range(0, count, shifts):
        warp = (first + start) // shifts
        if shifts > 1 and not (exactly and state.copies[warp] > 1):
            correlate_collapsed(state, table[GAIN], n, warp, state.scores[start:])
        else:
            for i in range(start, start + shifts):
                state.scores[i] = _log_collapsed(state, first + i)


@kernel
def _update_pixel_means(state: GeneralState, r: int) -> None:
    """Bayes' rule on state.pixel_means, for the object that `score_collapsed` last scored."""
    _gather_ratios(state, r)
    pixel_means, field = state.pixel_means, state.field
    for d in range(len(pixel_means)):
        on = pixel_means[d] * _bounded(field[d])
        pixel_means[d] = min(max(on / (on + (1 - pixel_means[d])), 1 - SUREST), SUREST)


@allocating
def propose_owners(
    state: GeneralState, stream: np.ndarray, k: int, anchor: int, prior_shares: np.ndarray, alone: bool, replay: bool
) -> float:
    """Draw the type and placements of feature k, which is out of the cover, or keep them if `replay`.

    Returns the log of their prior probability, given that the anchor owns the feature, over the chance of drawing them.
    If `alone`, both are given that no other object owns it. Object n follows the prior with chance prior_shares[n].
    """
    others = sample(stream, state.scalars.n_objects - 1, 0 if alone else state.scalars.n_objects - 1)
    owners = 0
    log_ratio = 0.0
    if not replay:
        fill(state.placement[k], NOT_OWNED)
    fill(state.pixel_means, state.scalars.theta)
    for i in range(len(others) + 1):
        n = anchor if i == 0 else others[i - 1] + (others[i - 1] >= anchor)
        first, count = set_new_prior(state) if i == 0 else set_known_prior(state, state.types[k], owners, i)
        score_collapsed(state, state.likelihood, n, first, count, False)
        log_total = weigh_options(state, count)
        if not replay:
            option = draw_option(state, stream, count, log_total, prior_shares[n])
            state.placement[k, n] = as_placement(option, first, count)
        r = state.placement[k, n]
        log_ratio += log_prior_over_proposal(state, as_option(r, first, count), log_total, prior_shares[n])
        if r != NOT_OWNED:
            state.types[k], owners = type_of(state, r), owners + 1
            if i < len(others):
                _update_pixel_means(state, r)
    state.n_owners[k] = owners
    return log_ratio

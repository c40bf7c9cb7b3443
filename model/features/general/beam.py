"""An unbiased estimate of a new object's probability, given that it brings j new features.

The object decides on each old feature in turn, and then places each new one. A beam holds some paths of decisions so
far. At each step every path is continued by every option, and those are thinned by the optimal resampling of Fearnhead
& Clifford (2003), which keeps the heaviest as they are. Weights look ahead to the new features still to come, as
background noise. They only steer the thinning, so they affect the estimate's variance and not its mean.
"""

import math
from typing import NamedTuple

import numpy as np

from thali.model.features.general.images import log_evidence, propose_image
from thali.model.features.general.likelihood import log_object, log_sparing, score_placements, tabulate
from thali.model.features.general.options import as_placement, set_known_prior, set_new_prior
from thali.model.features.general.owners import score_collapsed
from thali.model.features.general.state import GeneralState, count_transformations, cover_object, require_capacity
from thali.model.features.shared.bits import copy_into, fill
from thali.model.features.shared.draws import NOT_OWNED
from thali.model.jit.decorators import allocating, kernel
from thali.model.jit.random import log_sum, uniform

NEW = -1


class Beam(NamedTuple):
    """Path 0 of an old feature's step is the one that owns nothing so far, if new features are to come."""

    codes: np.ndarray  # (paths, pixels): the item's codes
    log_ratios: np.ndarray  # (paths,): the log of each path's prior over the chance that it is in the beam
    placements: np.ndarray  # (paths, steps)
    images: np.ndarray  # (paths, new features, pixels + 1)


@allocating
def resample_optimally(stream: np.ndarray, logs: np.ndarray, width: int) -> np.ndarray:
    """Keep `width` weights, each with probability min(1, weight / c). Returns the logs of those, −inf where dropped."""
    log_chances = np.zeros(len(logs))
    if len(logs) <= width:
        return log_chances
    unsure, log_c, room, known = logs.copy(), 0.0, width, 0
    while room != known:
        log_c, known = log_sum(unsure) - math.log(room), room
        for i in range(len(logs)):
            if unsure[i] > log_c and room > 1:
                unsure[i], room = -np.inf, room - 1
    until = uniform(stream)
    for i in range(len(logs)):
        if unsure[i] > -np.inf:
            until -= math.exp(unsure[i] - log_c)
            log_chances[i] = -np.inf
            if until < 0 and room:
                log_chances[i], until, room = unsure[i] - log_c, until + 1, room - 1
    return log_chances


@kernel
def score_old(state: GeneralState, n: int, k: int) -> int:
    """Score the options of the new object n for feature k, and count them."""
    first, count = set_known_prior(state, state.types[k], state.n_owners[k], n)
    score_placements(state, state.lookahead, n, k, first, count)
    return count + 1


@kernel
def _score_new(state: GeneralState, n: int) -> int:
    first, count = set_new_prior(state)
    fill(state.pixel_means, state.scalars.theta)
    score_collapsed(state, state.lookahead, n, first, count, True)
    return count


@kernel
def _place_new(state: GeneralState, n: int, r: int) -> int:
    """Ready a spare slot for a feature that object n alone has, under r."""
    k = state.scalars.n_features
    fill(state.placement[k], NOT_OWNED)
    state.placement[k, n] = r
    return k


@allocating
def _allow_for_coupling(state: GeneralState, stream: np.ndarray, beam: Beam, weights: np.ndarray) -> None:
    """Mend a new feature's weights, (paths, transformations), which took its pixels to be independent.

    Each transformation's are corrected by what the contiguity prior makes of it in the heaviest path. That may
    misjudge the other paths, so their gaps behind it are shrunk to their logarithms.
    """
    n, totals, best = state.scalars.n_objects - 1, np.empty(len(weights)), 0
    for p in range(len(weights)):
        best = p if log_sum(weights[p]) > log_sum(weights[best]) else best
    copy_into(state.codes[n], beam.codes[best])
    for r in range(_score_new(state, n)):
        correction = log_evidence(state, stream, state.lookahead, _place_new(state, n, r)) - state.scores[r]
        for p in range(len(weights)):
            weights[p, r] += correction
    for p in range(len(weights)):
        totals[p] = log_sum(weights[p])
    for p in range(len(weights)):
        shift = -totals[p] - math.log1p(log_sum(totals) - totals[p])
        for r in range(weights.shape[1]):
            weights[p, r] += shift


@allocating
def _weigh(state: GeneralState, beam: Beam, k: int) -> np.ndarray:
    """(paths, options), for old feature k or, if it is NEW, for a new one. Leaves the options' priors in the state."""
    n = state.scalars.n_objects - 1
    n_options = len(state.sources) if k == NEW else count_transformations(state, state.types[k]) + 1
    weights = np.empty((len(beam.codes), n_options))
    for p in range(len(weights)):
        copy_into(state.codes[n], beam.codes[p])
        options = _score_new(state, n) if k == NEW else score_old(state, n, k)
        log_path = beam.log_ratios[p] + log_object(state, state.lookahead, n)
        for i in range(options):
            weights[p, i] = log_path + state.log_priors[i] + state.scores[i]
    return weights


@allocating
def _continue(
    state: GeneralState, stream: np.ndarray, beam: Beam, step: int, k: int, weights: np.ndarray, width: int
) -> Beam:
    n, options, size = state.scalars.n_objects - 1, weights.shape[1], 0
    log_chances = resample_optimally(stream, weights.reshape(weights.size), width)
    codes, log_ratios = np.empty((width, state.scalars.n_pixels), state.codes.dtype), np.empty(width)
    steps, j = beam.placements.shape[1], beam.images.shape[1]
    placements, images = np.empty((width, steps), np.int64), np.empty((width, j, state.images.shape[1]), np.uint8)
    for p in range(len(weights)):
        for i in range(options - 1, -1, -1):  # not owning comes first
            if log_chances[p * options + i] > -np.inf:
                copy_into(state.codes[n], beam.codes[p])
                log_ratios[size] = beam.log_ratios[p] + state.log_priors[i] - log_chances[p * options + i]
                copy_into(placements[size], beam.placements[p])
                placements[size, step] = i if k == NEW else as_placement(i, state.bounds[state.types[k]], options - 1)
                for earlier in range(step - steps + j):
                    copy_into(images[size, earlier], beam.images[p, earlier])
                if k == NEW:
                    spare = _place_new(state, n, i)
                    log_ratios[size] += propose_image(state, stream, state.lookahead, spare, False)
                    cover_object(state, n, spare, i, 1)
                    copy_into(images[size, step - steps + j], state.images[spare])
                elif i < options - 1:
                    cover_object(state, n, k, placements[size, step], 1)
                copy_into(codes[size], state.codes[n])
                size += 1
    return Beam(codes[:size], log_ratios[:size], placements[:size], images[:size])


@allocating
def run_beam(
    state: GeneralState, stream: np.ndarray, item: np.ndarray, order: np.ndarray, j: int, width: int
) -> tuple[Beam, bool]:
    """The last beam, and whether it is exact. Its `log_ratios` gain the likelihood, so their sum is the estimate.

    The item takes the place of the state's last object.
    """
    require_capacity(state, j)
    n, steps, exact = state.scalars.n_objects - 1, len(order) + j, j < (1 if state.coupling else 2)
    beam = Beam(item.reshape(1, len(item)), np.zeros(1), np.zeros((1, steps), np.int64), np.empty((1, j, 0), np.uint8))
    for step in range(steps):
        k = order[step] if step < len(order) else NEW
        tabulate(state, state.lookahead, min(j, steps - 1 - step) * log_sparing(state), step)
        weights = _weigh(state, beam, k)
        if k != NEW and j:  # the lookahead may underrate new features, so the path that relies on them alone is kept
            weights[0, -1] = log_sum(weights.reshape(weights.size))
        if k == NEW and state.coupling and weights.size > width:
            _allow_for_coupling(state, stream, beam, weights)
        # Thinning keeps the weights' sum, so where the last step's weights are exact, one survivor is enough.
        settled = step == steps - 1 and (k != NEW or not state.coupling)
        exact &= settled or weights.size <= width
        beam = _continue(state, stream, beam, step, k, weights, 1 if settled else width)
    for p in range(len(beam.codes)):
        copy_into(state.codes[n], beam.codes[p])
        beam.log_ratios[p] += log_object(state, state.likelihood, n)
    return beam, exact

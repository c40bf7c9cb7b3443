"""The probability of a new object under a draw: a sum over j, the number of new features that it brings.

Once the terms fade, each next one is estimated only now and then, and counts for more when it is. So the sum has no
cap, and is unbiased.
"""

import math
from collections.abc import Sequence

import numpy as np

from thali.model.features.general.beam import run_beam, score_old
from thali.model.features.general.likelihood import log_sparing, reset_noise, tabulate
from thali.model.features.general.loading import load
from thali.model.features.general.options import weigh_options
from thali.model.features.general.state import GeneralState, encode, growing_state
from thali.model.features.shared.bits import copy_into
from thali.model.features.shared.draws import FeatureDraws, from_arrays, join
from thali.model.features.shared.log_space import log_poisson, pool_runs
from thali.model.features.shared.pixels import Pixels
from thali.model.features.shared.spec import NoisyOrSpec
from thali.model.jit.decorators import allocating, entry, inlined
from thali.model.jit.random import log_add, log_sum, new_stream, uniform
from thali.model.jit.struct_ref import by_reference
from thali.model.protocol import Arrays, Prediction

RUNS = 3
FADED = 0.01  # a term's share of the sum
NARROWEST, WIDEST, STEP_BUDGET = 8, 64, 200_000  # the beam's width, and the pixels that one step may score


@allocating
def rank_features(state: GeneralState, item: np.ndarray, j: int) -> np.ndarray:
    """Those that would add most to the item come first."""
    n = state.scalars.n_objects - 1
    order = np.empty(state.scalars.n_features, np.int64)
    worth = np.empty(state.scalars.n_features)
    copy_into(state.codes[n], item)
    tabulate(state, state.lookahead, j * log_sparing(state), 0)
    for k in range(len(order)):
        worth[k], i = weigh_options(state, score_old(state, n, k) - 1), k
        while i and worth[order[i - 1]] < worth[k]:
            order[i], i = order[i - 1], i - 1
        order[i] = k
    return order


@allocating
def _log_term(state: GeneralState, stream: np.ndarray, item: np.ndarray, j: int, width: int) -> tuple[float, float]:
    """log P(item | j new features), and the log of that estimate's variance."""
    order, runs = rank_features(state, item, j), np.empty(RUNS)
    for run in range(RUNS):
        beam, exact = run_beam(state, stream, item, order, j, width)
        runs[run] = log_sum(beam.log_ratios)
        if exact:
            return runs[run], -np.inf
    return pool_runs(runs)


@inlined
def chance_of_going_on(j: int, rate: float, share: float) -> float:
    """To the next term, after one that has this share of the sum so far."""
    return 1.0 if j < rate or share > FADED else share / FADED


@allocating
def _log_predictive(
    state: GeneralState, stream: np.ndarray, item: np.ndarray, new_features: bool, width: int
) -> tuple[float, float]:
    """The log probability, and its error: the standard error plus the next term's share, were the terms Poisson."""
    rate, j, log_reached = state.scalars.alpha * state.scalars.singleton_rate, 0, 0.0
    total = variance = -np.inf
    while True:
        log_term, log_variance = _log_term(state, stream, item, j, width)
        log_factor = log_poisson(j, rate) - log_reached if new_features else 0.0
        total, variance = log_add(total, log_factor + log_term), log_add(variance, 2 * log_factor + log_variance)
        share = math.exp(log_factor + log_term - total) if new_features else 0.0
        onward = chance_of_going_on(j, rate, share) if new_features else 0.0
        if not uniform(stream) < onward:
            return total, share * rate / (j + 1) + math.exp(variance / 2 - total)
        j, log_reached = j + 1, log_reached + math.log(onward)


@entry
def predict_items(
    state: GeneralState, stream: np.ndarray, draws: FeatureDraws, items: np.ndarray, new_features: bool, width: int
) -> np.ndarray:
    """(draws, items, [log probability, error])."""
    state, out = by_reference(state), np.empty((len(draws.parameters), len(items), 2))
    for p in range(len(out)):
        load(state, draws, p)
        reset_noise(state)
        for i in range(len(items)):
            out[p, i, 0], out[p, i, 1] = _log_predictive(state, stream, items[i], new_features, width)
    return out


def beam_width(state: GeneralState) -> int:
    return min(max(STEP_BUDGET // state.sources.size, NARROWEST), WIDEST)


def predict(
    spec: NoisyOrSpec, draws: Sequence[Arrays], items: Pixels, new_features: bool, rng: np.random.Generator
) -> Prediction:
    joined, codes = join([from_arrays(draw) for draw in draws]), encode(items.values)
    # What the training objects looked like no longer matters, so blank ones stand in for them.
    blanks = np.zeros((joined.placement.shape[1] + 1, codes.shape[1]), np.int8)
    growing = growing_state(spec, items._replace(values=blanks))
    width = spec.beam_width or beam_width(growing.state)
    found = growing.call(
        lambda state, stream: predict_items(state, stream, joined, codes, bool(new_features), width), new_stream(rng)
    )
    return Prediction(np.minimum(found[..., 0], 0), found[..., 1])  # the estimate of a near certainty can pass 1

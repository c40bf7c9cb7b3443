"""The probability of a new image under a draw: exact, to a bound, where that is cheap; else an unbiased estimate."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from thali.model.features.packed.likelihood import log_object, log_on_pixels
from thali.model.features.packed.loading import load
from thali.model.features.packed.predict.annealed import RUNS, anneal_rows, annealing_steps
from thali.model.features.packed.predict.branch_and_bound import NEGLIGIBLE, enumerate_rows, rank_features
from thali.model.features.packed.predict.by_beam import predict_by_beam
from thali.model.features.packed.predict.new_features import enter_stratum, strata_end
from thali.model.features.packed.shifts import double_into
from thali.model.features.packed.state import PackedState, growing_state, has_shifts
from thali.model.features.shared.bits import copy_into, pack
from thali.model.features.shared.draws import NOT_OWNED, FeatureDraws, from_arrays, join
from thali.model.features.shared.log_space import log_uniform
from thali.model.features.shared.pixels import Pixels
from thali.model.features.shared.spec import NoisyOrSpec
from thali.model.jit.decorators import allocating, entry
from thali.model.jit.random import log_add, new_stream
from thali.model.jit.struct_ref import by_reference
from thali.model.protocol import Arrays, Prediction
from thali.model.transformations import Transformations, count_shifts

FEWEST_NODES, MOST_NODES = 2000, 20_000
SURELY_ESTIMATED = 0.1  # a stratum whose bound is a smaller share of the sum is estimated only now and then
KEPT_TEST_SETS = 256


@allocating
def _log_predictive(state: PackedState, stream: np.ndarray, n: int, new_features: bool) -> tuple[float, float]:
    """log P(x_n | the draw) and its error: a bound on what was dropped plus the standard error of the rest."""
    s = state.scalars
    total = dropped = variance = -np.inf
    j, enumerable = 0, True
    log_bound = enter_stratum(state, n, j)
    while j == 0 or (new_features and not strata_end(state, j, log_bound, total - NEGLIGIBLE)):
        features, factors, log_none = rank_features(state, n)
        log_empty = log_none + (log_bound + log_on_pixels(state, n) if new_features else log_object(state, n))
        if enumerable:
            budget = RUNS * annealing_steps(state, n) * len(features)  # about what the estimator would cost
            budget = FEWEST_NODES if budget < FEWEST_NODES else budget if budget < MOST_NODES else MOST_NODES
            log_sum, log_dropped = enumerate_rows(state, n, features, factors, total - log_empty, budget)
            enumerable = not math.isnan(log_sum)
            if enumerable:
                total, dropped = log_add(total, log_empty + log_sum), log_add(dropped, log_empty + log_dropped)
        if not enumerable:
            log_bound = log_bound if log_bound < log_empty + factors[0] else log_empty + factors[0]
            log_chance = log_bound - total - math.log(SURELY_ESTIMATED)
            log_chance = log_chance if log_chance < 0 else 0.0
            if log_uniform(stream) < log_chance:
                log_sum, log_variance = anneal_rows(state, stream, n, features)
                log_variance = log_add(log_variance, 2 * log_sum + math.log(-math.expm1(log_chance)))
                total = log_add(total, log_empty + log_sum - log_chance)
                variance = log_add(variance, 2 * (log_empty - log_chance) + log_variance)
        j += 1
        log_bound = enter_stratum(state, n, j)
    if new_features:
        dropped = log_add(dropped, log_bound - math.log1p(-s.alpha * s.singleton_rate / (j + 1)))
    return total, math.exp(dropped - total) + math.exp(variance / 2 - total)


@entry
def predict_items(
    state: PackedState, stream: np.ndarray, draws: FeatureDraws, items: np.ndarray, new_features: bool
) -> np.ndarray:
    """(draws, items, [log probability, error]). Each item in turn takes the place of the state's last object.

    `items` is (items, [the pixels that are on, those that are not off], words).
    """
    state = by_reference(state)
    n, out = state.scalars.n_objects - 1, np.empty((len(draws.parameters), len(items), 2))
    for p in range(len(out)):
        load(state, draws, p)
        for i in range(len(items)):
            copy_into(state.planes[0, n], items[i, 0])
            copy_into(state.not_off[n], items[i, 1])
            if has_shifts(state):
                double_into(state.torus, state.doubled_not_off[n], items[i, 1])
            out[p, i, 0], out[p, i, 1] = _log_predictive(state, stream, n, new_features)
    return out


def _canonical(transformations: Transformations, items: Pixels) -> np.ndarray:
    """Each item under the transformation that sorts first. Its copies then get the same value to the last bit."""
    (height, width), chosen = items.shape, items.values.copy()
    count, stride = len(transformations.warps), transformations.stride
    down, across = count_shifts(transformations.translations, items.shape, stride)
    turns = transformations.sources(items.shape, height * width, down * across * np.arange(count))
    for item in chosen[:, : height * width] if down * across * count > 1 else ():
        tiled = np.tile(item[turns].reshape(count, height, width), (2, 2))
        windows = np.lib.stride_tricks.sliding_window_view(tiled, items.shape, (1, 2))[:, :down, ::stride][
            :, :, :across
        ]
        item[:] = min((window for turn in windows for row in turn for window in row), key=np.ndarray.tobytes).ravel()
    return chosen


def _distinct(draws: Sequence[FeatureDraws]) -> tuple[FeatureDraws, list[int]]:
    """A prediction depends only on the parameters, the images and how many own each."""
    kept: list[FeatureDraws] = []
    places: dict[tuple[bytes, ...], int] = {}
    which = []
    for draw in draws:
        features = np.column_stack([draw.images, (draw.placement != NOT_OWNED).sum(1, dtype=np.uint64)])
        which.append(places.setdefault((draw.parameters.tobytes(), *sorted(map(bytes, features))), len(places)))
        if len(kept) < len(places):
            kept.append(draw)
    return join(kept), which


@lru_cache(maxsize=KEPT_TEST_SETS)
def _distinct_items(
    transformations: Transformations, shape: tuple[int, int], count: int, content: bytes
) -> tuple[np.ndarray, np.ndarray]:
    """Every task of a condition has the same items, and sorting their placements can take longer than predicting."""
    items = Pixels(np.frombuffer(content, np.int8).reshape(count, -1), shape)
    return np.unique(_canonical(transformations, items), axis=0, return_inverse=True)


def _predict_in_full(
    spec: NoisyOrSpec, stream: np.ndarray, draws: FeatureDraws, items: Pixels, new_features: bool
) -> np.ndarray:
    packed = np.stack([pack(items.values == 1), pack(items.values)], 1)
    # What the training objects looked like no longer matters, so blank ones stand in for them.
    blanks = np.zeros((draws.placement.shape[1] + 1, items.values.shape[1]), np.int8)
    return growing_state(spec, items._replace(values=blanks)).call(
        lambda state, stream: predict_items(state, stream, draws, packed, bool(new_features)), stream
    )


def predict(
    spec: NoisyOrSpec, draws: Sequence[Arrays], items: Pixels, new_features: bool, rng: np.random.Generator
) -> Prediction:
    distinct, which_draw = _distinct([from_arrays(draw) for draw in draws])
    content = items.values.astype(np.int8).tobytes()
    values, which_item = _distinct_items(spec.transformations, items.shape, len(items.values), content)
    method = predict_by_beam if spec.beam_width else _predict_in_full
    found = method(spec, new_stream(rng), distinct, items._replace(values=values.copy()), new_features)
    found = found[which_draw][:, which_item.ravel()]
    return Prediction(found[..., 0], found[..., 1])

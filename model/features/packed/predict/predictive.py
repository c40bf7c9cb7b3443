"""The probability of a new image under a draw: exact, to a bound, where that is cheap; else an unbiased estimate."""

import math
from collections.abc import Sequence

import numpy as np

from thali.model.features.packed.draws import Population, from_arrays, join, load
from thali.model.features.packed.engine import Workspace
from thali.model.features.packed.likelihood import log_object, log_on_pixels
from thali.model.features.packed.predict.annealed import RUNS, anneal_rows, annealing_steps
from thali.model.features.packed.predict.branch_and_bound import NEGLIGIBLE, enumerate_rows, rank_features
from thali.model.features.packed.predict.new_features import enter_stratum, strata_end
from thali.model.features.packed.shifts import Torus
from thali.model.features.packed.state import NOT_OWNED, Buffet
from thali.model.features.shared.bits import copy_into, pack
from thali.model.features.shared.spec import Spec
from thali.model.jit.decorators import allocating, entry
from thali.model.jit.random import log_add, new_stream, uniform
from thali.model.jit.struct_ref import by_reference
from thali.model.protocol import Arrays, Prediction

FEWEST_NODES, MOST_NODES = 2000, 20_000
SURELY_ESTIMATED = 0.1  # a stratum whose bound is a smaller share of the sum is estimated only now and then


@allocating
def _log_predictive(b: Buffet, rng: np.ndarray, n: int, new_features: bool) -> tuple[float, float]:
    """log P(x_n | the draw) and its error: a bound on what was dropped plus the standard error of the rest."""
    total = dropped = variance = -np.inf
    j, enumerable = 0, True
    log_bound = enter_stratum(b, n, j)
    while j == 0 or (new_features and not strata_end(b, j, log_bound, total - NEGLIGIBLE)):
        features, factors, log_none = rank_features(b, n)
        log_empty = log_none + (log_bound + log_on_pixels(b, n) if new_features else log_object(b, n))
        if enumerable:
            budget = RUNS * annealing_steps(b, n) * len(features)  # about what the estimator would cost
            budget = FEWEST_NODES if budget < FEWEST_NODES else budget if budget < MOST_NODES else MOST_NODES
            log_sum, log_dropped = enumerate_rows(b, n, features, factors, total - log_empty, budget)
            enumerable = not math.isnan(log_sum)
            if enumerable:
                total, dropped = log_add(total, log_empty + log_sum), log_add(dropped, log_empty + log_dropped)
        if not enumerable:
            log_bound = log_bound if log_bound < log_empty + factors[0] else log_empty + factors[0]
            log_chance = log_bound - total - math.log(SURELY_ESTIMATED)
            log_chance = log_chance if log_chance < 0 else 0.0
            if math.log(uniform(rng)) < log_chance:
                log_sum, log_variance = anneal_rows(b, rng, n, features)
                log_variance = log_add(log_variance, 2 * log_sum + math.log(-math.expm1(log_chance)))
                total = log_add(total, log_empty + log_sum - log_chance)
                variance = log_add(variance, 2 * (log_empty - log_chance) + log_variance)
        j += 1
        log_bound = enter_stratum(b, n, j)
    if new_features:
        dropped = log_add(dropped, log_bound - math.log1p(-b.s.alpha * b.s.fresh / (j + 1)))
    return total, math.exp(dropped - total) + math.exp(variance / 2 - total)


@entry
def predict_items(
    b: Buffet, torus: Torus, rng: np.ndarray, draws: Population, items: np.ndarray, new_features: bool
) -> np.ndarray:
    """(draws, items, [log probability, error]). Each item in turn takes the place of b's last object."""
    b, torus = by_reference(b), by_reference(torus)
    n, out = b.s.n_objects - 1, np.empty((len(draws.parameters), len(items), 2))
    for p in range(len(out)):
        load(b, torus, draws, p)
        for i in range(len(items)):
            copy_into(b.planes[0, n], items[i])
            out[p, i, 0], out[p, i, 1] = _log_predictive(b, rng, n, new_features)
    return out


def _canonical(items: np.ndarray, shifts: tuple[int, int]) -> np.ndarray:
    """Each item, packed, under the shift that sorts first. Shifted copies then get the same value to the last bit."""
    if shifts == (1, 1):
        return pack(items.reshape(len(items), -1))
    chosen = []
    for item in items:
        windows = np.lib.stride_tricks.sliding_window_view(np.tile(item, (2, 2)), item.shape)
        chosen.append(min(pack(windows[: shifts[0], : shifts[1]].reshape(-1, item.size)), key=np.ndarray.tobytes))
    return np.array(chosen)


def _distinct(draws: Sequence[Population]) -> tuple[Population, list[int]]:
    """A prediction depends only on the parameters, the images and how many own each."""
    kept: list[Population] = []
    places: dict[tuple[bytes, ...], int] = {}
    which = []
    for draw in draws:
        features = np.column_stack([draw.images, (draw.placement != NOT_OWNED).sum(1, dtype=np.uint64)])
        which.append(places.setdefault((draw.parameters.tobytes(), *sorted(map(bytes, features))), len(places)))
        if len(kept) < len(places):
            kept.append(draw)
    return join(kept), which


def predict(
    spec: Spec, draws: Sequence[Arrays], items: np.ndarray, new_features: bool, rng: np.random.Generator
) -> Prediction:
    population, which_draw = _distinct([from_arrays(draw) for draw in draws])
    packed, which_item = np.unique(_canonical(items, spec.shifts(items.shape[1:])), axis=0, return_inverse=True)
    # What the training objects looked like no longer matters, so blank ones stand in for them.
    blanks = np.zeros((population.placement.shape[1] + 1, *items.shape[1:]), np.uint8)
    workspace = Workspace(blanks, spec.translations, spec.ownership)
    found = workspace.call(
        lambda b, stream: predict_items(b, workspace.torus, stream, population, packed, bool(new_features)),
        new_stream(rng),
    )[which_draw][:, which_item.ravel()]
    return Prediction(found[..., 0], found[..., 1])

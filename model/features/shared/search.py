"""A search for a good state before the chain starts. Each chain makes its own, and it need not be a valid sampler.

From nothing, the engine grows features. Then, again and again, some features are removed and the engine grows on from
the rest, and the better state is kept. When that stalls, other factorings of the best state are tried, and if one
gains, the removing begins again. Last, objects that own the same features are tried as wholes around a shared core,
which no single move reaches from their parts. Among many features all that changes too little, so there the published
sweep is annealed as another kind of start.

States are compared with their images roughly summed out: the joint density alone would favour those whose pixels
happen to be well determined.
"""

import math

import numpy as np

from thali.model.features.shared.draws import NOT_OWNED, FeatureDraws, single
from thali.model.features.shared.engine import Engine, ScoredDraw
from thali.model.features.shared.refactoring import refactorings
from thali.model.features.shared.schedule import gibbs_schedule
from thali.model.jit.random import new_stream

FRESH_STARTS, MOST_CYCLES = 3, 5
PATIENCE = 6  # stop after this many rounds without a gain
CLEAR_GAIN = 3.0  # nats; less is sampling noise
EFFORT = 200  # a run of rounds ends once their features add up to this
REFACTORING_EFFORT = 1500  # the most refactorings that a round tries, times its features
MANY_FEATURES = math.isqrt(REFACTORING_EFFORT) + 1  # from here on, that effort cannot try each feature once
MELTING_TEMPERATURE, ANNEALING_SWEEPS = 2.0, 200
FIXED = np.zeros((4, 2))  # priors that hold every parameter at its value, as the search does


def _remove_some(draw: FeatureDraws, idle: int, rng: np.random.Generator) -> FeatureDraws:
    """Every other round takes more of the least owned features, where mistakes gather; the rest take any few."""
    count = len(draw.images)
    if idle % 2:
        kept = rng.permutation(count)[1 + rng.geometric(0.5) :]
    else:
        kept = np.argsort((draw.placement != NOT_OWNED).sum(1), kind="stable")[1 + idle // 2 :]
    return single(draw.placement[kept], draw.images[kept], draw.parameters)


def _wholes_around_core(draw: FeatureDraws) -> FeatureDraws | None:
    """A feature for the pixels that all objects have, and one for the rest of each kind of object, if kinds are few."""
    shared = (draw.placement != NOT_OWNED).sum(1) > 1  # a speck that one object keeps to itself makes no kind
    draw = single(draw.placement[shared], draw.images[shared], draw.parameters)
    owned = draw.placement != NOT_OWNED
    if not len(owned):
        return None
    kinds, kind_of = np.unique(owned.T, axis=0, return_inverse=True)
    if draw.placement[owned].any() or not 1 < len(kinds) <= len(draw.images):
        return None
    wholes = np.array([np.bitwise_or.reduce(draw.images[kind]) for kind in kinds])
    core = np.bitwise_and.reduce(wholes)
    owners = np.vstack([np.ones(owned.shape[1], bool), kind_of.ravel() == np.arange(len(kinds))[:, None]])
    images = np.vstack([core, wholes & ~core])
    not_blank = images.any(1)
    return single(np.where(owners, 0, NOT_OWNED)[not_blank], images[not_blank], draw.parameters)


def _refactor(engine: Engine, stream: np.ndarray, found: ScoredDraw) -> ScoredDraw:
    """Take the first refactoring that gains, again and again, until none does or too many have been tried."""
    tries = REFACTORING_EFFORT // (1 + len(found.draw.images))
    while tries > len(found.draw.images):
        for draw in refactorings(engine.spec, engine.pixels, found.draw):
            polished, tries = engine.polish(stream, draw), tries - 1
            if polished.score > found.score + CLEAR_GAIN:
                found = polished
                break
        else:
            break
    return found


def _regrow(engine: Engine, stream: np.ndarray, best: ScoredDraw, rng: np.random.Generator) -> ScoredDraw:
    idle, effort = 0, 0
    while idle < PATIENCE and effort < EFFORT:
        found = engine.grow(stream, _remove_some(best.draw, idle, rng))
        idle = 0 if found.score > best.score + CLEAR_GAIN else idle + 1
        best, effort = max(best, found, key=_score), effort + 1 + len(found.draw.images)
    return best


def _anneal(engine: Engine, stream: np.ndarray, empty: FeatureDraws) -> ScoredDraw:
    """The published sweep's first passes make far too many features. Heat melts away those that few objects share."""
    temperatures = np.append([1, 1], 1 / np.linspace(1 / MELTING_TEMPERATURE, 1, ANNEALING_SWEEPS))
    return engine.grow(stream, engine.sweep(stream, gibbs_schedule(engine.moves, FIXED, 0), empty, temperatures).last)


def _score(scored: ScoredDraw) -> float:
    return scored.score


def search(engine: Engine, empty: FeatureDraws, rng: np.random.Generator) -> FeatureDraws:
    stream, fresh = new_stream(rng), list[ScoredDraw]()
    while len(fresh) < FRESH_STARTS and sum(1 + len(each.draw.images) for each in fresh) < EFFORT:
        fresh.append(engine.grow(stream, empty))
    best = max(fresh, key=_score)
    for _ in range(MOST_CYCLES if len(best.draw.images) < EFFORT else 0):
        best = _regrow(engine, stream, best, rng)
        if (refactored := _refactor(engine, stream, best)) is best:
            break
        best = refactored
    if (wholes := _wholes_around_core(best.draw)) is not None:
        best = max(best, engine.polish(stream, wholes), engine.grow(stream, wholes), key=_score)
    if len(best.draw.images) >= MANY_FEATURES:
        best = max(best, _anneal(engine, stream, empty), key=_score)
    return best.draw

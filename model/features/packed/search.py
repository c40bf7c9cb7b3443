"""A search for a good state before the chain starts. Each chain makes its own, and it need not be a valid sampler.

From nothing, features are grown by births before any object may keep a feature to itself, since an object that does so
explains itself and leaves no reason to share. Then, again and again, some features are torn out and the rest regrown,
and the better state is kept. Last, objects that own the same features are tried as wholes around a shared core, which
no single move reaches from their parts.

States are compared with their images roughly summed out: the joint density alone would favour those whose pixels
happen to be well determined.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from thali.model.features.packed.draws import Population, single
from thali.model.features.packed.engine import Workspace
from thali.model.features.packed.gibbs.images import image_surprise
from thali.model.features.packed.state import NOT_OWNED
from thali.model.features.packed.sweep import sweep
from thali.model.features.shared.schedule import Move, Plan, mcmc_plan, tries
from thali.model.jit.random import new_stream

FRESH_STARTS = 3
PATIENCE = 6  # stop after this many rounds without a gain
CLEAR_GAIN = 3.0  # nats; less is sampling noise
EFFORT = 250  # no new round starts once the features of all rounds add up to this
LEAST_GROWING_SWEEPS, MOST_GROWING_SWEEPS = 3, 60
FIXED = np.zeros((4, 2))


class Candidate(NamedTuple):
    score: float
    draw: Population


Grow = Callable[[np.ndarray, Population], Candidate]  # takes the random stream, and the state to grow from


def grow(workspace: Workspace, stream: np.ndarray, draw: Population) -> Candidate:
    # Births come first, while what was torn out is still unexplained.
    draw = sweep(workspace, stream, Plan(FIXED, tries({Move.BIRTH_DEATH: 4}), images=True), draw, np.ones(1)).last
    for done in range(1, MOST_GROWING_SWEEPS + 1):
        count = len(draw.images)
        moves = tries({Move.BIRTH_DEATH: max(8, count), Move.SPLIT_MERGE: 2, Move.RECOMBINE: 2})
        draw = sweep(workspace, stream, Plan(FIXED, moves, owners=True, images=True), draw, np.ones(1)).last
        if done >= LEAST_GROWING_SWEEPS and len(draw.images) <= count:
            break
    settle = mcmc_plan(FIXED, 1, workspace.shifts > 1)
    record = sweep(workspace, stream, settle, draw, np.ones(2))
    surprise = workspace.call(lambda b, _: image_surprise(b, workspace.torus, record.last), stream)
    return Candidate(record.traces[0, -1, 1] + surprise, record.last)


def _tear(draw: Population, idle: int, rng: np.random.Generator) -> Population:
    """Every other round takes more of the least owned features, where mistakes gather; the rest take any few."""
    count = len(draw.images)
    if idle % 2:
        kept = rng.permutation(count)[1 + rng.geometric(0.5) :]
    else:
        kept = np.argsort((draw.placement != NOT_OWNED).sum(1), kind="stable")[1 + idle // 2 :]
    return single(draw.placement[kept], draw.images[kept], draw.parameters)


def _wholes_around_core(draw: Population) -> Population | None:
    """A feature for the pixels that all objects have, and one for the rest of each kind of object, if kinds are few."""
    owned = draw.placement != NOT_OWNED
    kinds, kind_of = np.unique(owned.T, axis=0, return_inverse=True)
    if draw.placement[owned].any() or not 1 < len(kinds) <= len(draw.images):
        return None
    wholes = np.array([np.bitwise_or.reduce(draw.images[kind]) for kind in kinds])
    core = np.bitwise_and.reduce(wholes)
    owners = np.vstack([np.ones(owned.shape[1], bool), kind_of.ravel() == np.arange(len(kinds))[:, None]])
    images = np.vstack([core, wholes & ~core])
    inked = images.any(1)
    return single(np.where(owners, 0, NOT_OWNED)[inked], images[inked], draw.parameters)


def search(regrow: Grow, empty: Population, rng: np.random.Generator) -> Population:
    stream = new_stream(rng)
    best, rounds, idle, effort = Candidate(-np.inf, empty), 0, 0, 0
    while idle < PATIENCE and effort < EFFORT:
        fresh = rounds < FRESH_STARTS
        found = regrow(stream, empty if fresh else _tear(best.draw, idle, rng))
        idle = 0 if fresh or found.score > best.score + CLEAR_GAIN else idle + 1
        best = found if found.score > best.score else best
        rounds, effort = rounds + 1, effort + 1 + len(found.draw.images)
    if (wholes := _wholes_around_core(best.draw)) is not None:
        best = max(best, regrow(stream, wholes), key=lambda candidate: candidate.score)
    return best.draw

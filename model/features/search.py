"""A search for a good state before the chain starts. Each chain makes its own, and it need not be a valid sampler.

From nothing, features are grown by births before any object may keep a feature to itself, since an object that does so
explains itself and leaves no reason to share. Then, again and again, some features are torn out and the rest regrown,
and the better state is kept. States are compared with their images roughly summed out: the joint density alone would
favour those whose pixels happen to be well determined.
"""

from typing import NamedTuple

import numpy as np

from thali.model.features.images import image_surprise
from thali.model.features.plan import Move, Plan, mcmc_plan, tries
from thali.model.features.population import Population, single
from thali.model.features.sweep import sweep
from thali.model.features.workspace import Workspace
from thali.model.stream import new_stream

FRESH_STARTS = 3
PATIENCE = 6  # stop after this many rounds without a gain
MOST_ROUNDS = 30
CLEAR_GAIN = 3.0  # nats; less is sampling noise
GROWING_SWEEPS, SETTLING_SWEEPS = 3, 2


class Candidate(NamedTuple):
    score: float
    draw: Population


def _grow(workspace: Workspace, stream: np.ndarray, draw: Population) -> Candidate:
    fixed = np.zeros((4, 2))
    repair = Plan(fixed, tries({Move.BIRTH_DEATH: 4}), images=True)
    grow = Plan(fixed, tries({Move.BIRTH_DEATH: 8, Move.SPLIT_MERGE: 2, Move.RECOMBINE: 2}), owners=True, images=True)
    settle = mcmc_plan(fixed, 1, len(workspace.objects), workspace.shifts > 1)
    for plan, sweeps in ((repair, 1), (grow, GROWING_SWEEPS), (settle, SETTLING_SWEEPS)):
        record = sweep(workspace, stream, plan, draw, np.ones(sweeps))
        draw = record.last
    surprise = workspace.call(lambda b, _: image_surprise(b, workspace.torus, draw), stream)
    return Candidate(record.traces[0, -1, 1] + surprise, draw)


def _tear(draw: Population, rng: np.random.Generator) -> Population:
    count = len(draw.images)
    kept = rng.permutation(count)[rng.geometric(0.5) :]
    return single(draw.placement[kept], draw.images[kept], draw.parameters)


def search(workspace: Workspace, empty: Population, rng: np.random.Generator) -> Population:
    stream = new_stream(rng)
    best = max((_grow(workspace, stream, empty) for _ in range(FRESH_STARTS)), key=lambda found: found.score)
    idle = 0
    for _ in range(MOST_ROUNDS):
        found = _grow(workspace, stream, _tear(best.draw, rng))
        idle = 0 if found.score > best.score + CLEAR_GAIN else idle + 1
        best = found if found.score > best.score else best
        if idle == PATIENCE:
            break
    return best.draw

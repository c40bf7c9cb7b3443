"""A sweep of the general engine. It follows the packed engine's plans, and has four of their moves."""

import math

import numpy as np

from thali.model.features.general.images import log_evidence, log_gain, log_image, redraw_image
from thali.model.features.general.noise import count_pixels, log_objects, reset_noise
from thali.model.features.general.replace import redraw_singles, replace
from thali.model.features.general.rows import rebuild, redraw_row, redraw_type
from thali.model.features.general.state import State, count_transformations, lay, lift, load, require_room, save
from thali.model.features.packed.density import log_ownership
from thali.model.features.packed.draws import Population
from thali.model.features.packed.gibbs.parameters import slice_parameters, trace
from thali.model.features.packed.sweep import TRACED, Record
from thali.model.features.shared.bits import copy_into
from thali.model.features.shared.schedule import Move, Plan
from thali.model.jit.decorators import allocating, entry, kernel
from thali.model.jit.random import below, sample, uniform
from thali.model.jit.struct_ref import by_reference

FIRST_TYPE = len(TRACED)  # one more column of the traces: how many features are of the first type
MOST_PIECES = 4


@kernel
def _log_image_summed_out(b: State, rng: np.ndarray, k: int) -> float:
    """What takes the place of log P(image) in the joint, if this image alone is summed out."""
    require_room(b, 1)
    spare = b.s.n_features
    copy_into(b.placement[spare], b.placement[k])
    lift(b, k)
    estimate = log_evidence(b, rng, b.plain, spare) - log_gain(b, b.plain, k)
    lay(b, k)
    return max(estimate, log_image(b, k))


@kernel
def _log_joint(b: State, rng: np.ndarray, summed_out: bool) -> float:
    total = log_ownership(b) + log_objects(b, 0, b.s.n_objects)
    for k in range(b.s.n_features):
        total += b.log_types[b.types[k]] - b.n_owners[k] * math.log(count_transformations(b, b.types[k]))
        total += _log_image_summed_out(b, rng, k) if summed_out else log_image(b, k)
    return total


@allocating
def _gibbs(b: State, rng: np.ndarray, plan: Plan) -> None:
    for n in range(b.s.n_objects):
        if plan.owners:
            redraw_row(b, rng, n)
        if plan.singles:
            redraw_singles(b, rng, n)
    for k in sample(rng, b.s.n_features, b.s.n_features):
        if plan.shifts:
            redraw_type(b, rng, k)
        if plan.images:
            redraw_image(b, rng, k)


@allocating
def _try(b: State, rng: np.ndarray, move: int, forward: bool) -> bool:
    if move == Move.REBUILD.value:
        return rebuild(b, rng)
    fewer, more = 1, 1  # a regrowth
    if move == Move.BIRTH_DEATH.value:
        fewer = 0
    elif move == Move.SPLIT_MERGE.value:
        more = 2 if uniform(rng) < 0.5 else 3 + below(rng, MOST_PIECES - 2)
    return replace(b, rng, fewer if forward else more, more if forward else fewer)


@entry
def run_sweeps(
    b: State, rng: np.ndarray, plan: Plan, draws: Population, heat: np.ndarray, age: int, summed_out: bool, out: Record
) -> None:
    """Give each draw one sweep at each temperature in `heat`. `age` is the number of sweeps that came before.

    With the images `summed_out`, one at a time, the traced log joint is roughly that of the rest of the state.
    """
    b, plan, highest = by_reference(b), by_reference(plan), -np.inf
    for p in range(len(draws.parameters)):
        load(b, draws, p)
        for step in range(len(heat)):
            b.s.beta, row = 1 / heat[step], out.traces[p, step]
            reset_noise(b)
            _gibbs(b, rng, plan)
            for move in range(len(plan.tries)):
                due = move != Move.SPLIT_MERGE.value or (age + step + 1) % plan.split_merge_every == 0
                for _ in range(int(plan.tries[move] + uniform(rng)) if due else 0):
                    way = below(rng, 2)
                    out.moves[move, way, 0] += 1
                    out.moves[move, way, 1] += _try(b, rng, move, way == 0)
            if plan.parameters:
                slice_parameters(b.s, rng, plan.priors, count_pixels(b))
            if plan.parameters or b.s.beta != 1:
                b.s.beta = 1.0
                reset_noise(b)
            trace(b.s, plan.priors, _log_joint(b, rng, summed_out), row)
            row[FIRST_TYPE] = 0
            for k in range(b.s.n_features):
                row[FIRST_TYPE] += b.types[k] == 0
            if row[1] > highest:
                highest = row[1]
                save(b, out.best, 0)
        save(b, out.last, p)

"""A sweep of the general engine: the Gibbs updates, and then the moves that the schedule asks for."""

import math

import numpy as np

from thali.model.features.general.images import log_evidence, log_gain, log_image, redraw_image
from thali.model.features.general.likelihood import count_pixels, log_objects, reset_noise
from thali.model.features.general.loading import load, save
from thali.model.features.general.moves.table import try_move
from thali.model.features.general.replace import redraw_singletons
from thali.model.features.general.rows import redraw_row, redraw_type
from thali.model.features.general.state import (
    GeneralState,
    add_to_cover,
    count_transformations,
    remove_from_cover,
    require_capacity,
)
from thali.model.features.shared.bits import copy_into
from thali.model.features.shared.draws import FeatureDraws
from thali.model.features.shared.engine import SweepResult
from thali.model.features.shared.ibp_prior import log_ownership
from thali.model.features.shared.parameters import TRACED, slice_parameters, trace
from thali.model.features.shared.schedule import SweepSchedule, draw_tries
from thali.model.jit.decorators import allocating, entry, kernel
from thali.model.jit.random import below, sample
from thali.model.jit.struct_ref import by_reference

FIRST_TYPE = len(TRACED)  # one more column of the traces: how many features are of the first type


@kernel
def _log_image_summed_out(state: GeneralState, stream: np.ndarray, k: int) -> float:
    """What takes the place of log P(image) in the joint, if this image alone is summed out."""
    require_capacity(state, 1)
    spare = state.scalars.n_features
    copy_into(state.placement[spare], state.placement[k])
    remove_from_cover(state, k)
    estimate = log_evidence(state, stream, state.likelihood, spare) - log_gain(state, state.likelihood, k)
    add_to_cover(state, k)
    return max(estimate, log_image(state, k))


@kernel
def _log_joint(state: GeneralState, stream: np.ndarray, summed_out: bool) -> float:
    total = log_ownership(state) + log_objects(state, 0, state.scalars.n_objects)
    for k in range(state.scalars.n_features):
        t = state.types[k]
        total += state.log_types[t] - state.n_owners[k] * math.log(count_transformations(state, t))
        total += _log_image_summed_out(state, stream, k) if summed_out else log_image(state, k)
    return total


@allocating
def _gibbs(state: GeneralState, stream: np.ndarray, schedule: SweepSchedule) -> None:
    for n in range(state.scalars.n_objects):
        if schedule.owners:
            redraw_row(state, stream, n)
        if schedule.singletons:
            redraw_singletons(state, stream, n)
    for k in sample(stream, state.scalars.n_features, state.scalars.n_features):
        if schedule.placements:
            redraw_type(state, stream, k)
        if schedule.images:
            redraw_image(state, stream, k)


@entry
def run_sweeps(
    state: GeneralState,
    stream: np.ndarray,
    schedule: SweepSchedule,
    draws: FeatureDraws,
    temperatures: np.ndarray,
    age: int,
    summed_out: bool,
    out: SweepResult,
) -> None:
    """The body of `GeneralEngine.sweep`."""
    state, schedule, highest = by_reference(state), by_reference(schedule), -np.inf
    for p in range(len(draws.parameters)):
        load(state, draws, p)
        for step in range(len(temperatures)):
            state.scalars.inverse_temperature, row = 1 / temperatures[step], out.traces[p, step]
            reset_noise(state)
            _gibbs(state, stream, schedule)
            for move in range(len(schedule.tries)):
                for _ in range(draw_tries(schedule, stream, move, age + step + 1)):
                    direction = below(stream, 2)
                    out.moves[move, direction, 0] += 1
                    out.moves[move, direction, 1] += try_move(move, (state, stream, direction == 0))
            if schedule.parameters:
                slice_parameters(state.scalars, stream, schedule.priors, count_pixels(state))
            if schedule.parameters or state.scalars.inverse_temperature != 1:
                state.scalars.inverse_temperature = 1.0
                reset_noise(state)
            trace(state.scalars, schedule.priors, _log_joint(state, stream, summed_out), row)
            row[FIRST_TYPE] = 0
            for k in range(state.scalars.n_features):
                row[FIRST_TYPE] += state.types[k] == 0
            if row[1] > highest:
                highest = row[1]
                save(state, out.best, 0)
        save(state, out.last, p)
        out.log_likelihoods[p] = log_objects(state, 0, state.scalars.n_objects)

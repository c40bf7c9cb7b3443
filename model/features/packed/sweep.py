"""A sweep: the published Gibbs updates, and then the Metropolis-Hastings moves that the schedule asks for."""

import numpy as np

from thali.model.features.packed.density import log_joint
from thali.model.features.packed.gibbs.images import redraw_images
from thali.model.features.packed.gibbs.parameters import redraw_parameters
from thali.model.features.packed.gibbs.rows import is_row_settled, redraw_row, redraw_shifts
from thali.model.features.packed.gibbs.singletons import redraw_singletons, weigh_first_feature
from thali.model.features.packed.likelihood import log_likelihood
from thali.model.features.packed.loading import load, save
from thali.model.features.packed.moves.table import try_move
from thali.model.features.packed.state import PackedState
from thali.model.features.shared.draws import FeatureDraws
from thali.model.features.shared.engine import SweepResult
from thali.model.features.shared.parameters import trace
from thali.model.features.shared.schedule import SweepSchedule, draw_tries
from thali.model.jit.decorators import allocating, entry
from thali.model.jit.random import HOPELESS, shuffle_into, uniform
from thali.model.jit.struct_ref import by_reference


@allocating
def _update_rows(state: PackedState, stream: np.ndarray, schedule: SweepSchedule) -> None:
    s, first, order = state.scalars, weigh_first_feature(state), np.empty(len(state.n_on), np.int64)
    decisive = HOPELESS + max(-state.log_odds[1], state.log_odds[s.n_objects - 1], 0.0)
    for n in range(s.n_objects):
        if schedule.placements or (schedule.owners and not is_row_settled(state, n, decisive)):
            shuffle_into(stream, order, s.n_features)  # an order tied to the features' age would bias the chain
            if schedule.owners:
                redraw_row(state, stream, n, order[: s.n_features])
            if schedule.placements:
                redraw_shifts(state, stream, n, order[: s.n_features])
        if schedule.singletons:
            redraw_singletons(state, stream, n, first)


@entry
def run_sweeps(
    state: PackedState,
    stream: np.ndarray,
    schedule: SweepSchedule,
    draws: FeatureDraws,
    temperatures: np.ndarray,
    age: int,
    out: SweepResult,
) -> None:
    """The body of `Engine.sweep`."""
    state, schedule, highest = by_reference(state), by_reference(schedule), -np.inf
    for p in range(len(draws.parameters)):
        load(state, draws, p)
        for step in range(len(temperatures)):
            state.scalars.inverse_temperature = 1 / temperatures[step]
            if schedule.owners or schedule.placements or schedule.singletons:
                _update_rows(state, stream, schedule)
            if schedule.images:
                redraw_images(state, stream)
            for move in range(len(schedule.tries)):
                for _ in range(draw_tries(schedule, stream, move, age + step + 1)):
                    forward = uniform(stream) < 0.5
                    accepted = try_move(move, (state, stream, forward))
                    out.moves[move, 0 if forward else 1, 0] += 1
                    out.moves[move, 0 if forward else 1, 1] += accepted
            if schedule.parameters:
                redraw_parameters(state, stream, schedule.priors)
            trace(state.scalars, schedule.priors, log_joint(state), out.traces[p, step])
            if out.traces[p, step, 1] > highest:
                highest = out.traces[p, step, 1]
                save(state, out.best, 0)
        save(state, out.last, p)
        out.log_likelihoods[p] = log_likelihood(state)

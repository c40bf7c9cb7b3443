"""A sweep: the published Gibbs updates, and the Metropolis-Hastings moves that a plan asks for."""

from typing import NamedTuple

import numpy as np

from thali.model.features.packed.density import log_joint
from thali.model.features.packed.draws import Population, load, reserve, save, trimmed
from thali.model.features.packed.engine import Workspace
from thali.model.features.packed.gibbs.images import redraw_images
from thali.model.features.packed.gibbs.parameters import redraw_parameters, trace
from thali.model.features.packed.gibbs.rows import redraw_row, redraw_shifts
from thali.model.features.packed.gibbs.singles import redraw_singles
from thali.model.features.packed.moves.birth_death import birth_or_death
from thali.model.features.packed.moves.exchange import exchange
from thali.model.features.packed.moves.flip import flip
from thali.model.features.packed.moves.rebuild import rebuild
from thali.model.features.packed.moves.recentre import recentre
from thali.model.features.packed.moves.recombine import recombine
from thali.model.features.packed.moves.regroup import regroup
from thali.model.features.packed.moves.regrow import regrow
from thali.model.features.packed.moves.split_merge import split_or_merge
from thali.model.features.packed.shifts import Torus
from thali.model.features.packed.state import Buffet
from thali.model.features.shared.schedule import Move, Plan, tries
from thali.model.jit.decorators import allocating, entry
from thali.model.jit.random import sample, uniform
from thali.model.jit.struct_ref import by_reference

TRACED = ("n_features", "log_joint", "alpha", "epsilon", "lam", "theta")


class Record(NamedTuple):
    """What `run_sweeps` fills in."""

    last: Population
    best: Population  # one draw: the first with the highest log joint
    traces: np.ndarray  # (draws, sweeps, TRACED)
    moves: np.ndarray  # (Move, 2 directions, [proposed, accepted])


@allocating
def _update_rows(b: Buffet, torus: Torus, rng: np.ndarray, plan: Plan) -> None:
    for n in range(b.s.n_objects):
        # An order tied to the features' age would bias the chain.
        order = sample(rng, b.s.n_features, b.s.n_features)
        if plan.owners:
            redraw_row(b, rng, n, order)
        if plan.shifts:
            redraw_shifts(b, rng, n, order)
        if plan.singles:
            redraw_singles(b, torus, rng, n)


@entry
def run_sweeps(
    b: Buffet, torus: Torus, rng: np.ndarray, plan: Plan, draws: Population, heat: np.ndarray, age: int, out: Record
) -> None:
    """Give each draw one sweep at each temperature in `heat`. `age` is the number of sweeps that came before."""
    b, torus, plan, highest = by_reference(b), by_reference(torus), by_reference(plan), -np.inf
    for p in range(len(draws.parameters)):
        load(b, torus, draws, p)
        for step in range(len(heat)):
            b.s.beta = 1 / heat[step]
            if plan.owners or plan.shifts or plan.singles:
                _update_rows(b, torus, rng, plan)
            if plan.images:
                redraw_images(b, torus, rng)
            for move in range(len(plan.tries)):
                due = move != Move.SPLIT_MERGE.value or (age + step + 1) % plan.split_merge_every == 0
                for _ in range(int(plan.tries[move] + uniform(rng)) if due else 0):
                    forward = uniform(rng) < 0.5
                    if move == Move.BIRTH_DEATH.value:
                        accepted = birth_or_death(b, torus, rng, forward)
                    elif move == Move.SPLIT_MERGE.value:
                        accepted = split_or_merge(b, torus, rng, forward)
                    elif move == Move.REGROUP.value:
                        accepted = regroup(b, torus, rng, forward)
                    elif move == Move.RECOMBINE.value:
                        accepted = recombine(b, torus, rng)
                    elif move == Move.FLIP.value:
                        accepted = flip(b, torus, rng)
                    elif move == Move.REBUILD.value:
                        accepted = rebuild(b, rng)
                    elif move == Move.RECENTRE.value:
                        accepted = recentre(b, torus, rng)
                    elif move == Move.REGROW.value:
                        accepted = regrow(b, torus, rng)
                    else:
                        accepted = exchange(b, torus, rng)
                    out.moves[move, 0 if forward else 1, 0] += 1
                    out.moves[move, 0 if forward else 1, 1] += accepted
            if plan.parameters:
                redraw_parameters(b, rng, plan.priors)
            trace(b.s, plan.priors, log_joint(b), out.traces[p, step])
            if out.traces[p, step, 1] > highest:
                highest = out.traces[p, step, 1]
                save(b, out.best, 0)
        save(b, out.last, p)


def sweep(
    workspace: Workspace, stream: np.ndarray, plan: Plan, draws: Population, heat: np.ndarray, age: int = 0
) -> Record:
    """`run_sweeps` from Python."""
    count = len(draws.parameters)

    def work(b: Buffet, rng: np.ndarray) -> Record:
        traces, moves = np.empty((count, len(heat), len(TRACED))), np.zeros((len(Move), 2, 2), np.int64)
        out = Record(reserve(count, b), reserve(1, b), traces, moves)
        run_sweeps(b, workspace.torus, rng, plan, draws, heat, age, out)
        return Record(trimmed(out.last), trimmed(out.best), traces, moves)

    return workspace.call(work, stream)


def measure(workspace: Workspace, priors: np.ndarray, draws: Population) -> np.ndarray:
    """(draws, TRACED), as they stand."""
    return sweep(workspace, np.ones(4, np.uint64), Plan(priors, tries({})), draws, np.ones(1)).traces[:, 0]

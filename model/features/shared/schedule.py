"""Which updates a sweep makes, and how often. No count depends on the state, or the mix would not be invariant."""

from typing import NamedTuple

import numpy as np

from thali.model.features.shared.move_table import MoveTable
from thali.model.jit.decorators import inlined
from thali.model.jit.random import uniform

# Every sweep draws one uniform for each of these in turn, even for those that it does not try or its engine lacks, so
# stored draws depend on this list. A new move is not added to it, and so changes nothing where it is not tried.
RESERVED = ("birth_death", "split_merge", "regroup", "recombine", "flip", "rebuild", "recentre", "exchange", "regrow")
_N_RESERVED, _SPLIT_MERGE = len(RESERVED), RESERVED.index("split_merge")


class SweepSchedule(NamedTuple):
    priors: np.ndarray  # (4, 2): for α, ε, λ and θ; zeros where the parameter is fixed
    tries: np.ndarray  # from MoveTable.tries: how many of each move a sweep makes on average
    split_merge_every: int = 1
    owners: bool = False  # Gibbs on which shared features each object owns, and where
    placements: bool = False  # Gibbs on how each object places the features that it owns, and on the features' types
    singletons: bool = False  # an update of the features that one object alone owns
    images: bool = False
    parameters: bool = False


def gibbs_schedule(moves: MoveTable, priors: np.ndarray, split_merge_every: int) -> SweepSchedule:
    return SweepSchedule(
        priors,
        moves.tries({"split_merge": 2} if split_merge_every else {}),
        max(split_merge_every, 1),
        owners=True,
        singletons=True,
        images=True,
        parameters=bool(priors.any()),
    )


def mcmc_schedule(
    moves: MoveTable, priors: np.ndarray, split_merge_every: int, shifted: bool, n_objects: int = 1
) -> SweepSchedule:
    counts = moves.mcmc_counts(shifted, n_objects) | ({} if split_merge_every else {"split_merge": 0})
    return gibbs_schedule(moves, priors, split_merge_every)._replace(tries=moves.tries(counts))


def refresh_schedule(moves: MoveTable, priors: np.ndarray, shifted: bool) -> SweepSchedule:
    """For a particle filter that leaves earlier objects' rows of Z alone."""
    return SweepSchedule(priors, moves.tries({}), placements=shifted, images=True, parameters=bool(priors.any()))


@inlined
def draw_tries(schedule: SweepSchedule, stream: np.ndarray, move: int, sweep: int) -> int:
    """How often this sweep, counting from 1, tries a move. A fraction of a try is rounded at random."""
    if move == _SPLIT_MERGE and sweep % schedule.split_merge_every != 0:
        return 0
    if move >= _N_RESERVED and schedule.tries[move] == 0:
        return 0
    return int(schedule.tries[move] + uniform(stream))

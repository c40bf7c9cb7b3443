"""Which updates a sweep makes, and how often. No count depends on the state, or the mix would not be invariant."""

from collections.abc import Mapping
from enum import IntEnum
from typing import NamedTuple

import numpy as np


class Move(IntEnum):
    BIRTH_DEATH = 0
    SPLIT_MERGE = 1
    REGROUP = 2
    RECOMBINE = 3
    FLIP = 4
    REBUILD = 5
    RECENTRE = 6
    EXCHANGE = 7
    REGROW = 8


_DIRECTIONS = {
    Move.BIRTH_DEATH: ("birth", "death"),
    Move.SPLIT_MERGE: ("split", "merge"),
    Move.REGROUP: ("to_wholes", "to_parts"),
}


_MOVES = {
    Move.BIRTH_DEATH: 2,
    Move.REGROW: 0.25,
    Move.REGROUP: 0.2,
    Move.RECOMBINE: 0.5,
    Move.FLIP: 0.5,
    Move.REBUILD: 1,
}
_SHIFTED_MOVES = {Move.BIRTH_DEATH: 3, Move.REGROW: 2, Move.REBUILD: 0.5, Move.RECENTRE: 0.25, Move.EXCHANGE: 1}


class Plan(NamedTuple):
    priors: np.ndarray  # (4, 2): for α, ε, λ and θ; zeros where the parameter is fixed
    tries: np.ndarray  # (Move,): how many of each a sweep makes on average
    split_merge_every: int = 1
    owners: bool = False  # Gibbs on which shared features each object owns, and where
    shifts: bool = False  # Gibbs on where each object has the features that it owns
    singles: bool = False  # Gibbs on the features that one object alone owns
    images: bool = False
    parameters: bool = False


def tries(counts: Mapping[Move, float]) -> np.ndarray:
    return np.array([counts.get(move, 0) for move in Move], float)


def gibbs_plan(priors: np.ndarray, split_merge_every: int) -> Plan:
    return Plan(
        priors,
        tries({Move.SPLIT_MERGE: 2} if split_merge_every else {}),
        max(split_merge_every, 1),
        owners=True,
        singles=True,
        images=True,
        parameters=bool(priors.any()),
    )


def mcmc_plan(priors: np.ndarray, split_merge_every: int, shifted: bool) -> Plan:
    counts = _MOVES | _SHIFTED_MOVES if shifted else _MOVES
    plan = gibbs_plan(priors, split_merge_every)
    return plan._replace(tries=plan.tries / 2 + tries(counts))


def refresh_plan(priors: np.ndarray, shifted: bool) -> Plan:
    """For a particle filter that leaves earlier objects' rows of Z alone."""
    return Plan(priors, tries({}), shifts=shifted, images=True, parameters=bool(priors.any()))


def name_moves(counts: np.ndarray) -> dict[str, np.ndarray]:
    """[proposed, accepted] by name, for the moves that were tried."""
    named: dict[str, np.ndarray] = {}
    for move in Move:
        if move in _DIRECTIONS:
            named.update(zip(_DIRECTIONS[move], counts[move], strict=True))
        else:
            named[move.name.lower()] = counts[move].sum(0)
    return {name: pair for name, pair in named.items() if pair[0]}

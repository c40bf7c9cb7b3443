"""Passes over one structure, in each of which every move is tried."""

import numpy as np

from thali.model.forms.graph import Graph
from thali.model.forms.likelihood import log_likelihood
from thali.model.forms.moves.entities import exchange, reassign
from thali.model.forms.moves.lengths import rescale, slide, stretch
from thali.model.forms.moves.rearrange import rearrange
from thali.model.forms.moves.split_merge import split_merge
from thali.model.forms.state import (
    BETA,
    LIKELIHOOD,
    PRIOR,
    FormState,
    copy_graph,
    count_lengths,
    log_prior,
    prepare,
)
from thali.model.jit.decorators import entry, kernel

# How often a pass tries each move, for each entity. One try of `stretch` is a try for every length.
MOVES = {"stretch": 0, "slide": 0.5, "rescale": 0, "reassign": 1.5, "exchange": 0.5, "split_merge": 4, "rearrange": 1}
STRETCH, SLIDE, RESCALE, REASSIGN, EXCHANGE, SPLIT_MERGE, REARRANGE = range(len(MOVES))


@kernel
def _try_move(state: FormState, move: int, i: int) -> bool:
    if move == STRETCH:
        return stretch(state, i % count_lengths(state.now))
    if move == SLIDE:
        return slide(state)
    if move == RESCALE:
        return rescale(state)
    if move == REASSIGN:
        return reassign(state)
    if move == EXCHANGE:
        return exchange(state)
    if move == SPLIT_MERGE:
        return split_merge(state)
    return move == REARRANGE and rearrange(state)


@entry
def run_passes(
    state: FormState, betas: np.ndarray, tries: np.ndarray, counts: np.ndarray, best: Graph, highest: float
) -> tuple[np.ndarray, float]:
    """One pass at each power of the likelihood. Returns the log likelihood before and after each, and a new `highest`.

    `best` is overwritten by any structure whose log prior and log likelihood add up to more than `highest`.
    """
    scalars, likelihoods = state.scalars, np.empty(len(betas) + 1)
    prepare(state, state.now)
    scalars[PRIOR] = log_prior(state.now, scalars)
    likelihoods[0] = scalars[LIKELIHOOD] = log_likelihood(state.now, state.data, state.work)
    for step in range(len(betas)):
        scalars[BETA] = betas[step]
        prepare(state, state.now)  # for the moves on lengths, which come first
        for move in range(len(tries)):
            for i in range(tries[move] * (count_lengths(state.now) if move == STRETCH else 1)):
                counts[move, 0] += 1
                counts[move, 1] += _try_move(state, move, i)
        likelihoods[step + 1] = scalars[LIKELIHOOD]
        if scalars[PRIOR] + scalars[LIKELIHOOD] > highest:
            highest = scalars[PRIOR] + scalars[LIKELIHOOD]
            copy_graph(state.now, best)
    return likelihoods, highest

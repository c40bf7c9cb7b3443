"""Passes over one structure, in each of which every move is tried."""

import numpy as np

from thali.model.forms.graph import Graph
from thali.model.forms.likelihood import log_likelihood
from thali.model.forms.moves.table import STRETCH, try_move
from thali.model.forms.state import (
    BETA,
    JOINT,
    LIKELIHOOD,
    PRIOR,
    FormState,
    copy_graph,
    count_lengths,
    log_layouts,
    log_prior,
    prepare,
)
from thali.model.jit.decorators import entry


@entry
def run_passes(
    state: FormState, betas: np.ndarray, tries: np.ndarray, counts: np.ndarray, best: Graph, highest: float
) -> tuple[np.ndarray, float]:
    """One pass at each power of the likelihood. Returns the log likelihood before and after each, and a new `highest`.

    `best` is overwritten by any structure whose log joint, over all its layouts, is above `highest`.
    """
    scalars, likelihoods = state.scalars, np.empty(len(betas) + 1)
    prepare(state, state.now)
    scalars[PRIOR] = log_prior(state.now, scalars)
    likelihoods[0] = scalars[LIKELIHOOD] = log_likelihood(state.now, state.data, state.work)
    scalars[JOINT] = scalars[PRIOR] + scalars[LIKELIHOOD] + log_layouts(state.now)
    for step in range(len(betas)):
        scalars[BETA] = betas[step]
        prepare(state, state.now)  # for the moves on lengths, which come first
        for move in range(len(tries)):
            for i in range(tries[move] * (count_lengths(state.now) if move == STRETCH else 1)):
                counts[move, 0] += 1
                counts[move, 1] += try_move(state, move, i)
        likelihoods[step + 1] = scalars[LIKELIHOOD]
        scalars[JOINT] = scalars[PRIOR] + scalars[LIKELIHOOD] + log_layouts(state.now)
        if scalars[JOINT] > highest:
            highest = scalars[JOINT]
            copy_graph(state.now, best)
    return likelihoods, highest

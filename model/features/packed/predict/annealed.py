"""The sum over which features a new object owns, by annealed importance sampling (Neal 2001), for when it is too big.

A run starts from a row drawn from the prior and raises the inverse temperature from 0 to 1, with a Gibbs pass at each
step. Its weight is an unbiased estimate of the sum, so a few runs give an estimate and its standard error.
"""

import numpy as np

from thali.model.features.packed.gibbs.rows import clear_row, log_prior_not_owned, redraw_row
from thali.model.features.packed.likelihood import count_covered, log_object
from thali.model.features.packed.state import PackedState
from thali.model.features.shared.log_space import pool_runs
from thali.model.jit.decorators import allocating, inlined

RUNS = 4


@inlined
def annealing_steps(state: PackedState, n: int) -> int:
    return 8 + 2 * count_covered(state, n, 0)


@allocating
def anneal_rows(state: PackedState, stream: np.ndarray, n: int, features: np.ndarray) -> tuple[float, float]:
    """The log of the estimate, relative to the empty row, and the log of its variance."""
    steps, log_weights = annealing_steps(state, n), np.empty(RUNS)
    log_empty = log_object(state, n)
    for i in range(len(features)):
        log_empty += log_prior_not_owned(state, features[i])
    for run in range(RUNS):
        log_weights[run], state.scalars.inverse_temperature = -log_empty, 0.0
        for step in range(1, steps + 1):
            redraw_row(state, stream, n, features)
            inverse_temperature = step / steps
            inverse_temperature *= inverse_temperature * inverse_temperature
            log_weights[run] += (inverse_temperature - state.scalars.inverse_temperature) * log_object(state, n)
            state.scalars.inverse_temperature = inverse_temperature
        clear_row(state, n, features)
    return pool_runs(log_weights)

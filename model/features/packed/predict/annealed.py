"""The sum over which features a new object owns, by annealed importance sampling (Neal 2001), for when it is too big.

A run starts from a row drawn from the prior and heats the likelihood up from nothing, with a Gibbs pass at each step.
Its weight is an unbiased estimate of the sum, so a few runs give an estimate and its standard error.
"""

import math

import numpy as np

from thali.model.features.packed.gibbs.rows import clear_row, log_prior_not_owned, redraw_row
from thali.model.features.packed.likelihood import count_covered, log_object
from thali.model.features.packed.state import Buffet
from thali.model.jit.decorators import allocating, inlined, kernel
from thali.model.jit.random import log_sum

RUNS = 4


@inlined
def annealing_steps(b: Buffet, n: int) -> int:
    return 8 + 2 * count_covered(b, n, 0)


@kernel
def pool_runs(log_weights: np.ndarray) -> tuple[float, float]:
    """The log of the mean of some independent estimates, and the log of that mean's variance."""
    runs = len(log_weights)
    log_mean, squares, squares_of_logs = log_sum(log_weights) - math.log(runs), 0.0, 0.0
    for run in range(runs):
        gap = log_weights[run] - log_mean
        squares += math.expm1(gap) * math.expm1(gap)
        squares_of_logs += gap * gap
    # The weights' relative spread can't pass 1 however poor the runs are, but that of their logs can.
    squares = squares if squares > squares_of_logs else squares_of_logs
    return log_mean, 2 * log_mean + math.log(squares / (runs * (runs - 1)))


@allocating
def anneal_rows(b: Buffet, rng: np.ndarray, n: int, features: np.ndarray) -> tuple[float, float]:
    """The log of the estimate, relative to the empty row, and the log of its variance."""
    steps, log_weights = annealing_steps(b, n), np.empty(RUNS)
    log_empty = log_object(b, n)
    for i in range(len(features)):
        log_empty += log_prior_not_owned(b, features[i])
    for run in range(RUNS):
        log_weights[run], b.s.beta = -log_empty, 0.0
        for step in range(1, steps + 1):
            redraw_row(b, rng, n, features)
            beta = step / steps
            beta *= beta * beta
            log_weights[run] += (beta - b.s.beta) * log_object(b, n)
            b.s.beta = beta
        clear_row(b, n, features)
    return pool_runs(log_weights)

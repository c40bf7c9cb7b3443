"""Small pieces of arithmetic on log probabilities that several kernels use."""

import math

import numpy as np

from thali.model.jit.decorators import inlined, kernel
from thali.model.jit.random import HOPELESS, log_sum, uniform


@inlined
def log_complement(log_p: float) -> float:
    """log(1 − p)."""
    return math.log(-math.expm1(log_p)) if log_p > -HOPELESS else 0.0


@inlined
def log_poisson(j: int, rate: float) -> float:
    return j * math.log(rate) - rate - math.lgamma(j + 1.0)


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


@inlined
def log_uniform(stream: np.ndarray) -> float:
    """log u for a uniform u. A move is accepted if its log acceptance ratio is above this."""
    return math.log(uniform(stream))

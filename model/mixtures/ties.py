"""Local MAP's choice of a cluster, under each of the rules that `settings.TIES` names."""

import numpy as np

from thali.model.jit.decorators import inlined
from thali.model.jit.random import uniform
from thali.model.settings import NEWEST, RANDOM

TIE = 1 - 1e-9  # probabilities in this ratio or closer are equal, but for rounding


@inlined
def most_probable(options: np.ndarray, count: int, ties: int, rng: np.ndarray) -> int:
    """The best of the first count + 1 options, which are the clusters from oldest to newest and then an empty one."""
    highest, tied, chosen = 0.0, 0, 0
    for k in range(count + 1):
        highest = max(highest, options[k])
    for k in range(count + 1):
        if options[k] >= highest * TIE:
            tied += 1
            if tied == 1 or ties == NEWEST or (ties == RANDOM and uniform(rng) * tied < 1):
                chosen = k
    return chosen

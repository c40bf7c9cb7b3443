"""Rebuild one object's whole row, so that it can trade one feature for others without passing through both or neither.

An independence proposal given the order of the features: accept with the ratio of the two rows' importance weights.
"""

import math

import numpy as np

from thali.model.features.packed.gibbs.rows import build_row, clear_row, is_shared, set_row
from thali.model.features.packed.state import Buffet
from thali.model.jit.decorators import allocating
from thali.model.jit.random import below, sample, uniform


@allocating
def rebuild(b: Buffet, rng: np.ndarray) -> bool:
    n, order = below(rng, b.s.n_objects), sample(rng, b.s.n_features, b.s.n_features)
    old, new, shared = np.empty(len(order), np.int64), np.empty(len(order), np.int64), 0
    for i in range(len(order)):
        if is_shared(b, n, order[i]):
            order[shared], old[shared] = order[i], b.placement[order[i], n]
            shared += 1
    features = order[:shared]
    clear_row(b, n, features)
    log_old = build_row(b, rng, n, features, old, True)
    clear_row(b, n, features)
    if math.log(uniform(rng)) < build_row(b, rng, n, features, new, False) - log_old:
        moved = False
        for i in range(shared):
            moved |= new[i] != old[i]
        return moved
    set_row(b, n, features, old)
    return False

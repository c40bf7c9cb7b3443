"""Birth and death of a feature, with its image summed out and its column proposed from a template.

Without shifts, the images of up to three companions are summed out too, so pixels can pass to or from them. A death
picks one of K + 1 features, so

    birth: accept with  rate(column) · gain / ((K + 1) · q(column)),  and a death with the inverse.
"""

import math

import numpy as np

from thali.model.features.packed.moves.replace import lay_all, lift_all, log_block, luck, try_replacing
from thali.model.features.packed.moves.template import cut_templates, draw_column, log_column_proposal
from thali.model.features.packed.shifts import Torus
from thali.model.features.packed.state import Buffet, has_shifts
from thali.model.features.packed.tally import Block, block_of
from thali.model.jit.decorators import allocating
from thali.model.jit.random import below, sample, uniform

ALONE = 0.6
MOST_COMPANIONS = 3


@allocating
def birth_or_death(b: Buffet, torus: Torus, rng: np.ndarray, birth: bool) -> bool:
    others = b.s.n_features if birth else b.s.n_features - 1
    if others < 0:
        return False
    companions = 0 if has_shifts(b) or uniform(rng) < ALONE else 1 + below(rng, MOST_COMPANIONS)
    companions = companions if companions < others else others
    features = sample(rng, b.s.n_features, companions if birth else companions + 1)
    without, including = block_of(b, features if birth else features[1:]), block_of(b, features)
    if birth:
        including = Block(companions + 1, including.owned, including.shifts)
        for n in range(b.s.n_objects):
            including.owned[n] <<= 1
    lift_all(b, features)
    margin = luck(rng) + (-math.log(others + 1) if birth else math.log(others + 1))
    if not birth and margin + log_block(b, torus, without) < log_block(b, torus, including):
        lay_all(b, features)  # q is at most 1, so most deaths fail whatever the template
        return False
    manner = cut_templates(b, torus, rng)
    if birth:
        draw_column(b, rng, including, manner)
    log_q = log_column_proposal(b, torus, including, manner)
    old, new = (without, including) if birth else (including, without)
    return try_replacing(b, torus, rng, features, old, new, margin + (-log_q if birth else log_q), False)

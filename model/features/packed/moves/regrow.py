"""A death and a birth in one step: a feature's column is proposed afresh from a template, with its image summed out.

accept with  rate(new) · gain(new) · q(old) / (rate(old) · gain(old) · q(new))
"""

import numpy as np

from thali.model.features.packed.moves.replace import lay_all, lift_all, luck, try_replacing
from thali.model.features.packed.moves.template import cut_templates, draw_column, log_column_proposal
from thali.model.features.packed.shifts import Torus, compose, invert
from thali.model.features.packed.state import Buffet
from thali.model.features.packed.tally import Block, block_of
from thali.model.jit.decorators import allocating, kernel
from thali.model.jit.random import sample


@kernel
def _same_column(torus: Torus, old: Block, new: Block) -> bool:
    offset = -1
    for n in range(len(old.owned)):
        if old.owned[n] != new.owned[n]:
            return False
        if old.owned[n]:
            seen = compose(torus, new.shifts[n], invert(torus, old.shifts[n]))
            if offset not in (-1, seen):
                return False
            offset = seen
    return True


@allocating
def regrow(b: Buffet, torus: Torus, rng: np.ndarray) -> bool:
    if b.s.n_features == 0:
        return False
    features = sample(rng, b.s.n_features, 1)
    old, new = block_of(b, features), Block(1, np.zeros(b.s.n_objects, np.int64), np.zeros(b.s.n_objects, np.int64))
    lift_all(b, features)
    manner = cut_templates(b, torus, rng)
    draw_column(b, rng, new, manner)
    if _same_column(torus, old, new):
        lay_all(b, features)
        return False
    log_q = log_column_proposal(b, torus, old, manner) - log_column_proposal(b, torus, new, manner)
    return try_replacing(b, torus, rng, features, old, new, luck(rng) + log_q, False)

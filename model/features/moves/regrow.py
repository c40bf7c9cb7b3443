"""A death and a birth in one step: a feature's column is proposed afresh from a template, with its image summed out.

accept with  rate(new) · gain(new) · q(old) / (rate(old) · gain(old) · q(new))
"""

import numpy as np

from thali.model.compiled import allocating
from thali.model.features.buffet import Buffet
from thali.model.features.moves.replace import lift_all, luck, try_replacing
from thali.model.features.moves.template import cut_templates, draw_column, log_column_proposal
from thali.model.features.shifts import Torus
from thali.model.features.tally import Block, block_of
from thali.model.stream import sample


@allocating
def regrow(b: Buffet, torus: Torus, rng: np.ndarray) -> bool:
    if b.s.n_features == 0:
        return False
    features = sample(rng, b.s.n_features, 1)
    old, new = block_of(b, features), Block(1, np.zeros(b.s.n_objects, np.int64), np.zeros(b.s.n_objects, np.int64))
    lift_all(b, features)
    sharpness = cut_templates(b, torus, rng)
    draw_column(b, rng, new, sharpness)
    log_q = log_column_proposal(b, torus, old, sharpness) - log_column_proposal(b, torus, new, sharpness)
    return try_replacing(b, torus, rng, features, old, new, luck(rng) + log_q, False)

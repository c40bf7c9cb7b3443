"""Add a feature, or remove one.

Proposal: a birth draws the new feature's column f, which is its owners and their shifts, from the template proposal q.
A death picks one of the K features uniformly. Without shifts, 40% of tries also pick up to three companions C, whose
images are summed out too so that pixels can pass to or from them. Where that is cheap, some of those tries take all the
other features, which lets a part that they all hold become a feature of its own. Otherwise C is empty.

Acceptance ratio:

    birth:  R = W(C and f) / W(C) × 1 / ((K + 1) q(f))
    death:  R = W(C) / W(C and f) × K q(f)
"""

import math

import numpy as np

from thali.model.features.packed.cover_counts import FeatureBlock, block_of
from thali.model.features.packed.proposals.replace import (
    add_all_to_cover,
    log_block,
    remove_all_from_cover,
    try_replacing,
)
from thali.model.features.packed.proposals.template import draw_column, draw_templates, log_column_proposal
from thali.model.features.packed.state import LARGEST_BLOCK, PackedState, has_shifts
from thali.model.features.shared.log_space import log_uniform
from thali.model.jit.decorators import allocating
from thali.model.jit.random import below, sample, uniform

ALONE = 0.6
MOST_COMPANIONS = 3
ALL_OTHERS, MOST_WORK = 0.4, 500_000  # of the tries with companions; pixels × kinds of object × patterns


@allocating
def birth_death(state: PackedState, stream: np.ndarray, birth: bool) -> bool:
    others = state.scalars.n_features if birth else state.scalars.n_features - 1
    if others < 0:
        return False
    companions = 0 if has_shifts(state) or uniform(stream) < ALONE else 1 + below(stream, MOST_COMPANIONS)
    if companions and others < LARGEST_BLOCK and uniform(stream) < ALL_OTHERS:
        work = state.scalars.n_pixels * min(state.scalars.n_objects, 2 << others) << others
        companions = others if work <= MOST_WORK else companions
    companions = min(companions, others)
    features = sample(stream, state.scalars.n_features, companions if birth else companions + 1)
    without, including = block_of(state, features if birth else features[1:]), block_of(state, features)
    if birth:
        including = FeatureBlock(companions + 1, including.owned, including.shifts)
        for n in range(state.scalars.n_objects):
            including.owned[n] <<= 1
    remove_all_from_cover(state, features)
    margin = (-math.log(others + 1) if birth else math.log(others + 1)) - log_uniform(stream)
    if not birth and margin + log_block(state, without) < log_block(state, including):
        add_all_to_cover(state, features)  # q is at most 1, so most deaths fail whatever the template
        return False
    weights = draw_templates(state, stream)
    if birth:
        draw_column(state, stream, including, weights)
    log_q = log_column_proposal(state, including, weights)
    old, new = (without, including) if birth else (including, without)
    return try_replacing(state, stream, features, old, new, margin + (-log_q if birth else log_q), False)

"""Add a feature, or remove one.

Proposal: a birth draws the new feature's owners z from q. A death picks one of the K features uniformly.

Acceptance ratio:

    birth:  R = π(new) / π(old) × 1 / ((K + 1) q(z))
    death:  R = π(new) / π(old) × K q(z)
"""

import math

import numpy as np

from thali.model.features.shared.edits.edit import Edit, all_objects, begin_edit
from thali.model.features.shared.subsets import Hints, draw_subset, log_subset
from thali.model.jit.decorators import allocating


@allocating
def birth_death(owners: np.ndarray, hints: Hints, stream: np.ndarray, birth: bool) -> Edit:
    removed, added = begin_edit(owners, stream, 0 if birth else 1, 1 if birth else 0)
    everyone = all_objects(owners)
    if birth:
        draw_subset(hints, stream, everyone, added[0])
        return Edit(removed, added, -(log_subset(hints, everyone, added[0]) + math.log(len(owners) + 1)))
    if len(removed) == 0:
        return Edit(removed, added, -np.inf)
    return Edit(removed, added, log_subset(hints, everyone, owners[removed[0]]) + math.log(len(owners)))

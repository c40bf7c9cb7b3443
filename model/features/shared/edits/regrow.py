"""A death and a birth in one step.

Proposal: pick one of the K features, whose owners are z, and draw new owners z' for it from q.

Acceptance ratio:

    R = π(new) / π(old) × q(z) / q(z')
"""

import math

import numpy as np

from thali.model.features.shared.edits.edit import Edit, all_objects, begin_edit
from thali.model.features.shared.subsets import Hints, draw_subset, log_subset
from thali.model.jit.decorators import allocating


@allocating
def regrow(owners: np.ndarray, hints: Hints, stream: np.ndarray, forward: bool) -> Edit:
    removed, added = begin_edit(owners, stream, 1, 1)
    if len(removed) == 0:
        return Edit(removed, added, -np.inf)
    everyone, log_count = all_objects(owners), math.log(len(owners))
    log_death = log_subset(hints, everyone, owners[removed[0]]) + log_count
    draw_subset(hints, stream, everyone, added[0])
    return Edit(removed, added, log_death - (log_subset(hints, everyone, added[0]) + log_count))

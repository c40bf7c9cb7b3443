"""Share one feature's owners between two features, or merge two features that have no owner in common.

Proposal: a split picks one of the K features, with owners z, and draws a subset z₁ of them from q. They own the first
new feature, and the rest own the second. A merge picks an ordered pair, whose first has the owners z₁.

Acceptance ratio:

    split:  R = π(new) / π(old) × 1 / ((K + 1) q(z₁ | z))
    merge:  R = π(new) / π(old) × K q(z₁ | z)
"""

import math

import numpy as np

from thali.model.features.shared.counting import count_on
from thali.model.features.shared.edits.edit import Edit, begin_edit
from thali.model.features.shared.subsets import Hints, draw_subset, log_subset
from thali.model.jit.decorators import allocating


@allocating
def split_merge(owners: np.ndarray, hints: Hints, stream: np.ndarray, split: bool) -> Edit:
    removed, added = begin_edit(owners, stream, 1 if split else 2, 2 if split else 1)
    if len(removed) < (1 if split else 2):
        return Edit(removed, added, -np.inf)
    if split:
        whole = owners[removed[0]]
        draw_subset(hints, stream, whole, added[0])
        for n in range(len(whole)):
            added[1, n] = whole[n] ^ added[0, n]
        return Edit(removed, added, -log_subset(hints, whole, added[0]) - math.log(len(owners) + 1))
    first, second = owners[removed[0]], owners[removed[1]]
    for n in range(len(first)):
        added[0, n] = first[n] ^ second[n]
    disjoint = count_on(added[0]) == count_on(first) + count_on(second)
    return Edit(removed, added, log_subset(hints, added[0], first) + math.log(len(owners)) if disjoint else -np.inf)

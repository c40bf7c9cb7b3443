"""Change whether the owners of one feature also own another.

Proposal: pick an ordered pair of features. Every owner of the second gains the first if it lacked it, and loses it if
it had it. Doing so twice restores the state, so the proposal is symmetric.

Acceptance ratio:

    R = π(new) / π(old)
"""

import numpy as np

from thali.model.features.shared.edits.edit import Edit, begin_edit
from thali.model.features.shared.subsets import Hints
from thali.model.jit.decorators import allocating


@allocating
def recombine(owners: np.ndarray, hints: Hints, stream: np.ndarray, forward: bool) -> Edit:
    removed, added = begin_edit(owners, stream, 2, 2)
    if len(removed) < 2:
        return Edit(removed, added, -np.inf)
    first, second = owners[removed[0]], owners[removed[1]]
    for n in range(len(first)):
        added[0, n], added[1, n] = first[n] ^ second[n], second[n]
    return Edit(removed, added, 0.0)

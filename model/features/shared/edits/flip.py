"""Change whether one object owns one or two features.

Proposal: pick one feature or two, with equal chance, and one object. The object gains each feature that it lacked, and
loses each that it had. The proposal is symmetric.

Acceptance ratio:

    R = π(new) / π(old)
"""

import numpy as np

from thali.model.features.shared.edits.edit import Edit, begin_edit
from thali.model.features.shared.subsets import Hints
from thali.model.jit.decorators import allocating
from thali.model.jit.random import below, uniform


@allocating
def flip(owners: np.ndarray, hints: Hints, stream: np.ndarray, forward: bool) -> Edit:
    size = 1 if uniform(stream) < 0.5 else 2
    removed, added = begin_edit(owners, stream, size, size)
    if len(removed) < size:
        return Edit(removed, added, -np.inf)
    flipped = below(stream, owners.shape[1])
    for i in range(size):
        for n in range(owners.shape[1]):
            added[i, n] = (owners[removed[i], n] != 0) != (n == flipped)
    return Edit(removed, added, 0.0)

"""The counts of the packed state that the parameters' conditionals depend on."""

import numpy as np

from thali.model.features.packed.likelihood import count_covered, count_off, reset_noise
from thali.model.features.packed.state import PackedState
from thali.model.features.shared.parameters import slice_parameters
from thali.model.jit.decorators import allocating


@allocating
def redraw_parameters(state: PackedState, stream: np.ndarray, priors: np.ndarray) -> None:
    s = state.scalars
    counts = np.zeros(s.n_features + 4, np.int64)
    for k in range(s.n_features):
        counts[0] += state.n_on[k]
    for n in range(s.n_objects):
        counts[1] += count_off(state, n)
        counts[2] += state.off_cover[n]
        for c in range(state.depth[n] + 1):
            counts[3 + c] += count_covered(state, n, c) - count_covered(state, n, c + 1)
    slice_parameters(s, stream, priors, counts)
    reset_noise(state)

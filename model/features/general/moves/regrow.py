"""A death and a birth in one step.

Proposal: pick one object as the anchor a, and one of its features f uniformly. Propose a whole feature g that the
anchor owns in its place. The anchor owns as many features afterwards, so the chances of picking them cancel.

Acceptance ratio:

    R = Λ × P(g | a) q(f) / (P(f | a) q(g))
"""

import numpy as np

from thali.model.features.general.replace import replace
from thali.model.features.general.state import GeneralState
from thali.model.jit.decorators import allocating


@allocating
def regrow(state: GeneralState, stream: np.ndarray, forward: bool) -> bool:
    return replace(state, stream, 1, 1)

"""Add a feature, or remove one.

Proposal: pick one object as the anchor a. A birth proposes a whole feature f that the anchor owns. A death picks one of
the anchor's features uniformly.

Acceptance ratio, where the anchor owns n features before the move:

    birth:  R = Λ × α P(f | a) / ((n + 1) q(f))
    death:  R = Λ × n q(f) / (α P(f | a))
"""

import numpy as np

from thali.model.features.general.replace import replace
from thali.model.features.general.state import GeneralState
from thali.model.jit.decorators import allocating


@allocating
def birth_death(state: GeneralState, stream: np.ndarray, birth: bool) -> bool:
    return replace(state, stream, 0 if birth else 1, 1 if birth else 0)

"""Replace one feature by several, or several by one.

Proposal: the number of pieces j is 2 with probability 1/2, and else 3 or 4. There are j anchors, which are different
objects two times in three, as far as there are enough, and else all one object. A split removes a feature f of the
first anchor's, and proposes the pieces g_1 to g_j in turn, each owned by its anchor. A merge picks a piece from each
anchor in turn, and proposes f.

Acceptance ratio:

    split:  R = Λ × ∏_i w(g_i) / w(f),  where w(g) = α P(g | its anchor) / (n(g) q(g))
    merge:  R = Λ × w(f) / ∏_i w(g_i)

n(g) counts the features that g's anchor owns in the state that has g, leaving out the pieces before g.
"""

import numpy as np

from thali.model.features.general.replace import replace
from thali.model.features.general.state import GeneralState
from thali.model.jit.decorators import allocating
from thali.model.jit.random import below, uniform

MOST_PIECES = 4


@allocating
def split_merge(state: GeneralState, stream: np.ndarray, split: bool) -> bool:
    pieces = 2 if uniform(stream) < 0.5 else 3 + below(stream, MOST_PIECES - 2)
    return replace(state, stream, 1 if split else pieces, pieces if split else 1)

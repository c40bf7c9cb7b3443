"""How the general engine grows features in the start-up search: one at a time, each the best of many births."""

import numpy as np

from thali.model.features.general.workspace import GeneralWorkspace
from thali.model.features.plan import Move, Plan, tries
from thali.model.features.population import Population, take
from thali.model.features.search import FIXED, Candidate

_BIRTH = Plan(FIXED, tries({Move.BIRTH_DEATH: 1}))
_POLISH = Plan(FIXED, tries({Move.REGROW: 2, Move.SPLIT_MERGE: 2}), owners=True, shifts=True, images=True)
_SETTLE = _POLISH._replace(tries=_POLISH.tries + tries({Move.BIRTH_DEATH: 4, Move.REBUILD: 1}), singles=True)
MOST_FEATURES_ADDED = 200


def grow(workspace: GeneralWorkspace, stream: np.ndarray, draw: Population) -> Candidate:
    # A birth must guess how its first owner transforms it, so more transformations call for more births.
    copies = np.zeros(8 + 4 * min(workspace.shifts, 12), int)
    for _ in range(MOST_FEATURES_ADDED):
        count = len(draw.images)
        draw = workspace.sweep(stream, _BIRTH, take(draw, copies), np.ones(1), summed_out=True).best
        draw = workspace.sweep(stream, _POLISH, draw, np.ones(1)).last
        if len(draw.images) <= count:
            break
    record = workspace.sweep(stream, _SETTLE, draw, np.ones(2), summed_out=True)
    return Candidate(record.traces[0, -1, 1], record.last)
